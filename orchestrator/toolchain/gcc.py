"""conda-forge's GCC over a sysroot, installed on first use."""

import os
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from orchestrator.contract.model import CompileAbi, Compiler
from orchestrator.contract.target import Arch
from orchestrator.contract.version import Version
from orchestrator.host import cache, process
from orchestrator.host.progress import Progress
from orchestrator.project import pins
from orchestrator.toolchain import conda, programs

_RUNTIME_LIBRARIES = ("libstdc++", "libgcc_s", "libgomp", "libatomic", "libasan", "libubsan")


@dataclass(frozen=True)
class Toolchain:
    arch: Arch
    compiler: Compiler
    prefix: Path
    sysroot: Path
    support: Path
    """What crossarm derives from the compiler."""
    ccache: Path | None

    def program(self, name: str) -> Path:
        return self.prefix / "bin" / f"{_triplet(self.arch)}-{name}"

    @property
    def gcc_folder(self) -> Path:
        return self.prefix / "lib" / "gcc" / _triplet(self.arch) / self.compiler.version

    @property
    def header_folders(self) -> tuple[Path, ...]:
        """The C++ library's, which an editor's own compiler would not find."""
        headers = self.gcc_folder / "include" / "c++"
        return headers, headers / _triplet(self.arch), headers / "backward"

    @property
    def runtime(self) -> Path:
        """The compiler's runtime libraries by soname, stripped and without an RPATH."""
        return self.support / "runtime"

    @property
    def link_flags(self) -> tuple[str, ...]:
        return f"-specs={self.support / 'link.specs'}", f"-Wl,-rpath-link,{self.runtime}"


def install(abi: CompileAbi, progress: Progress) -> Toolchain:
    pin = pins.compiler_pin(abi.compiler.name, abi.arch)
    toolchain = Toolchain(
        arch=abi.arch,
        compiler=abi.compiler,
        prefix=conda.install(pin, progress),
        sysroot=sysroot(abi.arch, abi.libc_floor, progress),
        support=cache.folder("tools", f"{pin.name}-{pin.digest}-support"),
        ccache=programs.ccache(progress),
    )
    cache.filled(toolchain.support, pin.name, progress, lambda _: _derive(toolchain, progress))
    return toolchain


def sysroot(arch: Arch, glibc: Version, progress: Progress) -> Path:
    return conda.install(pins.sysroot_pins(arch)[glibc], progress) / _triplet(arch) / "sysroot"


def _derive(toolchain: Toolchain, progress: Progress) -> None:
    specs = (toolchain.gcc_folder / "specs").read_text()
    (toolchain.support / "link.specs").write_text(_link_command_without_rpath(specs))
    toolchain.runtime.mkdir()
    patchelf = programs.patchelf(progress)
    for name in _RUNTIME_LIBRARIES:
        for folder in (toolchain.gcc_folder, toolchain.prefix / "lib"):
            if library := next(folder.glob(f"{name}.so.[0-9]"), None):
                copy = Path(shutil.copyfile(library, toolchain.runtime / library.name))
                _check([toolchain.program("strip"), "--strip-unneeded", copy])
                _check([patchelf, "--remove-rpath", copy])
                break


def _link_command_without_rpath(specs: str) -> str:
    """This GCC points every link at its own folder. Only this stanza may be overridden: a whole
    specs file would lose the linker's --sysroot."""
    stanza = specs[specs.index("*link_command:") :].partition("\n\n")[0]
    return re.sub(r"%\{!static:-rpath [^}]*\}", "", stanza) + "\n\n"


def _check(argv: process.Argv) -> None:
    process.check(argv, env=os.environ, hint="the pinned tools need glibc 2.28 or later")


def _triplet(arch: Arch) -> str:
    return f"{arch}-conda-linux-gnu"
