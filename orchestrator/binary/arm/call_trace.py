"""Which globals a stretch of aarch64 code refers to, and what it passes to imported functions.

Each instruction is visited once, and a register is forgotten at any instruction not decoded here.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from orchestrator.binary.arm import a64
from orchestrator.binary.elf import records
from orchestrator.binary.elf.reader import ElfFile
from orchestrator.binary.elf.relocations import dynamic_relocations

_R_RELATIVE = 1027
_MAX_CALL_DEPTH = 2
_LAST_SCRATCH_REGISTER, _FRAME_POINTER, _STACK_POINTER = 18, 29, 31

Value = int | str
"""An address in the file, or the name of a symbol whose address came from the GOT."""
Registers = dict[int | tuple[int, int], Value]
"""By register number, or by base register and offset for a slot on the stack."""


@dataclass(frozen=True)
class Call:
    function: str
    arguments: tuple[Value | None, Value | None]


@dataclass(frozen=True)
class Trace:
    mentioned: set[Value] = field(default_factory=set)
    calls: list[Call] = field(default_factory=list)


class Tracer:
    def __init__(self, elf: ElfFile) -> None:
        self._elf = elf

    def initialisers(self) -> list[int]:
        return self._pointers(records.DT_INIT_ARRAY, records.DT_INIT_ARRAYSZ)

    def finalisers(self) -> list[int]:
        return self._pointers(records.DT_FINI_ARRAY, records.DT_FINI_ARRAYSZ)

    def calls_to(self, names: Iterable[str], with_jumps: bool = False) -> Iterator[tuple[int, str]]:
        """The address after each direct call of one of these imports, or tail call too."""
        wanted = set(names)
        for start, words in a64.executable_segments(self._elf):
            sites = np.flatnonzero((words >> 26 | with_jumps << 5) == 0b100101)
            targets = sites + ((words[sites] << 6).view("<i4") >> 6)
            for target in np.unique(targets).tolist():
                if (name := self._import_at(start + 4 * target)) in wanted:
                    for site in sites[targets == target].tolist():
                        yield start + 4 * site + 4, name

    def trace(self, starts: Iterable[int], budget: int, x0: Value | None = None) -> Trace:
        trace, seen = Trace(), set[int]()
        pending = [(start, Registers({0: x0} if x0 else {}), 0) for start in starts]
        while pending and len(seen) < budget:
            pc, registers, depth = pending.pop()
            while pc not in seen and (word := self._word(pc)):
                seen.add(pc)
                if (is_call := a64.is_call(word)) or a64.is_jump(word):
                    target = a64.target_of(word, pc)
                    if name := self._import_at(target):
                        trace.calls.append(Call(name, (registers.get(0), registers.get(1))))
                    elif depth + is_call <= _MAX_CALL_DEPTH:
                        passed = _arguments(registers) if is_call else registers
                        pending.append((target, passed, depth + is_call))
                    if not is_call:
                        break
                    registers = _after_call(registers)
                elif a64.is_indirect(word):
                    result = self._jump(word, registers, trace)
                    if word >> 21 & 3 != 1:
                        break
                    registers = _after_call(registers)
                    if result:
                        registers[0] = result
                elif a64.is_conditional(word):
                    pending.append((a64.target_of(word, pc), dict(registers), depth))
                elif (value := self._step(word, pc, registers)) is not None:
                    trace.mentioned.add(value)
                pc += 4
        return trace

    def _jump(self, word: int, registers: Registers, trace: Trace) -> Value | None:
        """For a subclass to note a jump through a register, and name its result."""
        return None

    def _step(self, word: int, pc: int, registers: Registers) -> Value | None:
        """Apply one instruction, and return the address that it computes, if any."""
        target, source = word & 31, word >> 5 & 31
        base, offset, value = registers.get(source), word >> 10 & 0xFFF, None
        is_on_stack = source in (_FRAME_POINTER, _STACK_POINTER)
        if word & 0x9F000000 == 0x90000000:  # adrp
            registers[target] = a64.page_of(word, pc)
            return None
        if word & 0xFFE0FFE0 == 0xAA0003E0:  # mov
            value = registers.get(word >> 16 & 31)
        elif word & 0xFFC00000 == 0x91000000 and isinstance(base, int):  # add
            value = base + offset
        elif word & 0xFFC00000 == 0xF9400000 and is_on_stack:  # ldr
            value = registers.get((source, offset))
        elif word & 0xFFC00000 == 0xF9400000 and isinstance(base, int):
            value = self._slots.get(base + 8 * offset)
        elif word & 0xFFC00000 == 0xF9000000 and is_on_stack:  # str
            registers[source, offset] = registers.get(target, "")
            return None
        elif word & 0x0A400000 == 0x08000000 or word & 0x0C000000 == 0x0C000000:
            return None  # other stores, and what writes a vector register
        elif word & 0x3A400000 == 0x28400000:  # ldp
            registers.pop(word >> 10 & 31, None)
        registers.pop(target, None)
        if value and target != _STACK_POINTER:
            registers[target] = value
        return value

    def _word(self, address: int) -> int:
        return int.from_bytes(self._elf.read(address, 4), "little")

    def _import_at(self, address: int) -> str:
        """The symbol that a PLT stub jumps to, or nothing."""
        address += 4 * (self._word(address) == a64.BTI_C)
        adrp, load = self._word(address), self._word(address + 4)
        if adrp & 0x9F00001F != 0x90000010 or load & 0xFFC003FF != 0xF9400211:
            return ""
        name = self._slots.get(a64.page_of(adrp, address) + 8 * (load >> 10 & 0xFFF))
        return name if isinstance(name, str) else ""

    @cached_property
    def _slots(self) -> dict[int, Value]:
        table, symbols = self._elf.fact(dynamic_relocations), self._elf.dynamic_symbols
        columns = (table.offsets, table.types, table.symbols, table.addends)
        return {
            offset: addend if kind == _R_RELATIVE else symbols[index].name
            for offset, kind, index, addend in zip(*(c.tolist() for c in columns), strict=True)
            if index < len(symbols)
        }

    def _pointers(self, address_tag: int, size_tag: int) -> list[int]:
        start = self._elf.dynamic_value(address_tag)
        stored = self._elf.read(start, self._elf.dynamic_value(size_tag))
        defined = {s.name: s.value for s in self._elf.exports}
        found = (
            self._slots.get(start + at) or int.from_bytes(stored[at : at + 8], "little")
            for at in range(0, len(stored), 8)
        )
        return [defined.get(p, 0) if isinstance(p, str) else p for p in found]


def _arguments(registers: Registers) -> Registers:
    return {key: value for key, value in registers.items() if key in range(8)}


def _after_call(registers: Registers) -> Registers:
    return {k: v for k, v in registers.items() if k not in range(_LAST_SCRATCH_REGISTER + 1)}
