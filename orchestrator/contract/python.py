"""A CPython on a target: which wheels its pip takes, and which modules it imports."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath

from packaging import tags

from orchestrator.contract.target import Arch, Libc, Target
from orchestrator.contract.version import Version

_OLDEST_MANYLINUX = {Arch.AARCH64: 17, Arch.ARM: 17, Arch.X86_64: 5}
_LEGACY_MANYLINUX = {17: "manylinux2014", 12: "manylinux2010", 5: "manylinux1"}
_MACHINES = {Arch.AARCH64: "aarch64", Arch.ARM: "armv7l", Arch.X86_64: "x86_64"}
_WITHOUT_PYMALLOC_FLAG = Version((3, 8))


@dataclass(frozen=True)
class Python:
    target: Target
    version: Version
    """With its patch level, where that is known."""

    def __str__(self) -> str:
        return f"Python {self.series} on {self.target.name}"

    @property
    def series(self) -> Version:
        return Version(self.version[:2])

    @property
    def is_systems(self) -> bool:
        """Whether the board's system ships it."""
        own = self.target.system.python
        return own is not None and own[:2] == self.series

    @property
    def command(self) -> str:
        return f"python{self.series}"

    @property
    def site_packages(self) -> PurePosixPath:
        """Under a prefix."""
        return PurePosixPath("lib", self.command, "site-packages")

    @property
    def machine(self) -> str:
        """As a platform tag names it."""
        return _MACHINES[self.target.arch]

    @property
    def multiarch(self) -> str:
        arch, libc = self.target.arch, "gnu" if self.target.libc is Libc.GLIBC else "musl"
        return f"{arch}-linux-{libc}{'eabihf' if arch is Arch.ARM else ''}"

    @property
    def abi(self) -> str:
        """As in 311, or 36m."""
        flags = "m" if self.series < _WITHOUT_PYMALLOC_FLAG else ""
        return "".join(map(str, self.series)) + flags

    @property
    def extension_suffixes(self) -> tuple[str, ...]:
        """In the order that `import` tries them."""
        return f".cpython-{self.abi}-{self.multiarch}.so", ".abi3.so", ".so"

    @cached_property
    def platforms(self) -> tuple[str, ...]:
        """The platform tags that its pip takes, the most preferred first."""
        names = ["musllinux_1_2", "musllinux_1_1"]
        if self.target.libc is Libc.GLIBC:
            names, oldest = [], _OLDEST_MANYLINUX[self.target.arch]
            for minor in range(self.target.system.glibc[1], oldest - 1, -1):
                names += filter(None, (f"manylinux_2_{minor}", _LEGACY_MANYLINUX.get(minor)))
        return tuple(f"{name}_{self.machine}" for name in (*names, "linux"))

    @cached_property
    def tags(self) -> tuple[tags.Tag, ...]:
        """The most preferred first."""
        interpreter = "cp" + "".join(map(str, self.series))
        return (
            *tags.cpython_tags(self.series, [f"cp{self.abi}"], self.platforms),
            *tags.compatible_tags(self.series, interpreter, self.platforms),
        )

    @property
    def markers(self) -> dict[str, str]:
        """The environment of PEP 508. The kernel's release is not known."""
        full = str(Version((*self.version, 0)[:3]))
        return {
            "implementation_name": "cpython",
            "implementation_version": full,
            "os_name": "posix",
            # It is the kernel's, and a 64-bit board boots a 64-bit kernel for a 32-bit system too.
            "platform_machine": _MACHINES[self.target.board.arch],
            "platform_python_implementation": "CPython",
            "platform_release": "",
            "platform_system": "Linux",
            "platform_version": "",
            "python_full_version": full,
            "python_version": str(self.series),
            "sys_platform": "linux",
        }


def python_of(target: Target, version: Version | None = None) -> Python | None:
    """By default the system's own. None if it ships none, or its file does not say."""
    own = target.system.python
    if own and (version is None or version == own[:2]):
        return Python(target, own)
    return Python(target, version) if version else None
