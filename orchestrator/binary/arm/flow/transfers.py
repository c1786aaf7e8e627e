"""What A64's loads and stores do to a State."""

from orchestrator.binary.arm.a64 import signed
from orchestrator.binary.arm.flow.arithmetic import extended, read, write
from orchestrator.binary.arm.flow.state import (
    MASK32,
    MASK64,
    UNKNOWN,
    VECTORS,
    State,
    is_known,
    offset_by,
)


def transfer(state: State, word: int, pc: int) -> None:
    group = word >> 28 & 3
    if group == 3:
        _single(state, word)
    elif group == 2:
        _pair(state, word)
    elif word & 0x3B000000 == 0x18000000:
        _literal(state, word, pc)
    elif word >> 26 & 1:
        _structures(state, word)
    elif group == 0:
        _ordered(state, word)
    elif word >> 22 & 3:
        write(state, word & 31, UNKNOWN)
    else:
        _move(state, word, word & 31, state.registers[word >> 5 & 31], 0, loads=False)


def _move(state: State, word: int, number: int, address: int, size: int, *, loads: bool) -> None:
    """A size of 0 stands for a write whose place or extent is not worked out."""
    if not size:
        state.store(UNKNOWN, UNKNOWN)
    elif word >> 26 & 1:
        low = VECTORS + 2 * number
        if loads:
            state.registers[low] = state.load(address, min(size, 8))
            state.registers[low + 1] = state.load(offset_by(address, 8)) if size > 8 else 0
        else:
            state.store(address, state.registers[low], min(size, 8))
            if size > 8:
                state.store(offset_by(address, 8), state.registers[low + 1])
    elif loads:
        write(state, number, state.load(address, size))
    else:
        state.store(address, read(state, number), size)


def _sign_extend(state: State, number: int, size: int, mask: int) -> None:
    if is_known(value := read(state, number)):
        write(state, number, signed(value, 8 * size) & mask)


def _single(state: State, word: int) -> None:
    scale, kind, is_vector = word >> 30, word >> 22 & 3, word >> 26 & 1
    number, base = word & 31, word >> 5 & 31
    address = state.registers[base]
    if is_vector and kind & 2:
        scale = 4
    if word >> 24 & 1:
        address = offset_by(address, (word >> 10 & 0xFFF) << scale)
    elif not word >> 21 & 1:
        moved = offset_by(address, signed(word >> 12, 9))
        if word >> 10 & 1:
            state.registers[base] = moved
        if word >> 10 & 3 != 1:
            address = moved
    elif word >> 10 & 3 == 2:
        shift = scale if word >> 12 & 1 else 0
        index = extended(read(state, word >> 16 & 31), word >> 13 & 7, shift)
        address = UNKNOWN if index < 0 else offset_by(address, signed(index, 64))
    else:
        _atomic(state, word, address)
        return
    if is_vector:
        _move(state, word, number, address, 1 << scale, loads=bool(kind & 1))
    elif scale < 3 or kind < 2:
        _move(state, word, number, address, 1 << scale, loads=bool(kind))
        if kind & 2:
            _sign_extend(state, number, 1 << scale, MASK32 if kind & 1 else MASK64)


def _atomic(state: State, word: int, address: int) -> None:
    size = 1 << (word >> 30)
    if word & 0x3FFFFC00 == 0x38BFC000:
        _acquire(state, word, address)
    else:
        state.store(address, UNKNOWN, size)
        write(state, word & 31, UNKNOWN)


def _acquire(state: State, word: int, address: int) -> None:
    # This is how the guard of a local static is read, and on some visit it is still zero.
    write(state, word & 31, state.load(address, 1 << (word >> 30), trusted=True))


def _pair(state: State, word: int) -> None:
    kind, base, loads = word >> 30, word >> 5 & 31, bool(word >> 22 & 1)
    is_vector = word >> 26 & 1
    size = min(4 << (kind if is_vector else kind >> 1), 16)
    address = state.registers[base]
    moved = offset_by(address, signed(word >> 15, 7) * size)
    if word >> 23 & 3 != 1:
        address = moved
    for number, at in ((word & 31, address), (word >> 10 & 31, offset_by(address, size))):
        _move(state, word, number, at, size, loads=loads)
        if loads and kind == 1 and not is_vector:
            _sign_extend(state, number, size, MASK64)
    if word >> 23 & 1:
        state.registers[base] = moved


def _literal(state: State, word: int, pc: int) -> None:
    kind, address = word >> 30, offset_by(pc, 4 * signed(word >> 5, 19))
    if kind == 2 and not word >> 26 & 1:
        _move(state, word, word & 31, address, 4, loads=True)
        _sign_extend(state, word & 31, 4, MASK64)
    elif kind < 3:
        _move(state, word, word & 31, address, 4 << kind, loads=True)


def _ordered(state: State, word: int) -> None:
    address, size = state.registers[word >> 5 & 31], 1 << (word >> 30)
    loads, status = word >> 22 & 1, word >> 16 & 31
    is_plain, is_multiple = word >> 23 & 1, word >> 21 & 1
    if is_multiple:
        state.store(address, UNKNOWN, size)
        for number in (status, word & 31, word >> 10 & 31):
            write(state, number, UNKNOWN)
    elif loads and is_plain:
        _acquire(state, word, address)
    else:
        _move(state, word, word & 31, address, size, loads=bool(loads))
        if not loads and not is_plain:
            write(state, status, 0)


def _structures(state: State, word: int) -> None:
    """ld1 to ld4 and st1 to st4."""
    base, opcode = word >> 5 & 31, word >> 12 & 15
    if word >> 24 & 1:
        count = (opcode & 2 | word >> 21 & 1) + 1
        size = 8 * count
    else:
        count = {0: 4, 2: 4, 4: 3, 6: 3, 7: 1}.get(opcode, 2)
        size = count * (16 if word >> 30 & 1 else 8)
    if word >> 22 & 1:
        for number in range(word & 31, (word & 31) + count):
            low = VECTORS + 2 * (number % 32)
            state.registers[low : low + 2] = UNKNOWN, UNKNOWN
    else:
        for position in range(0, size, 8):
            state.store(offset_by(state.registers[base], position), UNKNOWN)
    if word >> 23 & 1:
        state.registers[base] = UNKNOWN
