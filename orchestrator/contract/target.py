"""A target: a board, and the operating system on it."""

from dataclasses import dataclass
from enum import StrEnum

from orchestrator.contract.version import Version

NATIVE = "native"


class Arch(StrEnum):
    AARCH64 = "aarch64"
    ARM = "arm"
    """32-bit Arm with the hard-float ABI."""
    X86_64 = "x86_64"


@dataclass(frozen=True)
class Board:
    name: str
    description: str
    arch: Arch
    features: frozenset[str]
    """In the kernel's names, as a 64-bit /proc/cpuinfo lists them."""
    page_size: int
    default_system: str
    core: str | None = None
    """The compiler's name for the core, for tuning."""
    qemu_cpu: str | None = None


@dataclass(frozen=True)
class System:
    name: str
    description: str
    glibc: Version
    glibcxx: Version | None
    """The newest GLIBCXX_ tag of its libstdc++, or None when it has no libstdc++."""
    cxxabi: Version | None
    userland: Arch | None = None
    """Set when programs are not of the board's own architecture."""


@dataclass(frozen=True)
class Target:
    board: Board
    system: System

    @property
    def arch(self) -> Arch:
        return self.system.userland or self.board.arch

    @property
    def is_native(self) -> bool:
        return self.board.name == NATIVE

    @property
    def name(self) -> str:
        return f"{self.board.name}/{self.system.name}"

    @property
    def folder_name(self) -> str:
        return f"{self.board.name}-{self.system.name}"
