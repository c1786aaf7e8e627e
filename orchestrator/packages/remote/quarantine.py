"""What a transfer leaves in Conan's home counts for nothing until it has been audited.

All of this needs Conan's lock. Whoever takes the lock next clears up after a killed transfer.
"""

from collections.abc import Iterable
from pathlib import Path

from orchestrator.host import atomic
from orchestrator.packages import conan_store
from orchestrator.packages.conan_store import Entry

TRANSFER_HOME = "crossarm-transfer"
"""The only Conan home that knows the remote, and holds its token."""
_TRUSTED = "crossarm-trusted-v1"


def begin(home: Path, trusted: Iterable[Entry]) -> None:
    atomic.write(home / _TRUSTED, "".join(f"{each.place}\n" for each in trusted))


def arrived(home: Path) -> list[Entry]:
    if not (home / _TRUSTED).exists():
        return []
    trusted = set((home / _TRUSTED).read_text(errors="replace").splitlines())
    return [each for each in conan_store.entries(home) if each.place not in trusted]


def admit(home: Path) -> None:
    (home / _TRUSTED).unlink(missing_ok=True)


def discard(home: Path) -> None:
    conan_store.remove(home, arrived(home))
    admit(home)


def clear(home: Path) -> None:
    discard(home)
    atomic.remove(home / TRANSFER_HOME)
