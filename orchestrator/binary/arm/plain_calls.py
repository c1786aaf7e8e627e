"""Whether aarch64 code passes only numbers and text to the C++ functions that it imports.

A mangled name lists the parameters, but hides the result and whether there is a `this`. The
registers around each call show those.
"""

import re
from collections.abc import Collection

from orchestrator.binary.arm import a64
from orchestrator.binary.arm.call_trace import Tracer
from orchestrator.binary.cxx.mangling import demangle
from orchestrator.binary.elf.reader import ElfFile
from orchestrator.contract.target import Arch

_SIGNATURE = re.compile(r"((?:\w+::)*)(\w+)\(([^()]*)\)")
_PLAIN = re.compile(r"(?:(?:const|unsigned|signed|char|short|int|long|bool|float|double)\b|[ *&])+")
_RESULT_ADDRESS, _ARGUMENT_REGISTERS = 8, 8
_WINDOW = 24


def passes_no_objects(elf: ElfFile, names: Collection[str]) -> bool:
    """False unless every call shows it."""
    if elf.arch is not Arch.AARCH64:
        return False
    telltales = {}
    for name in names:
        if (registers := _telltale_registers(name)) is None:
            return False
        telltales[name] = registers
    sites = list(Tracer(elf).calls_to(names, with_jumps=True))
    return {name for _, name in sites} == set(names) and all(
        _is_plain_call(elf, after, telltales[name]) for after, name in sites
    )


def _telltale_registers(name: str) -> set[int] | None:
    """Those that a caller sets only for an object. None if the name itself allows one."""
    if not (match := _SIGNATURE.fullmatch(demangle(name))):
        return None
    scope, function, listed = match.groups()
    parameters = listed.split(", ") if listed else []
    if not all(map(_PLAIN.fullmatch, parameters)) or function in scope.split("::"):
        return None
    count = sum(parameter not in ("float", "double") for parameter in parameters)
    if not scope:
        return {_RESULT_ADDRESS}
    # A `this` moves each argument up by one register. Alone, it may be in x0 already.
    return {_RESULT_ADDRESS, count} if 0 < count < _ARGUMENT_REGISTERS else None


def _is_plain_call(elf: ElfFile, after: int, telltales: set[int]) -> bool:
    words = a64.words_at(elf, after - 4 * _WINDOW, 2 * _WINDOW)
    if len(words) < 2 * _WINDOW:
        return False
    *before, call = words[:_WINDOW]
    following = words[_WINDOW:]
    if a64.is_jump(following[0]):  # over the handlers of exceptions
        following = a64.words_at(elf, a64.target_of(following[0], after), _WINDOW)
    for word in reversed(before):
        if _is_call(word):
            break
        is_pair = word & 0x3A400000 == 0x28400000  # ldp
        if not _is_branch(word) and word & 31 in telltales:
            return False
        if is_pair and word >> 10 & 31 in telltales:
            return False
    return _is_call(call) and _takes_no_pointer(following)


def _takes_no_pointer(words: list[int]) -> bool:
    """Whether the result is first read as 32 bits, or is overwritten unread."""
    for word in words:
        target, first, second = word & 31, word >> 5 & 31, word >> 16 & 31
        is_wide = bool(word >> 31)
        if word & 0x7C000000 == 0x34000000:  # cbz, tbz
            return target == 0 and not is_wide
        if _is_branch(word):
            return False
        if word & 0x0A000000 == 0x08000000:  # loads and stores
            if first == 0 or (word & 0x38000000 == 0x28000000 and word >> 10 & 31 == 0):
                return False
            if target == 0 and not word >> 26 & 1:
                return bool(word >> 22 & 1) or word >> 24 == 0xB9
        elif word & 0x1F000000 == 0x10000000 or word & 0x1F800000 == 0x12800000:  # adrp, mov
            if target == 0:
                return True
        elif first == 0 or (word & 0x0E000000 == 0x0A000000 and second == 0):
            is_extended = word & 0xFFFFFC00 == 0x93407C00 or word & 0x1FE06000 == 0x0B204000
            return not is_wide or is_extended
        elif target == 0 and not word & 0x04000000:
            return True
    return False


def _is_call(word: int) -> bool:
    return a64.is_call(word) or word & 0xFFFFFC1F == 0xD63F0000  # blr


def _is_branch(word: int) -> bool:
    return word & 0x1C000000 == 0x14000000
