"""QEMU with exactly the board's CPU, or the ways in which it falls short of that."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache as memoized
from pathlib import Path

from orchestrator.config import emulation, pins
from orchestrator.config.context import Context
from orchestrator.config.emulation import EmulatedCpu
from orchestrator.config.sysroots import PackageRoot
from orchestrator.config.targets import find_target
from orchestrator.contract.target import NATIVE, Arch, Target
from orchestrator.contract.version import Version
from orchestrator.host import machine, process, templates
from orchestrator.host.cache import Cache
from orchestrator.host.data import data_dir
from orchestrator.host.digest import digest
from orchestrator.host.errors import CrossarmError, WorkError
from orchestrator.packages.sysroot import install as sysroots
from orchestrator.run import board_cpu, qemu_root
from orchestrator.run.support_programs import compile_program
from orchestrator.toolchain import debs, programs, providers

_STATIC_QEMU = "trixie", "qemu-user"
_WRITES_REGISTERS, _UNKNOWN_PLUGIN_API = Version((10, 1)), Version((11, 0))
_WRITES_ARM_CPUINFO = Version((8, 2))
_FLAGS = ("-O2", "-shared", "-fPIC", "-ldl")


@dataclass(frozen=True)
class Emulator:
    program: Path
    cpu: str
    root: Path
    """Holds the loader and the C library."""
    options: tuple[str, ...] = ()
    switches: tuple[str, ...] = ()
    """Properties of the CPU, such as sve=off."""
    cpu_plugin: Path | None = None
    """Takes from the CPU what the board's lacks."""
    children_plugin: Path | None = None
    """Starts the programs that a program starts under QEMU too."""
    takes_plugins: bool = False
    start: tuple[str, ...] = ()
    """In place of `program`, where that is a script: a shell would change the environment."""

    @property
    def command(self) -> list[str]:
        # QEMU's default CPU has every extension, which would hide illegal instructions.
        argv = [*(self.start or [str(self.program)]), "-cpu", ",".join((self.cpu, *self.switches))]
        argv += ["-L", str(self.root)]
        for plugin in filter(None, (self.cpu_plugin, self.children_plugin)):
            argv += ["-plugin", f"file={plugin}".replace(",", ",,")]
        return [*argv, *self.options]

    def with_plugin(self, plugin: Path, **settings: Path) -> "Emulator":
        words = (f"{key}={path}" for key, path in {"file": plugin, **settings}.items())
        option = ",".join(word.replace(",", ",,") for word in words)
        return replace(self, options=(*self.options, "-plugin", option))


@dataclass(frozen=True)
class _Qemu:
    program: Path
    version: Version
    takes_plugins: bool
    start: tuple[str, ...] = ()

    @property
    def takes_our_plugins(self) -> bool:
        return self.takes_plugins and self.version < _UNKNOWN_PLUGIN_API

    @property
    def is_7(self) -> bool:
        """Or older."""
        return self.version < Version((8,))

    def shows_own_cpuinfo(self, arch: Arch) -> bool:
        """Whether a program reads this machine's /proc/cpuinfo."""
        return arch is Arch.X86_64 or self.version < _WRITES_ARM_CPUINFO

    def cpu(self, target: Target, *, may_be_larger: bool) -> EmulatedCpu:
        if self.is_7:
            return emulation.emulated_cpu_of_qemu_7(target)
        return emulation.emulated_cpu(target, may_be_larger=may_be_larger)

    def emulator(self, emulated: EmulatedCpu, root: Path) -> Emulator:
        plain = Emulator(self.program, emulated.model, root, switches=emulated.switches)
        return replace(plain, takes_plugins=self.takes_our_plugins, start=self.start)


def qemu_for(arch: Arch, context: Context) -> Path:
    """The pinned one, else the one on PATH, else Debian's static one, unpacked in the cache."""
    if found := programs.qemu(arch, context):
        return found
    if machine.architecture() not in set(Arch):
        raise WorkError(f"qemu-{arch} is needed, and is not on PATH", "install qemu-user")
    release, package = _STATIC_QEMU
    root = sysroots.install(PackageRoot(Arch(machine.architecture()), release, (package,)), context)
    return root.folder / "usr" / "bin" / f"qemu-{arch}"


def emulator_for(
    target: Target, root: Path, context: Context, *, starts_programs: bool = False
) -> tuple[Emulator, list[str]]:
    """With its caveats. A CPU that is the board's as it is gets no plugin, unless the programs
    may start others."""
    qemu, is_same_arch = _qemu(target, context), target.arch == machine.architecture()
    root = qemu_root.isolated(root, target, context)
    has_registers, found = qemu.version >= _WRITES_REGISTERS, []
    emulated = qemu.cpu(target, may_be_larger=has_registers)
    if emulated.extra or is_same_arch or starts_programs or qemu.shows_own_cpuinfo(target.arch):
        try:
            emulator = _with_plugins(qemu, root, target, emulated, context)
        except CrossarmError as error:
            found.append(
                "Without crossarm's plugins, child processes and /proc/cpuinfo may not have "
                f"the board's CPU: {_gist(error)}."
            )
        else:
            is_own_core = emulated.model == target.board.core and not emulated.extra
            is_right = has_registers or is_own_core or board_cpu.has_plain_id_registers(target)
            if emulator.cpu_plugin and target.arch is Arch.AARCH64 and not is_right:
                found.append(f"With QEMU {qemu.version}, the ID registers are not the board's.")
            extra = emulated.extra - board_cpu.removable(target, emulated)
            return emulator, [*emulation.caveats(target, "QEMU", extra, emulated.missing), *found]
    emulated = qemu.cpu(target, may_be_larger=False)
    emulator = qemu.emulator(emulated, root)
    return emulator, [*emulation.caveats(target, "QEMU", emulated.extra, emulated.missing), *found]


def why_no_qemu(target: Target, context: Context) -> str | None:
    """None if there is one. This may try a download. A pinned one must be had: without it, what
    a test shows would depend on the network."""
    if pins.qemu_pin(context.lock, target.arch):
        return None
    try:
        _qemu(target, context)
    except CrossarmError as error:
        return f"none that fits can be had ({_gist(error)}); install qemu-user"
    return None


def _gist(error: CrossarmError) -> str:
    return error.message.partition("\n")[0].rstrip(".:")


def _qemu(target: Target, context: Context) -> _Qemu:
    program = qemu_for(target.arch, context)
    if pin := pins.qemu_pin(context.lock, target.arch):
        start = debs.command(program) if pin.is_debian else ()
        return _Qemu(program, Version.parse(pin.version), takes_plugins=True, start=start)
    said = re.search(r"version (\d+\.\d+)", _answer(program, "-version"))
    version = Version.parse(said[1]) if said else Version(())
    found = _Qemu(program, version, "-plugin" in _answer(program, "-help"))
    model = found.cpu(target, may_be_larger=False).model.partition(",")[0]
    if not (said and model in _answer(program, "-cpu", "help").split()):
        raise WorkError(f"{program} has no {model}", "install a newer qemu-user")
    return found


@memoized
def _answer(program: Path, *question: str) -> str:
    return process.capture([program, *question], env=os.environ).stdout


def _with_plugins(
    qemu: _Qemu, root: Path, target: Target, emulated: EmulatedCpu, context: Context
) -> Emulator:
    if not qemu.takes_our_plugins:
        raise WorkError(
            f"{qemu.program} cannot load crossarm's plugins", "use a dynamic QEMU up to 10.2"
        )
    emulator = qemu.emulator(emulated, root)
    if board_cpu.removable(target, emulated) or qemu.shows_own_cpuinfo(target.arch):
        files = {"board.h": board_cpu.header(target, emulated, is_qemu_7=qemu.is_7)}
        folder = _compiled(_folder("cpu", files, context.cache), files, ["qemu/cpu.c"], context)
        emulator = replace(emulator, cpu_plugin=folder / "cpu.so")
    folder = _folder("children", emulator.command, context.cache)
    emulator = replace(emulator, children_plugin=folder / "children.so")
    files = {
        "children.h": templates.render(
            "runner/qemu/children.h.j2",
            command=map(_c_string, emulator.command),
            run_script=_c_string(folder / "run"),
            redirector=_c_string(folder / "redirect.so"),
        ),
        "run": templates.render("runner/qemu/run.sh.j2", command=emulator.command),
    }
    _compiled(folder, files, ["qemu/children.c", "qemu/redirect.c"], context)
    return emulator


def _folder(name: str, settings: object, cache: Cache) -> Path:
    top = data_dir("templates") / "runner"
    sources = sorted((*top.glob("qemu/*"), top / "host" / "programs.h"))
    texts = [source.read_text() for source in sources]
    return cache.folder("aids", f"{name}-{digest(texts, _FLAGS, settings, machine.architecture())}")


def _compiled(
    folder: Path, files: Mapping[str, str], sources: Sequence[str], context: Context
) -> Path:
    def fill(_folder: Path) -> None:
        native = providers.default_setup(find_target(NATIVE), context).toolchain
        for name, text in files.items():
            (folder / name).write_bytes(os.fsencode(text))
            (folder / name).chmod(0o755 if text.startswith("#!") else 0o644)
        with context.progress.step("Compiling a plugin for QEMU"):
            for source in (data_dir("templates") / "runner" / name for name in sources):
                compile_program(
                    native, source, folder / f"{source.stem}.so", f"-I{folder}", *_FLAGS
                )

    return context.cache.filled(folder, "a plugin for QEMU", context.progress, fill)


def _c_string(text: str | Path) -> str:
    return '"' + "".join(f"\\{byte:03o}" for byte in os.fsencode(text)) + '"'
