"""What a compiler is and what it builds for, as it says itself."""

import os
import re
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from orchestrator.binary.elf.reader import is_elf, read_elf
from orchestrator.contract.target import Arch
from orchestrator.host import environment, logged, machine, process
from orchestrator.host.errors import InputError, WorkError

_ARCH_MACROS = {"__aarch64__": Arch.AARCH64, "__arm__": Arch.ARM, "__x86_64__": Arch.X86_64}
_TIMEOUT_SECONDS = 120


@dataclass(frozen=True)
class Probe:
    """Asks questions of one compiler command."""

    argv: tuple[str | Path, ...]
    path_first: tuple[Path, ...] = ()

    def run(self, *flags: str | Path, source: str | None = None) -> process.Finished:
        """`source` goes in a file without a suffix, so `flags` must name its language."""
        with tempfile.TemporaryDirectory(prefix="crossarm-probe-") as scratch:
            Path(scratch, "source").write_text(source or "")
            argv = [*self.argv, *flags, *(["source"] if source is not None else [])]
            env = environment.for_builds(self.path_first)
            try:
                return process.capture(argv, env=env, cwd=Path(scratch), timeout=_TIMEOUT_SECONDS)
            except WorkError as error:
                raise _cannot_start(Path(argv[0]), error) from None

    def complaint(self, *flags: str | Path, source: str = "") -> str | None:
        """None when the compiler succeeds."""
        done = self.run(*flags, "-o", "output", source=source)
        return _first_error(done) if done.status else None

    def preprocessed(self, language: str, source: str = "") -> "Preprocessed":
        done = self.run("-x", language, "-E", "-dM", "-v", source=source)
        macros = dict(re.findall(r"^#define (\w+) ?(.*)$", done.stdout, re.MULTILINE))
        listed = done.stderr.partition("<...> search starts here:\n")[2].partition("End of")[0]
        folders = tuple(Path(line.strip()).resolve() for line in listed.splitlines())
        return Preprocessed(macros, folders, _first_error(done) if done.status else None)

    def answer(self, option: str) -> str:
        done = self.run(option)
        return "" if done.status else done.stdout.strip()

    def file(self, name: str) -> Path | None:
        """A library or start file, where a link would find it."""
        path = Path(self.answer(f"-print-file-name={name}"))
        return path.parent.resolve() / path.name if path.is_absolute() and path.exists() else None

    def with_flags(self, flags: Sequence[str | Path]) -> "Probe":
        return Probe((*self.argv, *flags), self.path_first)


@dataclass(frozen=True)
class Preprocessed:
    macros: Mapping[str, str]
    header_folders: tuple[Path, ...]
    complaint: str | None

    @property
    def is_clang(self) -> bool:
        return "__clang__" in self.macros

    @property
    def arch(self) -> Arch | None:
        return next((arch for name, arch in _ARCH_MACROS.items() if name in self.macros), None)

    @property
    def version(self) -> str:
        clang = ("__clang_major__", "__clang_minor__", "__clang_patchlevel__")
        names = clang if self.is_clang else ("__GNUC__", "__GNUC_MINOR__", "__GNUC_PATCHLEVEL__")
        return ".".join(self.macros.get(name, "0") for name in names)

    @property
    def foreign_abi(self) -> str | None:
        """How its programs differ from those of every system that crossarm knows."""
        has = self.macros.__contains__
        abis = {
            "Android": has("__ANDROID__"),
            "a system other than Linux": not has("__linux__"),
            "big-endian Arm": has("__ARM_BIG_ENDIAN"),
            "the soft-float ABI": self.arch is Arch.ARM and not has("__ARM_PCS_VFP"),
            "32-bit pointers": self.arch is not Arch.ARM and not has("__LP64__"),
            "uClibc": has("__UCLIBC__"),
        }
        return next((name for name, is_so in abis.items() if is_so), None)


def _first_error(done: process.Finished) -> str:
    lines = logged.first_error(done.stderr.splitlines())
    errors = [line for line in lines if re.search("error|undefined|cannot", line, re.IGNORECASE)]
    return (errors or lines or [f"it ended with status {done.status}"])[0].strip()[:400]


def _cannot_start(program: Path, error: WorkError) -> InputError:
    host = machine.architecture()
    if is_elf(program) and (elf := read_elf(program)).arch != host:
        return InputError(
            f"{program} runs only on {elf.arch or elf.machine_name}, and this machine is {host}",
            f"take the vendor's download for {host} hosts",
        )
    if is_elf(program) and (loader := read_elf(program).interpreter) and not os.access(loader, 0):
        return InputError(
            f"{program} needs the loader {loader}, which is missing",
            "an SDK cannot be moved: run its installer again, for this folder",
        )
    return InputError(error.message, error.hint)
