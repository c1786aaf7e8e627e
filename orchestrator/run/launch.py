"""Choosing the emulator, and the libraries that stand in for the board's."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from pathlib import Path

from orchestrator.binary.elf.reader import ElfFile
from orchestrator.binary.loader.board_libraries import INTERPRETERS, BoardLibraries
from orchestrator.binary.loader.rooted_paths import resolve_within
from orchestrator.config import emulation, pins
from orchestrator.config.context import Context
from orchestrator.config.lock.entries import Lock
from orchestrator.config.sysroots import PackageRoot
from orchestrator.contract.model import Sanitizer
from orchestrator.contract.target import Arch, Libc, Target
from orchestrator.contract.version import Version
from orchestrator.host import machine
from orchestrator.packages.sysroot import install as sysroots
from orchestrator.run.launcher import Launcher
from orchestrator.run.qemu import emulator_for, why_no_qemu
from orchestrator.toolchain import gcc
from orchestrator.toolchain.wrappers import Setup

_SANITIZER = re.compile(r"lib(a|t|l|hwa)san\.")
_STARTS_PROGRAM = re.compile(r"f?exec[lv]\w{0,3}|posix_spawnp?|system|popen")
_DEBIAN_GLIBCS = {Version((2, 36)): "bookworm", Version((2, 41)): "trixie"}


@dataclass(frozen=True)
class _Libraries:
    root: Path
    """Holds the loader and the C library."""
    description: str


class Cpu(Enum):
    BOARDS = auto()
    """This machine's if it has the same instructions, and otherwise QEMU's."""
    EMULATED = auto()
    REAL = auto()
    """This machine's if it can run the programs at all."""


@dataclass(frozen=True)
class Needs:
    """What the programs to be run ask of their launcher."""

    cpu: Cpu = Cpu.BOARDS
    starts_programs: bool = False


_USUAL = Needs()


def needs_of(files: Iterable[ElfFile]) -> Needs:
    """QEMU has no leak checker, and the sanitizers' shadow memory can exhaust it on x86-64."""
    files = list(files)
    is_sanitized = any(_SANITIZER.match(name) for elf in files for name in elf.needed)
    starts_programs = any(
        elf.is_static_program or any(_STARTS_PROGRAM.fullmatch(each.name) for each in elf.imports)
        for elf in files
    )
    return Needs(Cpu.REAL if is_sanitized else Cpu.BOARDS, starts_programs)


def launcher_for(
    target: Target,
    libc_needed: Version,
    library_folders: Sequence[Path],
    context: Context,
    needs: Needs = _USUAL,
) -> Launcher:
    """For the programs of a pinned toolchain, or of none."""
    if not _runs_on_own_libraries(target, libc_needed, needs):
        libraries = _substitutes(target, libc_needed, context)
    elif _emulates(target, needs, context):
        libraries = _Libraries(Path("/"), "the libraries are this machine's own")
    else:
        return _native(target, library_folders, needs, context)
    return _on(libraries, target, library_folders, context, needs)


def launcher_for_build(
    setup: Setup, context: Context, *, staged: bool = True, needs: Needs = _USUAL
) -> Launcher:
    """A stage gets no library that the board lacks, so what it misses is missed here too."""
    contract, toolchain = setup.contract, setup.toolchain
    target, needed = contract.target, contract.process.libc_needed
    if contract.abi.sanitizer is Sanitizer.ADDRESS and needs.cpu is Cpu.BOARDS:
        needs = replace(needs, cpu=Cpu.REAL)
    if toolchain.board_root:
        libraries = _Libraries(toolchain.board_root, "the sysroot has the board's own libraries")
        folders = [*([] if staged else setup.run_folders()), *toolchain.board_folders]
        return _on(libraries, target, folders, context, needs)
    folders = [toolchain.runtime] if staged else setup.run_folders()
    is_enough = needed <= contract.abi.libc_floor
    if toolchain.libc_root and is_enough and not _runs_on_own_libraries(target, needed, needs):
        description = _standing_in(f"the toolchain's {contract.abi.libc_title} and runtime", target)
        return _on(_Libraries(toolchain.libc_root, description), target, folders, context, needs)
    return launcher_for(target, needed, folders, context, needs)


def launcher_on_root(target: Target, root: Path, context: Context, needs: Needs) -> Launcher:
    """On a copy of the board's files."""
    libraries = _Libraries(root, f"the libraries are those in {root}")
    return _on(libraries, target, (), context, replace(needs, cpu=Cpu.EMULATED))


def substitute_glibcs(arch: Arch, lock: Lock) -> list[Version]:
    """The pinned ones, else Debian's. The oldest comes first."""
    return sorted(pins.sysroot_pins(lock, arch) or _DEBIAN_GLIBCS)


def _emulates(target: Target, needs: Needs, context: Context) -> bool:
    if needs.cpu is Cpu.EMULATED or not emulation.runs_natively(target):
        return True
    return needs.cpu is Cpu.BOARDS and (
        emulation.needs_emulator(target) and not why_no_qemu(target, context)
    )


def _runs_on_own_libraries(target: Target, libc_needed: Version, needs: Needs) -> bool:
    if target.is_native or needs.cpu is Cpu.EMULATED or not emulation.runs_natively(target):
        return target.is_native
    glibc = machine.glibc_version()
    return target.libc is Libc.MUSL or bool(glibc and Version.parse(glibc) >= libc_needed)


def _native(
    target: Target, library_folders: Sequence[Path], needs: Needs, context: Context
) -> Launcher:
    """Only the programs of `native` know their way to the libraries that are not staged."""
    folders = () if target.is_native else tuple(library_folders)
    caveats = emulation.native_caveats(target)
    if emulation.needs_emulator(target) and not _emulates(target, needs, context):
        why = why_no_qemu(target, context) if needs.cpu is Cpu.BOARDS else "a sanitizer is in use"
        caveats.append(f"QEMU is not used, as {why}.")
    how = "natively, on this machine's own libraries"
    return Launcher(None, folders, how, caveats=tuple(caveats))


def _on(
    libraries: _Libraries,
    target: Target,
    folders: Sequence[Path],
    context: Context,
    needs: Needs,
) -> Launcher:
    root = libraries.root
    if _emulates(target, needs, context) and target.qemu_cpu:
        emulator, caveats = emulator_for(
            target, root, context, starts_programs=needs.starts_programs
        )
        how = f"under QEMU as a {target.qemu_cpu.partition(',')[0]}"
        if emulator.cpu_plugin:
            how += " with the board's instructions"
        how += f"; {libraries.description}"
        return Launcher(emulator, tuple(folders), how, caveats=tuple(caveats))
    native = _native(target, folders, needs, context)
    if (loader := resolve_within(root, INTERPRETERS[target.arch])) is None:
        return native
    usual = filter(None, (resolve_within(root, name) for name in BoardLibraries(target).folders))
    searched = tuple(dict.fromkeys([*folders, *usual]))
    return Launcher(None, searched, f"natively; {libraries.description}", loader, native.caveats)


def _substitutes(target: Target, libc_needed: Version, context: Context) -> _Libraries:
    """The oldest glibc that is new enough."""
    if target.libc is Libc.MUSL:
        empty = context.cache.filled(
            context.cache.folder("empty"), "a folder", context.progress, lambda _: None
        )
        return _Libraries(empty, "a static program needs none of the board's libraries")
    offered = substitute_glibcs(target.arch, context.lock)
    glibc = next((version for version in offered if version >= libc_needed), offered[-1])
    if pins.sysroot_pins(context.lock, target.arch):
        what = f"conda-forge's glibc {glibc} and the toolchain's runtime"
        return _Libraries(gcc.sysroot(target.arch, glibc, context), _standing_in(what, target))
    root = sysroots.install(PackageRoot(target.arch, _DEBIAN_GLIBCS[glibc], ()), context)
    return _Libraries(root.folder, _standing_in(f"Debian's glibc {glibc} and runtime", target))


def _standing_in(what: str, target: Target) -> str:
    return f"{what} stand in for the libraries of {target.system.description}"
