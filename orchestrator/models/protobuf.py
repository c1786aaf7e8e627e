"""Protobuf's wire format. The protobuf library would copy every weight; this steps over them."""

from collections.abc import Iterator

from orchestrator.models.facts import BrokenError, Budget

_VARINT, _DELIMITED = 0, 2
_FIXED_SIZES = {1: 8, 5: 4}


def fields(message: memoryview, budget: Budget) -> Iterator[tuple[int, int | memoryview]]:
    """Each field's number, with a varint's value or the bytes of anything else."""
    at, end = 0, len(message)
    while at < end:
        budget.spend()
        key, at = varint(message, at)
        number, wire_type = key >> 3, key & 7
        if number and wire_type == _VARINT:
            value, at = varint(message, at)
            yield number, value
            continue
        if number and wire_type == _DELIMITED:
            size, at = varint(message, at)
        elif not number or not (size := _FIXED_SIZES.get(wire_type, 0)):
            raise BrokenError("it holds bytes that are no protobuf field")
        if at + size > end:
            raise BrokenError(f"a field ends {at + size - end:,} bytes past the end")
        yield number, message[at : at + size]
        at += size


def varint(data: memoryview | bytes, at: int) -> tuple[int, int]:
    """Its value, and where it ends."""
    value = shift = 0
    while at < len(data) and shift < 70:
        byte = data[at]
        value |= (byte & 0x7F) << shift
        at += 1
        if byte < 0x80:
            return value, at
        shift += 7
    raise BrokenError("a number has no end")
