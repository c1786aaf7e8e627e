"""What aarch64 code does with blocks of the heap: aligning them by hand, and freeing results."""

from collections.abc import Collection
from dataclasses import dataclass
from itertools import islice

from orchestrator.binary.arm import a64
from orchestrator.binary.arm.call_trace import Registers, Trace, Tracer, Value
from orchestrator.binary.elf.reader import ElfFile
from orchestrator.contract.target import Arch

_ALLOCATORS = ("malloc", "calloc", "posix_memalign", "aligned_alloc", "memalign")
_AFTER_MALLOC, _BEFORE_FREE = 20, 8
_STR, _LDR = 0x3E4, 0x3E5
# By the top byte of the 64-bit forms.
_AND, _AND_IMMEDIATE, _ADD, _ADD_IMMEDIATE, _MOV = 0x8A, 0x92, 0x8B, 0x91, 0xAA
_MASKING, _CARRYING = (_AND, _AND_IMMEDIATE), (_ADD, _ADD_IMMEDIATE, _MOV)
_TWO_SOURCES = (_AND, _ADD, _MOV)

_HANDLERS = ("_Unwind_Resume", "__cxa_begin_catch")
_MAX_CALL_SITES, _INSTRUCTION_BUDGET = 200, 400
_FOUND, _RESULT = "a function", "the result"


@dataclass(frozen=True)
class Sites:
    """How many calls are plain, and how many align by hand.

    Those round malloc's block up, and keep its address before it.
    """

    plain: int
    offset: int


def malloc_sites(elf: ElfFile) -> Sites:
    sites = Tracer(elf).calls_to(_ALLOCATORS, with_jumps=True)
    return _count([_rounds_up(a64.words_at(elf, after - 4, _AFTER_MALLOC)) for after, _ in sites])


def returns_inside_blocks(elf: ElfFile) -> bool:
    """Whether some function returns an address a little past the one that malloc gave it."""
    sites = Tracer(elf).calls_to(("malloc",))
    return any(_steps_past_header(a64.words_at(elf, after, _AFTER_MALLOC)) for after, _ in sites)


def free_sites(elf: ElfFile) -> Sites:
    sites = Tracer(elf).calls_to(("free",), with_jumps=True)
    windows = (a64.words_at(elf, after - 4 - 4 * _BEFORE_FREE, _BEFORE_FREE) for after, _ in sites)
    return _count([_looks_back(words) for words in windows])


def _count(is_offset: list[bool]) -> Sites:
    return Sites(plain=is_offset.count(False), offset=is_offset.count(True))


def _rounds_up(words: list[int]) -> bool:
    """Whether the result of the call that starts `words` is masked before the next call."""
    registers, slots = {0}, set()
    for word in words[1:] if words and words[0] >> 31 else ():
        kind, target, slot = word >> 24, word & 31, word & 0x3FFFE0
        sources = {word >> 5 & 31, word >> 16 & 31} if kind in _TWO_SOURCES else {word >> 5 & 31}
        is_derived = not registers.isdisjoint(sources)
        if word == a64.RET or a64.is_call(word):
            break
        if is_derived and kind in _MASKING:
            return True
        if is_derived and kind in _CARRYING:
            registers.add(target)
        if word >> 22 == _STR and target in registers:
            slots.add(slot)
        if word >> 22 == _LDR and slot in slots:
            registers.add(target)
    return False


def _steps_past_header(words: list[int]) -> bool:
    is_moved = False
    for word in words:
        if word == a64.RET or a64.is_call(word):
            return is_moved and word == a64.RET
        is_added = word & 0xFFC003FF == 0x91000000  # add x0, x0, #size
        # A store through x0 that then advances it.
        is_advanced = word & 0x3FE00FE0 == 0x38000400 or word & 0x3BC003E0 == 0x28800000
        is_moved |= is_added or is_advanced
    return False


def _looks_back(words: list[int]) -> bool:
    """Whether something is read from just before a block. A step back over a header is not."""
    stepped_back = set()
    for word in words:
        if word & 0x3FE00C00 == 0x38400000 and word >> 12 & 0x1FF >= 0x1F0:  # ldur, up to -16
            return True
        if word & 0xFFFFFC00 == 0xF9400000 and word >> 5 & 31 in stepped_back:  # ldr xD, [xN]
            return True
        if word & 0xFFFFFC00 == 0xD1002000:  # sub xD, xN, #8
            stepped_back.add(word & 31)
    return False


def freed_result(elf: ElfFile, names: Collection[str], freers: Collection[str]) -> str | None:
    """One of the imported `names` whose result is freed. `dlsym` stands for whatever it finds."""
    if elf.arch is not Arch.AARCH64 or not names:
        return None
    tracer = _ResultTracer(elf)
    for address, name in islice(tracer.calls_to(names), _MAX_CALL_SITES):
        first = _FOUND if name == "dlsym" else _RESULT
        calls = tracer.trace([address], _INSTRUCTION_BUDGET, x0=first).calls
        given = {call.function for call in calls if call.arguments[0] == _RESULT}
        # After a call that never returns comes other code, often a handler of exceptions.
        if given.intersection(freers) and given.isdisjoint(_HANDLERS):
            return name
    return None


class _ResultTracer(Tracer):
    def _jump(self, word: int, registers: Registers, trace: Trace) -> Value | None:
        return _RESULT if registers.get(word >> 5 & 31) == _FOUND else None
