"""What a wheel's platform tag promises."""

import re
from functools import cache

from orchestrator.contract.target import Arch
from orchestrator.contract.version import Version

_MACHINES = {"aarch64": Arch.AARCH64, "armv7l": Arch.ARM, "x86_64": Arch.X86_64}
_PLATFORM = re.compile(r"(?:manylinux_2_(\d\d?)|manylinux(\d+)|musllinux_\d_\d|linux)_(\w+)")
_LEGACY = {"1": 5, "2010": 12, "2014": 17}
_NUMBERED = re.compile(r"(GLIBC|GLIBCXX|CXXABI)_(\d{1,3}(?:\.\d{1,3})+)")


def architecture_of(platform: str) -> Arch | None:
    match = _PLATFORM.fullmatch(platform)
    return _MACHINES.get(match[3]) if match else None


def glibc_of(platform: str) -> Version | None:
    """The oldest that a manylinux tag claims to run on."""
    match = _PLATFORM.fullmatch(platform)
    minor = match and (match[1] or _LEGACY.get(match[2]))
    return Version((2, int(minor))) if minor else None


def exceeds(symbol_version: str, glibc: Version, arch: Arch) -> bool:
    """Whether a system that a manylinux tag covers may lack a version such as GLIBCXX_3.4.30."""
    if (match := _NUMBERED.fullmatch(symbol_version)) is None:
        return False
    if match[1] == "GLIBC":
        return Version.parse(match[2]) > glibc
    later = (versions for version, versions in _policies(arch) if version >= glibc)
    return (versions := next(later, None)) is not None and match[2] not in versions[match[1]]


@cache
def _policies(arch: Arch) -> list[tuple[Version, dict[str, frozenset[str]]]]:
    """auditwheel's, the oldest first."""
    from auditwheel.architecture import Architecture  # noqa: PLC0415 - slow to load
    from auditwheel.libc import Libc  # noqa: PLC0415
    from auditwheel.policy import WheelPolicies  # noqa: PLC0415

    machine = next(name for name, each in _MACHINES.items() if each is arch)
    policies = WheelPolicies(libc=Libc.GLIBC, arch=Architecture(machine))
    found = [(glibc, p.symbol_versions) for p in policies if (glibc := glibc_of(p.name))]
    return sorted(found, key=lambda each: each[0])
