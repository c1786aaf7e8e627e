"""Registers and memory, in which any value may be unknown.

A value is a number of 64 bits, UNKNOWN, or a handle: an unknown result that is taken to be a
pointer, so that what is stored through it can be read back. Handles lie above 64 bits.
"""

from typing import Protocol

UNKNOWN = -1
MASK32, MASK64 = (1 << 32) - 1, (1 << 64) - 1

SP = 31
VECTORS = 32
"""Vector register n is two values, the low half at VECTORS + 2n."""
REGISTER_COUNT = VECTORS + 64

HEAP = 0x7C00 << 32
THREAD_POINTER = 0x7D00 << 32
STACK_BOTTOM, STACK_TOP = 0x7E00 << 32, 0x7F00 << 32

Cell = int | tuple[int, int]
"""Eight aligned bytes: one value, or some bits and the mask of those that are known."""


class Backing(Protocol):
    """Memory as the loader leaves it. It keeps this module apart from files and symbols."""

    @property
    def may_test_features(self) -> bool: ...
    def initial(self, address: int, trusted: bool) -> int: ...
    def is_vtable(self, value: int) -> bool: ...


def is_known(value: int) -> bool:
    return 0 <= value <= MASK64


def offset_by(value: int, amount: int) -> int:
    if value > MASK64:
        return value + amount if abs(amount) <= MASK32 else UNKNOWN
    return UNKNOWN if value < 0 else value + amount & MASK64


class State:
    __slots__ = (
        "backing",
        "catches_sigill",
        "cells",
        "comparison",
        "flags",
        "is_complete",
        "registers",
        "stack",
    )

    def __init__(self, backing: Backing) -> None:
        self.backing = backing
        self.registers = [UNKNOWN] * REGISTER_COUNT
        self.registers[SP] = STACK_TOP
        self.flags = UNKNOWN
        self.comparison = 0
        """The instruction that last set the flags."""
        self.cells: dict[int, Cell] = {}
        self.stack: dict[int, Cell] = {}
        self.is_complete = True
        """Every write so far was seen, so a variable that is not in `cells` is as in its file."""
        self.catches_sigill = False

    def copy(self) -> "State":
        twin = State(self.backing)
        twin.registers = self.registers.copy()
        twin.cells, twin.stack = self.cells.copy(), self.stack.copy()
        twin.flags, twin.comparison = self.flags, self.comparison
        twin.is_complete, twin.catches_sigill = self.is_complete, self.catches_sigill
        return twin

    def merge(self, other: "State") -> None:
        """Keep only what is true of both."""
        if self.registers != other.registers:
            pairs = zip(self.registers, other.registers, strict=True)
            self.registers = [mine if mine == theirs else UNKNOWN for mine, theirs in pairs]
        if self.flags != other.flags:
            self.flags = UNKNOWN
        for mine, theirs in ((self.cells, other.cells), (self.stack, other.stack)):
            if mine != theirs:
                for address in {address for address, _ in mine.items() ^ theirs.items()}:
                    mine[address] = _common(self._cell(address), other._cell(address))
        self.is_complete &= other.is_complete
        self.catches_sigill |= other.catches_sigill

    def load(self, address: int, size: int = 8, *, trusted: bool = False) -> int:
        """`trusted` reads a variable that no seen write has touched as it is in its file."""
        if address < 0:
            return UNKNOWN
        skew = address & 7
        if skew + size > 8:
            low = self.load(address, 8 - skew)
            high = self.load(address + 8 - skew, size + skew - 8)
            return UNKNOWN if low < 0 or high < 0 else low | high << 64 - 8 * skew
        cell = self._cell(address - skew, trusted)
        if size == 8:
            return cell if isinstance(cell, int) else UNKNOWN
        bits, known = _split(cell)
        wanted = (1 << 8 * size) - 1
        return bits >> 8 * skew & wanted if known >> 8 * skew & wanted == wanted else UNKNOWN

    def store(self, address: int, value: int, size: int = 8) -> None:
        if address < 0:
            # Nearly always an array; only where it could be a feature flag is the doubt worth it.
            self.is_complete &= not self.backing.may_test_features
            return
        skew = address & 7
        cells = self.stack if STACK_BOTTOM <= address <= STACK_TOP else self.cells
        if size == 8 and not skew:
            cells[address] = value
        elif skew + size > 8:
            self.store(address, value, 8 - skew)
            rest = value >> 64 - 8 * skew if is_known(value) else UNKNOWN
            self.store(address + 8 - skew, rest, size + skew - 8)
        else:
            bits, known = _split(self._cell(address - skew))
            field = (1 << 8 * size) - 1 << 8 * skew
            if is_known(value):
                bits, known = bits & ~field | value << 8 * skew & field, known | field
            else:
                known &= ~field
            cells[address - skew] = _joined(bits, known)

    def text(self, address: int, limit: int = 256) -> str | None:
        letters = bytearray()
        while (letter := self.load(offset_by(address, len(letters)), 1)) > 0:
            letters.append(letter)
            if len(letters) > limit:
                return None
        return None if letter else letters.decode(errors="replace")

    def forget(self, address: int, size: int) -> None:
        """Code that was not walked may have written here. An object keeps its class, though."""
        end = address + size
        while address < end:
            step = min(8 - (address & 7), end - address)
            if step < 8 or not self.backing.is_vtable(self.load(address)):
                self.store(address, UNKNOWN, step)
            address += step

    def forget_shared(self) -> None:
        """Code that was not walked, given the argument registers, may have written anywhere."""
        self.is_complete = False
        self.cells = {at: cell for at, cell in self.cells.items() if self._is_lasting(cell)}
        lent = [value for value in self.registers[:9] if STACK_BOTTOM <= value <= STACK_TOP]
        if lent:
            lowest = min(lent) & ~7
            self.stack = {
                at: cell for at, cell in self.stack.items() if at < lowest or self._is_lasting(cell)
            }

    def drop_dead_frames(self) -> None:
        lowest = self.registers[SP]
        self.stack = {at: cell for at, cell in self.stack.items() if at >= lowest}

    def _is_lasting(self, cell: Cell) -> bool:
        """Without feature tests, nothing has a reason to swap an object for a safer one."""
        if not isinstance(cell, int):
            return False
        is_object = HEAP <= cell <= STACK_TOP or cell > MASK64
        return not self.backing.may_test_features if is_object else self.backing.is_vtable(cell)

    def _cell(self, address: int, trusted: bool = False) -> Cell:
        if STACK_BOTTOM <= address <= STACK_TOP:
            return self.stack.get(address, UNKNOWN)
        cell = self.cells.get(address)
        return self.backing.initial(address, trusted or self.is_complete) if cell is None else cell


def _split(cell: Cell) -> tuple[int, int]:
    if isinstance(cell, tuple):
        return cell
    return (cell, MASK64) if 0 <= cell <= MASK64 else (0, 0)


def _joined(bits: int, known: int) -> Cell:
    if known == MASK64:
        return bits
    return (bits & known, known) if known else UNKNOWN


def _common(one: Cell, other: Cell) -> Cell:
    if one == other:
        return one
    (bits, known), (other_bits, other_known) = _split(one), _split(other)
    return _joined(bits, known & other_known & ~(bits ^ other_bits))
