"""Which objects the initialisers of Thumb code register a destructor for.

Only the instructions that form an address are decoded. A registration is known by its arguments:
an object, a function, and the module's handle.
"""

from orchestrator.binary.arm.call_trace import Value
from orchestrator.binary.elf import records
from orchestrator.binary.elf.reader import ElfFile
from orchestrator.binary.elf.relocations import dynamic_relocations

_R_GLOB_DAT = 21
_MAX_INSTRUCTIONS, _MAX_CALL_DEPTH = 2000, 1
_ZERO = 0
_STACK = 16
"""The stack's words are kept as further registers, from this number."""


def registered_objects(elf: ElfFile) -> set[Value] | None:
    """Their addresses or names. None if no registration is found, or one names no object."""
    reader = _Reader(elf)
    size = elf.dynamic_value(records.DT_INIT_ARRAYSZ)
    table = elf.read(elf.dynamic_value(records.DT_INIT_ARRAY), size)
    for at in range(0, len(table), 4):
        if (start := int.from_bytes(table[at : at + 4], "little")) & 1:
            reader.follow(start - 1, 0)
    return reader.objects if reader.objects and _ZERO not in reader.objects else None


class _Reader:
    def __init__(self, elf: ElfFile) -> None:
        self.objects: set[Value] = set()
        self._elf = elf
        self._seen: set[int] = set()
        table, symbols = elf.fact(dynamic_relocations), elf.dynamic_symbols
        columns = (table.offsets.tolist(), table.types.tolist(), table.symbols.tolist())
        self._slots = {
            offset: symbols[index].name
            for offset, kind, index in zip(*columns, strict=True)
            if kind == _R_GLOB_DAT and index < len(symbols)
        }
        self._functions = {s.name for s in symbols if s.type == records.STT_FUNC}

    def follow(self, pc: int, depth: int) -> None:
        registers: dict[int, Value] = {}
        for _ in range(_MAX_INSTRUCTIONS):
            first, second = self._number(pc, 2), self._number(pc + 2, 2)
            if pc in self._seen or not first or first >> 8 == 0xBD or first == 0x4770:
                return  # pop {..., pc}, bx lr
            self._seen.add(pc)
            if first >> 11 == 0b11110 and second & 0x8000 and second & 0x5000:  # b.w, bl, blx
                self._note(registers)
                if second & 0x1000 and depth < _MAX_CALL_DEPTH:
                    self.follow(pc + 4 + _branch_offset(first, second), depth + 1)
                if not second & 0x4000:
                    return
                registers = {r: value for r, value in registers.items() if r > 3}
            elif first == 0xE8BD and second & 0x8000:  # pop.w {..., pc}
                return
            else:
                self._step(first, second, pc, registers)
            pc += 4 if first >> 11 >= 0b11101 else 2

    def _note(self, registers: dict[int, Value]) -> None:
        function = registers.get(1)
        is_code = isinstance(function, int) and any(
            s.flags & records.PF_X and 0 <= function - s.address < s.memory_size
            for s in self._elf.loaded_segments
        )
        handle = registers.get(2)
        is_handle = isinstance(handle, int) and any(
            s.flags & records.PF_W and 0 <= handle - s.address < s.memory_size
            for s in self._elf.loaded_segments
        )
        if is_handle and (is_code or function in self._functions):
            self.objects.add(registers.get(0, _ZERO))

    def _step(self, first: int, second: int, pc: int, registers: dict[int, Value]) -> None:
        value: Value | None
        pool, high = pc + 4 & ~3, first & 7 | first >> 4 & 8
        if first >> 11 == 0b01001:  # ldr rT, [pc, #offset]
            target, value = first >> 8 & 7, self._number(pool + 4 * (first & 0xFF), 4)
        elif first == 0xF8DF:
            target, value = second >> 12, self._number(pool + (second & 0xFFF), 4)
        elif first & 0xFF78 == 0x4478:  # add rT, pc
            target, value = high, _sum(registers.get(high), pc + 4)
        elif first >> 8 == 0x46:  # mov
            target, value = high, registers.get(first >> 3 & 15)
        elif first >> 9 == 0b0101100:  # ldr rT, [rN, rM]
            target, value = first & 7, self._slot(registers, first >> 3 & 7, first >> 6 & 7)
        elif first & 0xFFF0 == 0xF850 and not second & 0xFF0:
            target, value = second >> 12, self._slot(registers, first & 15, second & 15)
        elif first >> 11 == 0b10010:  # str rT, [sp, #offset]
            target, value = _STACK + (first & 0xFF), registers.get(first >> 8 & 7)
        elif first >> 11 == 0b10011:  # ldr rT, [sp, #offset]
            target, value = first >> 8 & 7, registers.get(_STACK + (first & 0xFF))
        elif first >> 11 == 0b00100:  # movs
            target, value = first >> 8 & 7, None
        else:
            return
        if value is None:
            registers.pop(target, None)
        else:
            registers[target] = value

    def _slot(self, registers: dict[int, Value], base: int, index: int) -> Value | None:
        address = _sum(registers.get(base), registers.get(index))
        return None if address is None else self._slots.get(address) or self._number(address, 4)

    def _number(self, address: int, size: int) -> int:
        return int.from_bytes(self._elf.read(address, size), "little")


def _sum(first: Value | None, second: Value | None) -> int | None:
    if isinstance(first, int) and isinstance(second, int):
        return first + second & 0xFFFFFFFF
    return None


def _branch_offset(first: int, second: int) -> int:
    sign = first >> 10 & 1
    upper = (second >> 13 & 1 == sign) << 23 | (second >> 11 & 1 == sign) << 22
    return (upper | (first & 0x3FF) << 12 | (second & 0x7FF) << 1) - (sign << 24)
