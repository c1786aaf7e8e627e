"""conda-forge's GCC over a sysroot, installed on first use."""

import re
from dataclasses import replace
from pathlib import Path

from orchestrator.config import pins
from orchestrator.config.context import Context
from orchestrator.contract.dependencies import Sysroot
from orchestrator.contract.model import CompileAbi
from orchestrator.contract.target import Arch
from orchestrator.contract.version import Version
from orchestrator.host.digest import digest
from orchestrator.toolchain import drivers, pinned, programs
from orchestrator.toolchain.model import Toolchain as Toolchain

BINUTILS = (
    *("addr2line", "ar", "as", "gcc-ar", "gcc-nm", "gcc-ranlib", "gcov", "ld"),
    *("nm", "objcopy", "objdump", "ranlib", "readelf", "size", "strings", "strip"),
)


def install(abi: CompileAbi, context: Context, root: Sysroot | None = None) -> Toolchain:
    """Over the board's own `root`, or else a pinned sysroot."""
    pin = pins.compiler_pin(context.lock, abi.compiler.name, abi.arch)
    prefix = pinned.install(pin, context)
    support = context.cache.folder("tools", f"{pin.name}-{pin.digest}-support")
    own = gcc_folder(prefix, abi.arch, pin.version)
    headers = own / "include" / "c++"
    toolchain = Toolchain(
        arch=abi.arch,
        compiler=abi.compiler,
        prefix=prefix,
        programs=programs_in(prefix, abi.arch),
        sysroot=root.folder if root else sysroot(abi.arch, abi.libc_floor, context),
        runtime=support / "runtime",
        ccache=programs.ccache(context),
        header_folders=(headers, headers / triplet(abi.arch), headers / "backward"),
        link_flags=(specs_flag(support), *drivers.search_flags([support / "runtime"])),
    )

    def derive(_folder: Path) -> None:
        write_specs(own, support)
        libraries = _runtime_libraries(own, prefix / "lib")
        drivers.copy_runtime(libraries, toolchain.runtime, toolchain.program("strip"), context)

    context.cache.filled(support, pin.name, context.progress, derive)
    return _over(toolchain, root, context) if root else toolchain


def sysroot(arch: Arch, glibc: Version, context: Context) -> Path:
    return (
        pinned.install(pins.sysroot_pins(context.lock, arch)[glibc], context)
        / triplet(arch)
        / "sysroot"
    )


def programs_in(prefix: Path, arch: Arch) -> dict[str, Path]:
    return {name: prefix / "bin" / f"{triplet(arch)}-{name}" for name in ("gcc", "g++", *BINUTILS)}


def gcc_folder(prefix: Path, arch: Arch, version: str) -> Path:
    return prefix / "lib" / "gcc" / triplet(arch) / version


def triplet(arch: Arch) -> str:
    return f"{arch}-conda-linux-gnu"


def specs_flag(folder: Path) -> str:
    return f"-specs={folder / 'link.specs'}"


def write_specs(own: Path, folder: Path) -> None:
    """This GCC points every link at its own folder. Only that stanza may be overridden: a whole
    specs file would lose the linker's --sysroot."""
    specs = (own / "specs").read_text()
    stanza = specs[specs.index("*link_command:") :].partition("\n\n")[0]
    (folder / "link.specs").write_text(re.sub(r"%\{!static:-rpath [^}]*\}", "", stanza) + "\n\n")


def _runtime_libraries(*folders: Path) -> dict[str, Path]:
    found = (
        next((path for folder in folders for path in folder.glob(f"{name}.so.[0-9]")), None)
        for name in drivers.RUNTIME_LIBRARIES
    )
    return {path.name: path for path in found if path}


def _over(plain: Toolchain, root: Sysroot, context: Context) -> Toolchain:
    flags = drivers.multiarch_flags(root)
    folder = context.cache.folder(
        "tools", f"drivers-{digest(plain.prefix, flags, plain.prefix.name)}"
    )
    # A worker knows a compiler by the end of its path.
    compilers = drivers.compilers_in(
        folder / plain.prefix.name, triplet(plain.arch), is_clang=False
    )

    def fill(_folder: Path) -> None:
        for name, script in compilers.items():
            drivers.write_script(script, [plain.program(name), *flags])

    context.cache.filled(folder, "a toolchain", context.progress, fill)
    return replace(
        plain,
        programs={**plain.programs, **compilers},
        driver_flags=flags,
        link_flags=(*plain.link_flags, *drivers.search_flags(root.library_folders)),
        libc_root=root.folder,
        board_root=root.folder,
        board_folders=root.library_folders,
    )
