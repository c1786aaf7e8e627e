"""A thread at the moment of its crash, read from a crash record or from QEMU's core file."""

import os
import re
import struct
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from signal import SIGILL
from typing import Self

from orchestrator.binary.elf.reader import read_elf
from orchestrator.contract.target import Arch
from orchestrator.run.crash.symptoms import Diagnosis

# These follow templates/runner/record.h.
_FAULT, _MEMORY, _MAPS, _TEXT = 1, 2, 3, 4
_CHUNK_HEADER = struct.Struct("<3Q")
_FAULT_LAYOUT = struct.Struct("<2q5Q")

_MAPPED_FILE = re.compile(
    r"^([0-9a-f]+)-([0-9a-f]+) \S+ ([0-9a-f]+) \S+ \d+ +(/.*?)(?: \(deleted\))?$", re.MULTILINE
)
_NT_PRSTATUS, _NT_AUXV, _AT_ENTRY = 1, 6, 9
_STATUS_SIGNAL, _STATUS_REGISTERS = 12, 112


@dataclass(frozen=True)
class Registers:
    """All that unwinding needs. x86 has no link register."""

    pc: int
    sp: int
    fp: int
    lr: int


@dataclass(frozen=True)
class MappedFile:
    start: int
    end: int
    offset: int
    path: Path


@dataclass(frozen=True)
class Snapshot:
    arch: Arch
    signal: int
    fault_address: int | None
    registers: Registers
    files: tuple[MappedFile, ...]
    memory: tuple[tuple[int, memoryview], ...] = field(repr=False)
    is_whole: bool = False
    """Whether all writable memory was saved, and not only the top of the stack."""

    def read(self, address: int, size: int) -> bytes:
        """Fewer bytes, or none, where they were not saved."""
        for start, data in self.memory:
            if 0 <= address - start < len(data):
                return bytes(data[address - start : address - start + size])
        return b""

    def word(self, address: int) -> int | None:
        data = self.read(address, 8)
        return int.from_bytes(data, "little") if len(data) == 8 else None

    def file_at(self, address: int) -> MappedFile | None:
        return next((file for file in self.files if file.start <= address < file.end), None)


@dataclass(frozen=True)
class RefusedInstruction:
    """An Arm instruction for which templates/runner/qemu/refusal.h raised SIGILL."""

    feature: str
    code: bytes
    instruction_set: str
    """a64, a32 or t32."""


@dataclass(frozen=True)
class CrashRecord:
    snapshot: Snapshot | None
    text: str
    """The last words of glibc or of a sanitizer."""
    refusal: RefusedInstruction | None = None
    python: str = ""
    """The notes of Python's processes, the newest last."""
    verdict: Diagnosis | None = None
    """Where the virtual board's kernel is known to have ended the program."""

    def with_paths(self, moved: Callable[[Path], Path]) -> Self:
        if self.snapshot is None:
            return self
        files = tuple(replace(each, path=moved(each.path)) for each in self.snapshot.files)
        return replace(self, snapshot=replace(self.snapshot, files=files))

    @property
    def signal(self) -> int | None:
        return self.snapshot.signal if self.snapshot else SIGILL if self.refusal else None


def read_refusal(path: Path) -> CrashRecord:
    if len(words := path.read_text().split()) != 3:
        return CrashRecord(None, "")
    return CrashRecord(
        None, "", RefusedInstruction(words[0], bytes.fromhex(words[1])[::-1], words[2])
    )


def read_record(path: Path, arch: Arch) -> CrashRecord:
    """A process can be killed while it writes, so whatever is whole is used."""
    chunks = list(_chunks(memoryview(path.read_bytes())))

    def joined(wanted: int) -> bytes:
        return b"".join(data for tag, _, data in chunks if tag == wanted)

    text, fault = joined(_TEXT).decode(errors="replace"), joined(_FAULT)
    if len(fault) < _FAULT_LAYOUT.size:
        return CrashRecord(None, text)
    number, code, address, *registers = _FAULT_LAYOUT.unpack_from(fault)
    files = tuple(
        MappedFile(int(start, 16), int(end, 16), int(offset, 16), Path(name))
        for start, end, offset, name in _MAPPED_FILE.findall(os.fsdecode(joined(_MAPS)))
    )
    memory = tuple((start, data) for tag, start, data in chunks if tag == _MEMORY)
    # Only a signal that the CPU raised has an address; 128 marks one that the kernel sent.
    faulted_at = address if 0 < code < 128 else None
    return CrashRecord(
        Snapshot(arch, number, faulted_at, Registers(*registers), files, memory), text
    )


def read_core(path: Path, program: Path) -> CrashRecord:
    """QEMU lists no files in a core, so `program` must be the only one: a static 64-bit one."""
    core, elf = read_elf(path), read_elf(program)
    threads = (note.data for note in core.notes if note.type == _NT_PRSTATUS)
    status = next((data for data in threads if any(data[_STATUS_SIGNAL:][:2])), b"")
    saved = status[_STATUS_REGISTERS:]
    if core.arch is Arch.AARCH64 and len(saved) >= 33 * 8:
        fp, lr, sp, pc = struct.unpack_from("<4Q", saved, 29 * 8)
    elif core.arch is Arch.X86_64 and len(saved) >= 20 * 8:
        (fp, pc, sp), lr = struct.unpack_from("<32xQ88xQ16xQ", saved), 0
    else:
        return CrashRecord(None, "")
    vector = b"".join(note.data for note in core.notes if note.type == _NT_AUXV)
    auxiliary = dict(struct.iter_unpack("<2Q", vector))
    bias = auxiliary.get(_AT_ENTRY, elf.entry) - elf.entry
    files = tuple(
        MappedFile(bias + s.address, bias + s.address + s.file_size, s.offset, program)
        for s in elf.loaded_segments
    )
    memory = tuple(
        (s.address, core.data[s.offset : s.offset + s.file_size]) for s in core.loaded_segments
    )
    # A core leaves out the code, which is in the program.
    memory += tuple((bias + s.address, elf.segment_data(s)) for s in elf.loaded_segments)
    number = struct.unpack_from("<h", status, _STATUS_SIGNAL)[0]
    is_whole = all(s.offset + s.file_size <= len(core.data) for s in core.loaded_segments)
    registers = Registers(pc, sp, fp, lr)
    return CrashRecord(Snapshot(core.arch, number, None, registers, files, memory, is_whole), "")


def _chunks(data: memoryview) -> Iterator[tuple[int, int, memoryview]]:
    while len(data) >= _CHUNK_HEADER.size:
        tag, address, size = _CHUNK_HEADER.unpack_from(data)
        if not size:
            return
        yield tag, address, data[_CHUNK_HEADER.size :][:size]
        data = data[_CHUNK_HEADER.size + size :]
