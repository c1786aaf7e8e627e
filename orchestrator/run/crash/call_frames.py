"""A file's unwind tables (.eh_frame): where, at one address, the caller's registers are kept.

Only the entry that is asked for is decoded. pyelftools would parse a library's hundred thousand.
"""

import struct
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from orchestrator.binary.elf.reader import ElfFile
from orchestrator.binary.elf.tables import sleb128, uleb128

_POINTER_FORMATS = {0: "Q", 2: "H", 3: "I", 4: "Q", 10: "h", 11: "i", 12: "q"}
_RELATIVE_TO_ITSELF = 0x10
_ADVANCES = {0x02: "B", 0x03: "H", 0x04: "I"}
_NO_EFFECT = (0x00, 0x2D)  # padding, and the mark of a signed return address


@dataclass(frozen=True)
class FrameRule:
    base_register: int | None
    """With `base_offset`, the caller's stack pointer. None when an expression computes it."""
    base_offset: int
    saved: Mapping[int, int | None]
    """By DWARF number, a register's offset from that pointer; None when it is lost."""
    is_signal_frame: bool = False


@dataclass(frozen=True)
class _Common:
    code_factor: int
    data_factor: int
    pointer_encoding: int
    augmentation: bytes
    program: bytes


class _Cursor:
    def __init__(self, data: bytes, position: int = 0) -> None:
        self.data = data
        self.position = position

    def fixed(self, layout: str) -> int:
        value: int = struct.unpack_from(f"<{layout}", self.data, self.position)[0]
        self.position += struct.calcsize(f"<{layout}")
        return value

    def number(self, *, signed: bool = False) -> int:
        read = sleb128 if signed else uleb128
        value, self.position = read(self.data, self.position)
        return value

    def skip_block(self) -> None:
        size = self.number()
        self.position += size


def rule_at(elf: ElfFile, address: int) -> FrameRule | None:
    """None where the tables say nothing, or nothing that can be understood."""
    if (section := elf.section(".eh_frame")) is None:
        return None
    try:
        return _search(bytes(elf.section_data(section)), section.address, address)
    except (struct.error, LookupError, ValueError):
        return None


def _search(table: bytes, table_address: int, address: int) -> FrameRule | None:
    commons: dict[int, _Common] = {}
    for start, end, common_at in _entries(table):
        if common_at not in commons:
            commons[common_at] = _read_common(table, common_at)
        common, cursor = commons[common_at], _Cursor(table, start)
        layout = _POINTER_FORMATS[common.pointer_encoding & 0xF]
        first, size = cursor.fixed(layout), cursor.fixed(layout)
        if common.pointer_encoding & 0x70 == _RELATIVE_TO_ITSELF:
            first += table_address + start
        if first <= address < first + size:
            if common.augmentation.startswith(b"z"):
                cursor.skip_block()
            start_rule = FrameRule(None, 0, {}, b"S" in common.augmentation)
            initial = _run(common.program, common, start_rule, 0)
            return _run(table[cursor.position : end], common, initial, address - first)
    return None


def _entries(table: bytes) -> Iterator[tuple[int, int, int]]:
    """Each function's entry: where its body starts and ends, and where its common part is."""
    position = 0
    while position + 8 <= len(table):
        size, back = struct.unpack_from("<II", table, position)
        if size and back:
            yield position + 8, position + 4 + size, position + 4 - back
        position += 4 + size


def _read_common(table: bytes, position: int) -> _Common:
    end = position + 4 + _Cursor(table, position).fixed("I")
    augmentation = table[position + 9 : table.index(b"\0", position + 9)]
    cursor = _Cursor(table, position + 10 + len(augmentation))
    code_factor, data_factor, encoding = cursor.number(), cursor.number(signed=True), 0
    cursor.number()  # the return address's register, which the architecture fixes
    if augmentation.startswith(b"z"):
        fields = _Cursor(table, cursor.position)
        cursor.skip_block()
        fields.number()
        for letter in augmentation.decode():
            if letter == "R":
                encoding = fields.fixed("B")
            elif letter == "L":
                fields.fixed("B")
            elif letter == "P":
                fields.fixed(_POINTER_FORMATS[fields.fixed("B") & 0xF])
    return _Common(code_factor, data_factor, encoding, augmentation, table[cursor.position : end])


def _run(program: bytes, common: _Common, initial: FrameRule, distance: int) -> FrameRule:
    """The rule after the instructions that apply `distance` bytes into the function."""
    cursor, rule, remembered = _Cursor(program), initial, []
    while cursor.position < len(program) and distance >= 0:
        code = cursor.fixed("B")
        if code >> 6 == 1:
            distance -= (code & 0x3F) * common.code_factor
        elif code in _ADVANCES:
            distance -= cursor.fixed(_ADVANCES[code]) * common.code_factor
        elif code == 0x0A:
            remembered.append(rule)
        elif code == 0x0B:
            rule = remembered.pop()
        elif code == 0x2E:
            cursor.number()
        elif code in (0x0C, 0x0D, 0x0E, 0x0F, 0x12, 0x13):
            rule = _with_base(rule, code, cursor, common.data_factor)
        elif code not in _NO_EFFECT:
            rule = replace(rule, saved=_with_saved(rule, initial, code, cursor, common.data_factor))
    return rule


def _with_base(rule: FrameRule, code: int, cursor: _Cursor, factor: int) -> FrameRule:
    if code == 0x0F:
        cursor.skip_block()
        return replace(rule, base_register=None)
    if code in (0x0C, 0x0D, 0x12):
        rule = replace(rule, base_register=cursor.number())
    if code in (0x0C, 0x0E):
        return replace(rule, base_offset=cursor.number())
    return rule if code == 0x0D else replace(rule, base_offset=cursor.number(signed=True) * factor)


def _with_saved(
    rule: FrameRule, initial: FrameRule, code: int, cursor: _Cursor, factor: int
) -> dict[int, int | None]:
    register = code & 0x3F if code >> 6 else cursor.number()
    saved = {number: place for number, place in rule.saved.items() if number != register}
    if code >> 6 == 2 or code in (0x05, 0x11):
        saved[register] = cursor.number(signed=code == 0x11) * factor
    elif code >> 6 == 3 or code == 0x06:
        saved |= {number: place for number, place in initial.saved.items() if number == register}
    elif code != 0x08:
        saved[register] = None
        if code in (0x10, 0x16):
            cursor.skip_block()
        elif code in (0x09, 0x14, 0x15):
            cursor.number()
        elif code != 0x07:
            raise ValueError(code)
    return saved
