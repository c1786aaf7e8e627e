"""How a program is started for a target: on which CPU and kernel, and on whose libraries."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from pathlib import Path

from orchestrator.binary.elf.reader import ElfFile
from orchestrator.binary.loader.board_libraries import INTERPRETERS, BoardLibraries
from orchestrator.binary.loader.rooted_paths import resolve_within
from orchestrator.config import emulation, pins
from orchestrator.config.context import Context
from orchestrator.config.lock import Lock
from orchestrator.config.sysroots import PackageRoot
from orchestrator.contract.model import Sanitizer
from orchestrator.contract.target import Arch, Libc, Target
from orchestrator.contract.version import Version
from orchestrator.host import machine
from orchestrator.packages.sysroot import install as sysroots
from orchestrator.run.qemu import Emulator, emulator_for, why_no_qemu
from orchestrator.run.vm.guest import Guest
from orchestrator.toolchain import gcc
from orchestrator.toolchain.wrappers import Setup

# These would load the build machine's libraries into the emulator or the program.
_HOST_ONLY = ("LD_LIBRARY_PATH", "LD_PRELOAD")

_SANITIZER = re.compile(r"lib(a|t|l|hwa)san\.")
_STARTS_PROGRAM = re.compile(r"f?exec[lv]\w{0,3}|posix_spawnp?|system|popen")
_DEBIAN_GLIBCS = {Version((2, 36)): "bookworm", Version((2, 41)): "trixie"}


@dataclass(frozen=True)
class Libraries:
    root: Path
    """Holds the loader and the C library."""
    description: str
    stand_in: bool = False
    """Whether they are only the nearest to the board's."""


_OWN_LIBRARIES = Libraries(Path("/"), "the libraries are this machine's own", stand_in=True)


@dataclass(frozen=True)
class Launcher:
    emulator: Emulator | None
    library_folders: tuple[Path, ...]
    how: str
    libraries: Libraries = _OWN_LIBRARIES
    loader: Path | None = None
    """Starts a native program on another C library than this machine's."""
    caveats: tuple[str, ...] = ()
    """Where the CPU or the pages are not the board's, as sentences."""
    inherited: Mapping[str, str] | None = None
    """In place of our own environment."""
    guest: Guest | None = None
    """In place of an emulator."""

    @property
    def place(self) -> str:
        """Where the program runs, and on whose libraries."""
        if self.libraries is _OWN_LIBRARIES and not (self.emulator or self.guest):
            return f"{self.how}, on this machine's own libraries"
        return f"{self.how}; {self.libraries.description}"

    @property
    def description(self) -> str:
        return ". ".join((self.place, *(each.removesuffix(".") for each in self.caveats)))

    @property
    def loader_prefix(self) -> list[str]:
        """In the environment, the folders would also reach this machine's own programs."""
        folders = os.pathsep.join(map(str, self.library_folders))
        return [str(self.loader), "--library-path", folders] if self.loader else []

    @property
    def prefix(self) -> list[str]:
        return self.command_prefix({})

    @property
    def variables(self) -> dict[str, str]:
        folders = os.pathsep.join(map(str, self.library_folders))
        return {"LD_LIBRARY_PATH": folders} if folders and not self.loader else {}

    def command_prefix(
        self, variables: Mapping[str, str], emulator_options: Sequence[str] = ()
    ) -> list[str]:
        """What goes before the program. `variables` reach the program, but not the emulator."""
        wanted = {**variables, **self.variables}
        settings = [f"{name}={value}" for name, value in wanted.items()]
        if (runner := self.emulator or self.guest) is None:
            return [*(["env", *settings] if settings else []), *self.loader_prefix]
        argv = [*runner.command, *emulator_options]
        return [*argv, *(word for setting in settings for word in ("-E", setting))]

    def environment(self) -> dict[str, str]:
        inherited = os.environ if self.inherited is None else self.inherited
        if not (self.emulator or self.guest):
            return dict(inherited)
        env = {name: value for name, value in inherited.items() if name not in _HOST_ONLY}
        if self.guest:
            return env
        # The leak checker stops threads with ptrace, which QEMU does not emulate.
        return env | {"ASAN_OPTIONS": f"detect_leaks=0:{env.get('ASAN_OPTIONS', '')}"}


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
    is_own = _runs_on_own_libraries(target, libc_needed, needs)
    libraries = _OWN_LIBRARIES if is_own else _substitutes(target, libc_needed, context)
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
        libraries = Libraries(toolchain.board_root, "the sysroot has the board's own libraries")
        folders = [*([] if staged else setup.run_folders()), *toolchain.board_folders]
        return _on(libraries, target, folders, context, needs)
    folders = [toolchain.runtime] if staged else setup.run_folders()
    is_enough = needed <= contract.abi.libc_floor
    if toolchain.libc_root and is_enough and not _runs_on_own_libraries(target, needed, needs):
        what = f"the toolchain's {contract.abi.libc_title} and runtime"
        return _on(_standing_in(toolchain.libc_root, what, target), target, folders, context, needs)
    return launcher_for(target, needed, folders, context, needs)


def launcher_on_root(
    target: Target, root: Path, context: Context, needs: Needs, name: str = ""
) -> Launcher:
    """On a copy of the board's files, or a sysroot of that `name`."""
    libraries = Libraries(root, f"the libraries are those {f'of {name}' if name else f'in {root}'}")
    return _on(libraries, target, (), context, replace(needs, cpu=Cpu.EMULATED))


def substitute_glibcs(arch: Arch, lock: Lock) -> list[Version]:
    """The pinned ones, else Debian's. The oldest comes first."""
    return sorted(pins.sysroot_pins(lock, arch) or _DEBIAN_GLIBCS)


def nearest_debian(glibc: Version) -> str:
    """The oldest release whose glibc is no older, or else the newest."""
    return _DEBIAN_GLIBCS[
        min((v for v in _DEBIAN_GLIBCS if v >= glibc), default=max(_DEBIAN_GLIBCS))
    ]


def _needs_qemu(target: Target, needs: Needs) -> bool:
    """Whether the programs cannot run without it."""
    return needs.cpu is Cpu.EMULATED or not emulation.runs_natively(target)


def _runs_on_own_libraries(target: Target, libc_needed: Version, needs: Needs) -> bool:
    if target.is_native or _needs_qemu(target, needs):
        return target.is_native
    if target.arch is Arch.AARCH64 and needs.cpu is Cpu.BOARDS and emulation.needs_emulator(target):
        return False  # under QEMU, an arm64 machine's libraries stay out as an x86 one's do
    glibc = machine.glibc_version()
    return target.libc is Libc.MUSL or bool(glibc and Version.parse(glibc) >= libc_needed)


def _on(
    libraries: Libraries, target: Target, folders: Sequence[Path], context: Context, needs: Needs
) -> Launcher:
    emulates, why_not = _needs_qemu(target, needs), None
    if not emulates and emulation.needs_emulator(target):
        is_wanted = needs.cpu is Cpu.BOARDS
        why_not = why_no_qemu(target, context) if is_wanted else "a sanitizer is in use"
        emulates = not why_not
    if emulates and target.qemu_cpu:
        emulator, caveats = emulator_for(
            target, libraries.root, context, starts_programs=needs.starts_programs
        )
        how = f"under QEMU as a {target.qemu_cpu.partition(',')[0]}"
        if emulator.cpu_plugin:
            how += " with the board's instructions"
        return Launcher(emulator, tuple(folders), how, libraries, caveats=tuple(caveats))
    native = _native(target, folders, why_not)
    if libraries is _OWN_LIBRARIES and not emulates:
        return native
    if (loader := resolve_within(libraries.root, INTERPRETERS[target.arch])) is None:
        return native
    usual = (resolve_within(libraries.root, name) for name in BoardLibraries(target).folders)
    searched = tuple(dict.fromkeys([*folders, *filter(None, usual)]))
    return replace(native, library_folders=searched, libraries=libraries, loader=loader)


def _native(target: Target, library_folders: Sequence[Path], why_not_qemu: str | None) -> Launcher:
    """Only the programs of `native` know their way to the libraries that are not staged."""
    folders = () if target.is_native else tuple(library_folders)
    caveats = emulation.native_caveats(target)
    if why_not_qemu:
        caveats.append(f"QEMU is not used, as {why_not_qemu}.")
    return Launcher(None, folders, "natively", caveats=tuple(caveats))


def _substitutes(target: Target, libc_needed: Version, context: Context) -> Libraries:
    """The oldest glibc that is new enough."""
    if target.libc is Libc.MUSL:
        empty = context.cache.filled(
            context.cache.folder("empty"), "a folder", context.progress, lambda _: None
        )
        return Libraries(empty, "a static program needs none of the board's libraries")
    offered = substitute_glibcs(target.arch, context.lock)
    glibc = next((version for version in offered if version >= libc_needed), offered[-1])
    if pins.sysroot_pins(context.lock, target.arch):
        what = f"conda-forge's glibc {glibc} and the toolchain's runtime"
        return _standing_in(gcc.sysroot(target.arch, glibc, context), what, target)
    root = sysroots.install(PackageRoot(target.arch, _DEBIAN_GLIBCS[glibc], ()), context)
    return _standing_in(root.folder, f"Debian's glibc {glibc} and runtime", target)


def _standing_in(root: Path, what: str, target: Target) -> Libraries:
    description = f"{what} stand in for the libraries of {target.system.description}"
    return Libraries(root, description, stand_in=True)
