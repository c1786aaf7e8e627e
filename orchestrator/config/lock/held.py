"""The lock that this process follows. Pins, sysroots and releases are looked up in it first."""

from orchestrator.config.lock.entries import Lock

_held = [Lock()]


def hold(lock: Lock | None) -> None:
    _held[0] = lock or Lock()


def held() -> Lock:
    return _held[0]
