"""From a snapshot to the calls that led to the crash, each with its module and function."""

import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from orchestrator.binary.cxx.mangling import demangle, is_runtime_name
from orchestrator.binary.elf.reader import ElfFile, is_elf, read_elf
from orchestrator.binary.elf.records import STT_FUNC, STT_GNU_IFUNC
from orchestrator.contract.target import Arch
from orchestrator.host.errors import InputError
from orchestrator.run.crash.call_frames import FrameRule, rule_at
from orchestrator.run.crash.snapshot import Registers, Snapshot

_MAX_FRAMES = 48
_ADDRESS_MASK = (1 << 48) - 1  # above it, a return address may carry a signature
RUNTIME_FILE = re.compile(
    r"(ld|ld-linux[\w-]*|lib(c|m|dl|rt|pthread|stdc\+\+|c\+\+(abi)?|gcc_s|atomic|c_malloc_debug"
    r"|[atl]san|ubsan|jemalloc|mimalloc|crossarm-crash))(-[\d.]+)?\.so"
    r"|python3[\d.]*$|(libpython3|libffi|_ctypes)\.|_cffi_backend\."
)
# In a static program only names tell the C library's functions from the user's.
_LIBC_FUNCTION = re.compile(
    r"(_[_a-z]\w*|_IO_\w+|_Unwind_\w+|abort|raise|gsignal|c?free|[mc]alloc(_printerr|_consolidate)?"
    r"|realloc|munmap_chunk|unlink_chunk|pthread_\w+|mem(cpy|move|set|cmp|chr)|strn?(len|cpy|cmp)"
    r"|v?(f|s|sn)?printf|f?puts)(\.[\w.]+)?"
)


@dataclass(frozen=True)
class _Machine:
    sp: int
    fp: int
    return_address: int
    """The DWARF numbers of these three."""
    signal_frame: tuple[int, int, int, int]
    """Where the kernel saved pc, sp, fp and lr, from the stack pointer of a handler's caller."""


_MACHINES = {
    Arch.AARCH64: _Machine(31, 29, 30, (568, 560, 544, 552)),
    Arch.X86_64: _Machine(7, 6, 16, (168, 160, 120, 0)),
}


@dataclass(frozen=True)
class Frame:
    module: Path | None
    address: int
    """As the module's own symbols count; without a module, as the process does."""
    symbol: str | None = None
    is_static: bool = False

    @property
    def function(self) -> str | None:
        return self.symbol and demangle(self.symbol)

    @property
    def is_runtime(self) -> bool:
        """Whether this is a language's runtime, which reports more faults than it has."""
        if self.module is None or RUNTIME_FILE.match(self.module.name):
            return True
        name = self.symbol or ""
        return is_runtime_name(name) or bool(self.is_static and _LIBC_FUNCTION.fullmatch(name))

    def __str__(self) -> str:
        if self.module is None:
            return f"{self.address:#x}, which is in no file"
        place = f"{self.module.name}+{self.address:#x}"
        return f"{self.function} ({place})" if self.function else place


def backtrace(snapshot: Snapshot) -> tuple[Frame, ...]:
    """Innermost first. Where the program's own handler raised the signal again, from the fault."""
    machine, files = _MACHINES[snapshot.arch], _Files(snapshot)
    frames: list[Frame] = []
    registers: Registers | None = snapshot.registers
    while registers and len(frames) < _MAX_FRAMES:
        # A return address can lie past the end of a function that never returns.
        elf, address = files.locate(registers.pc - bool(frames))
        rule = rule_at(elf, address) if elf else None
        is_signal = frames and _is_signal_return(snapshot, registers, rule)
        if is_signal and (interrupted := _interrupted(snapshot, machine, registers)):
            frames, registers = [], interrupted
            continue
        if frames and elf is None:
            break
        frames.append(_frame(elf, address, address + bool(frames)))
        if frames[-1].symbol == "main":
            break
        if len(frames) == 1 and elf is None:
            rule = _at_entry(machine, snapshot.arch)
        caller = _caller(snapshot, machine, registers, rule)
        moved_up = caller and (caller.sp > registers.sp or len(frames) == 1)
        registers = caller if moved_up else None
    return tuple(frames)


class _Files:
    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._read: dict[Path, ElfFile] = {}

    def locate(self, address: int) -> tuple[ElfFile | None, int]:
        """The file that holds an address, and the address as that file knows it."""
        file = self._snapshot.file_at(address)
        if file is None or not is_elf(file.path):
            return None, address
        with suppress(InputError):
            if file.path not in self._read:
                self._read[file.path] = read_elf(file.path)
            elf, offset = self._read[file.path], address - file.start + file.offset
            _ = elf.sections, elf.symbols, elf.dynamic_symbols  # damage shows here, not later
            for segment in elf.loaded_segments:
                if 0 <= offset - segment.offset < segment.file_size:
                    return elf, offset - segment.offset + segment.address
        return None, address


def _frame(elf: ElfFile | None, inside: int, shown: int) -> Frame:
    if elf is None:
        return Frame(None, shown)
    names = [
        symbol.name.partition("@")[0]
        for symbol in elf.symbols or elf.dynamic_symbols
        if 0 <= inside - symbol.value < symbol.size and symbol.type in (STT_FUNC, STT_GNU_IFUNC)
    ]
    # Of a function's aliases, the public one is the shortest.
    return Frame(Path(elf.name), shown, min(names, key=len, default=None), not elf.needed)


def _at_entry(machine: _Machine, arch: Arch) -> FrameRule:
    """After a call through a bad pointer, no prologue has run."""
    if arch is Arch.AARCH64:
        return FrameRule(machine.sp, 0, {})
    return FrameRule(machine.sp, 8, {machine.return_address: -8})


def _caller(
    snapshot: Snapshot, machine: _Machine, now: Registers, rule: FrameRule | None
) -> Registers | None:
    bases = {machine.sp: now.sp, machine.fp: now.fp}
    if rule is None or rule.base_register not in bases:
        rule = FrameRule(machine.fp, 16, {machine.fp: -16, machine.return_address: -8})
    sp = bases[rule.base_register or 0] + rule.base_offset

    def restored(register: int, unchanged: int) -> int | None:
        if register not in rule.saved:
            return unchanged
        return None if (place := rule.saved[register]) is None else snapshot.word(sp + place)

    pc = (restored(machine.return_address, now.lr) or 0) & _ADDRESS_MASK
    return Registers(pc, sp, restored(machine.fp, now.fp) or 0, 0) if pc else None


def _is_signal_return(snapshot: Snapshot, now: Registers, rule: FrameRule | None) -> bool:
    if snapshot.arch is not Arch.AARCH64:
        return rule is not None and rule.is_signal_frame
    # The trampoline is in no file, and the frame under it begins with the signal's number.
    number = int.from_bytes(snapshot.read(now.sp, 4), "little")
    return snapshot.file_at(now.pc) is None and 0 < number < 32


def _interrupted(snapshot: Snapshot, machine: _Machine, now: Registers) -> Registers | None:
    pc, sp, fp, lr = (snapshot.word(now.sp + offset) for offset in machine.signal_frame)
    if pc is None or sp is None or sp <= now.sp:
        return None
    return Registers(pc, sp, fp or 0, lr or 0)
