"""Arranging that a crash leaves a record, in the run where it happens.

A dynamic program gets a preloaded handler. A static one takes none: on a real kernel a tracer
watches it, and under user-mode QEMU the emulator's core file serves, which is read and removed.
"""

import glob
import os
import re
import resource
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from signal import SIGILL

from orchestrator.binary.contents import first_bytes
from orchestrator.binary.elf.reader import is_elf, read_elf
from orchestrator.contract.target import Target
from orchestrator.host.errors import InputError
from orchestrator.run.crash import kernel
from orchestrator.run.crash.snapshot import CrashRecord, read_core, read_record, read_refusal
from orchestrator.run.launcher import Launcher
from orchestrator.run.support_programs import SupportPrograms
from orchestrator.run.vm.guest import RECORDS_OPTION

FOLDER_VARIABLE = "CROSSARM_CRASH_FOLDER"
NOTES_VARIABLE = "CROSSARM_PYTHON_NOTES"
FOR_CHILDREN = {"CROSSARM_CRASH_CHILDREN": "1"}
"""Keeps the handler in the environment. Under QEMU, a plugin hands it on."""

_LARGEST_CORE = 2 << 30
_CORE_TYPE = b"\x04\x00"


@dataclass(frozen=True)
class Recorder:
    target: Target
    launcher: Launcher
    support: SupportPrograms | None
    """None where no compiler is pinned: the signal and the output are then all that is known."""
    has_python: bool = False

    def environment(self) -> dict[str, str]:
        env = self.launcher.environment()
        # AddressSanitizer insists on being loaded first, lest another library replace malloc.
        options = ("verify_asan_link_order=0", env.get("ASAN_OPTIONS"))
        return env | {"ASAN_OPTIONS": ":".join(filter(None, options))}

    def command(
        self, program: Path, folder: Path, variables: Mapping[str, str]
    ) -> tuple[list[str | Path], dict[str, str]]:
        """What starts `program` so that its records go to `folder`, and the environment for it."""
        emulator, wanted = self.launcher.emulator, dict(variables)
        env = self.environment() if _needs_asan(program) else self.launcher.environment()
        tracer: list[str | Path] = []
        if self.has_python:
            env[NOTES_VARIABLE] = str(folder)
        if self.launcher.guest or (self.has_python and not emulator):
            env |= FOR_CHILDREN
        if self.support and not is_static(program):
            preloaded = (wanted.get("LD_PRELOAD", env.get("LD_PRELOAD")), str(self.support.handler))
            wanted["LD_PRELOAD"] = ":".join(filter(None, preloaded))
            env[FOLDER_VARIABLE] = str(folder)
        elif self.support and emulator is None:
            tracer = [self.support.tracer, folder]
        elif emulator and emulator.cpu_plugin:  # for the plugin, and not for the program
            env[FOLDER_VARIABLE] = str(folder)
            return [*self.launcher.command_prefix(wanted, ["-U", FOLDER_VARIABLE]), program], env
        if self.launcher.guest:
            prefix = self.launcher.command_prefix(wanted, [RECORDS_OPTION, str(folder)])
            return [*prefix, *tracer, program], env
        if emulator is None:  # through `env`, the handler would leave before the program starts
            return [
                *tracer,
                *self.launcher.loader_prefix,
                program,
            ], env | self.launcher.variables | wanted
        return [*self.launcher.command_prefix(wanted), program], env

    @contextmanager
    def recording(self, programs: Sequence[tuple[Path, Path]]) -> Iterator["Recording"]:
        """While the programs run, each in its working folder. They inherit the limit on cores."""
        wanted = self.launcher.emulator and self.support
        needs_core = wanted and any(is_static(program) for program, _ in programs)
        limits = resource.getrlimit(resource.RLIMIT_CORE)
        largest = _LARGEST_CORE if limits[1] < 0 else min(limits[1], _LARGEST_CORE)
        with tempfile.TemporaryDirectory(prefix="crossarm-run-") as scratch:
            recording = Recording(self, Path(scratch), programs if needs_core else ())
            resource.setrlimit(resource.RLIMIT_CORE, (largest if needs_core else 0, limits[1]))
            try:
                yield recording
            finally:
                resource.setrlimit(resource.RLIMIT_CORE, limits)
                for core in (*recording.new_cores(), *recording.new_emulator_cores()):
                    core.unlink(missing_ok=True)


class Recording:
    def __init__(
        self, recorder: Recorder, folder: Path, dumping: Sequence[tuple[Path, Path]]
    ) -> None:
        self.folder = folder
        self._arch, self._guest = recorder.target.arch, recorder.launcher.guest
        self._dumping = dumping
        self._known_cores: set[Path] = set()
        self._known_cores.update(self.new_cores(), self.new_emulator_cores())

    def new_cores(self, only: Path | None = None) -> list[Path]:
        """Oldest first."""
        cores = {
            core
            for program, cwd in self._dumping
            if only in (None, program)
            for core in cwd.glob(f"qemu_{glob.escape(program.name)}_*-*_*.core")
        }
        return sorted(cores - self._known_cores, key=os.path.getmtime)

    def new_emulator_cores(self) -> set[Path]:
        """When several threads crash at once, QEMU can fail to turn off its own core file."""
        named = (
            path
            for _, cwd in self._dumping
            for path in cwd.glob("core*")
            if re.fullmatch(r"core(\.\d+)?", path.name)
        )
        return {path for path in named if _is_core(path)} - self._known_cores

    def take(self, program: Path, folder: Path, number: int | None) -> CrashRecord | None:
        """The record in `folder` of the signal that ended `program`; else the last one there."""
        paths = sorted(folder.glob("*.record"), key=os.path.getmtime, reverse=True)
        records = [read_record(path, self._arch) for path in paths]
        if not number and is_static(program):  # the tracer also records what a handler survives
            records = []
        if number and is_static(program) and (cores := self.new_cores(program)):
            with suppress(InputError):  # it is cut short at the limit, or when the disk is full
                records.append(read_core(cores[0], program))
            cores[0].unlink()
        refusals = [read_refusal(path) for path in folder.glob("*.refused")]
        if refusals:  # a signal that came late points at another instruction
            records = [
                replace(each, refusal=refusals[0].refusal) if each.signal == SIGILL else each
                for each in records
            ]
        records += refusals
        record = next((r for r in records if not number or r.signal in (number, None)), None)
        if guest := self._guest:
            guest.check()
            record = record and record.with_paths(guest.here)
            if verdict := kernel.verdict(guest, program, folder, number):
                record = replace(record or CrashRecord(None, ""), verdict=verdict)
        notes = sorted(folder.glob("*.python"), key=os.path.getmtime)
        return with_notes(record, "".join(path.read_text(errors="replace") for path in notes))


def with_notes(record: CrashRecord | None, notes: str) -> CrashRecord | None:
    return replace(record or CrashRecord(None, ""), python=notes) if notes else record


def is_static(program: Path) -> bool:
    return is_elf(program) and read_elf(program).interpreter is None


def _is_core(path: Path) -> bool:
    return is_elf(path) and first_bytes(path, 18)[16:] == _CORE_TYPE


def _needs_asan(program: Path) -> bool:
    return is_elf(program) and any(n.startswith("libasan.") for n in read_elf(program).needed)
