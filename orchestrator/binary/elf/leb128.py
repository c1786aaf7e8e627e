"""LEB128 numbers, which DWARF, unwind tables and build attributes are written in.

Each function returns the number and the position after it, and raises IndexError at the data's end.
"""

_MOST_BITS = 128


def unsigned(data: bytes, position: int) -> tuple[int, int]:
    value = shift = 0
    while (byte := data[position]) > 127 and shift < _MOST_BITS:
        value, shift, position = value | (byte & 127) << shift, shift + 7, position + 1
    return value | byte << shift, position + 1


def signed(data: bytes, position: int) -> tuple[int, int]:
    value, end = unsigned(data, position)
    return value - (1 << 7 * (end - position)) if data[end - 1] & 0x40 else value, end
