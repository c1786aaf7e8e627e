"""An installed toolchain, whichever provider it came from."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from orchestrator.contract.model import Compiler
from orchestrator.contract.target import Arch, Libc


@dataclass(frozen=True)
class Toolchain:
    arch: Arch
    compiler: Compiler
    prefix: Path
    """A folder that no other toolchain has."""
    programs: Mapping[str, Path]
    """By GNU's names, whatever the family: gcc, g++, ar, strip."""
    sysroot: Path
    runtime: Path
    """The compiler's runtime libraries by soname, stripped and without an RPATH."""
    ccache: Path | None
    header_folders: tuple[Path, ...] = ()
    """The C++ library's, which an editor's own compiler would not find."""
    system_header_folders: tuple[Path, ...] = ()
    """Where else the compiler looks by itself, beyond the sysroot's usual folders."""
    driver_flags: tuple[str, ...] = ()
    """What the programs gcc and g++ add by themselves."""
    link_flags: tuple[str, ...] = ()
    clang_version: str | None = None
    own_folders: tuple[Path, ...] = ()
    """Its files are the target's, even where they lie among the build machine's."""
    libc_root: Path | None = None
    """Holds the loader and C library that its programs run on, unless stand-ins do."""
    board_root: Path | None = None
    """The sysroot, when it holds the board's real libraries."""
    board_folders: tuple[Path, ...] = ()
    """Where the board's loader looks in `board_root`."""
    retains_sections: bool = True
    """Whether the assembler can mark a section to be kept, as binutils can from 2.36."""
    takes_link_stamp: bool = True
    """Whether the linker has --package-metadata, as GNU ld has from 2.39."""

    def program(self, name: str) -> Path:
        return self.programs[name]

    @property
    def family(self) -> str:
        return "clang" if self.clang_version else "gcc"

    @property
    def major_version(self) -> str:
        return (self.clang_version or self.compiler.version).partition(".")[0]


def triplet(arch: Arch, libc: Libc) -> str:
    environment = "gnu" if libc is Libc.GLIBC else str(libc)
    return f"{arch}-linux-{environment}{'eabihf' if arch is Arch.ARM else ''}"
