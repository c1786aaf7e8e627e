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
from orchestrator.run import board_cpu
from orchestrator.run.support_programs import compile_program
from orchestrator.toolchain import programs, providers

_STATIC_QEMU = "trixie", "qemu-user"
_WRITES_REGISTERS, _UNKNOWN_PLUGIN_API = Version((10, 1)), Version((11, 0))
_WRITES_ARM_CPUINFO = Version((8, 2))
_LOADER_FILES = ("etc/ld.so.cache", "etc/ld.so.preload")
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

    @property
    def command(self) -> list[str]:
        # QEMU's default CPU has every extension, which would hide illegal instructions.
        argv = [str(self.program), "-cpu", ",".join((self.cpu, *self.switches))]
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

    @property
    def takes_our_plugins(self) -> bool:
        return self.takes_plugins and self.version < _UNKNOWN_PLUGIN_API

    def shows_own_cpuinfo(self, arch: Arch) -> bool:
        """Whether a program reads this machine's /proc/cpuinfo."""
        return arch is Arch.X86_64 or self.version < _WRITES_ARM_CPUINFO

    def emulator(self, emulated: EmulatedCpu, root: Path) -> Emulator:
        plain = Emulator(self.program, emulated.model, root, switches=emulated.switches)
        return replace(plain, takes_plugins=self.takes_our_plugins)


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
    # An arm64 machine's loader cache lists its 32-bit libraries too. An x86 one lists no Arm ones.
    if is_same_arch or machine.architecture() == Arch.AARCH64:
        root = _with_loader_files(root, context)
    has_registers, found = qemu.version >= _WRITES_REGISTERS, []
    emulated = emulation.emulated_cpu(target, may_be_larger=has_registers)
    if emulated.extra or is_same_arch or starts_programs or qemu.shows_own_cpuinfo(target.arch):
        try:
            emulator = _with_plugins(qemu, root, target, emulated, context)
        except CrossarmError as error:
            found.append(
                "Without crossarm's plugins, child processes and /proc/cpuinfo may not have "
                f"the board's CPU: {_gist(error)}."
            )
        else:
            if emulator.cpu_plugin and target.arch is Arch.AARCH64 and not has_registers:
                found.append(f"With QEMU {qemu.version}, the ID registers are not the board's.")
            extra = emulated.extra - board_cpu.removable(target, emulated)
            return emulator, [*emulation.caveats(target, "QEMU", extra, emulated.missing), *found]
    emulated = emulation.emulated_cpu(target, may_be_larger=False)
    emulator = qemu.emulator(emulated, root)
    return emulator, [*emulation.caveats(target, "QEMU", emulated.extra, emulated.missing), *found]


def why_no_qemu(target: Target, context: Context) -> str | None:
    """None if there is one. This may try a download."""
    try:
        _qemu(target, context)
    except CrossarmError as error:
        return f"none that fits can be had ({_gist(error)}); install qemu-user"
    return None


def _with_loader_files(root: Path, context: Context) -> Path:
    """Where the root has none, QEMU would give the loader this machine's, and so its libraries."""
    missing = [name for name in _LOADER_FILES if not (root / name).exists()]
    if root == Path("/") or not missing:
        return root
    left_out = {root / name for name in ("etc", *missing)}
    entries = sorted({*root.glob("*"), *root.glob("etc/*")} - left_out)
    entries = [entry for entry in entries if not entry.name.startswith(".")]

    def fill(folder: Path) -> None:
        (folder / "etc").mkdir()
        for entry in entries:
            (folder / entry.relative_to(root)).symlink_to(entry)
        for name in missing:
            (folder / name).touch()

    folder = context.cache.folder("aids", f"root-{digest(entries, missing)}")
    return context.cache.filled(folder, "a root", context.progress, fill)


def _gist(error: CrossarmError) -> str:
    return error.message.partition("\n")[0].rstrip(".:")


def _qemu(target: Target, context: Context) -> _Qemu:
    program = qemu_for(target.arch, context)
    if pin := pins.pins(context.lock).get(f"qemu-{target.arch}"):
        return _Qemu(program, Version.parse(pin.version), takes_plugins=True)
    model = str(target.qemu_cpu).partition(",")[0]
    version = re.search(r"version (\d+\.\d+)", _answer(program, "-version"))
    if not (version and model in _answer(program, "-cpu", "help").split()):
        raise WorkError(f"{program} has no {model}", "install a newer qemu-user")
    return _Qemu(program, Version.parse(version[1]), "-plugin" in _answer(program, "-help"))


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
        files = {"board.h": board_cpu.header(target, emulated)}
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
