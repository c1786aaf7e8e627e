"""Calls in aarch64 code whose result goes straight back to an allocator."""

from collections.abc import Collection
from itertools import islice

from orchestrator.binary.arm.call_trace import Registers, Trace, Tracer, Value
from orchestrator.binary.elf.reader import ElfFile
from orchestrator.contract.target import Arch

_HANDLERS = ("_Unwind_Resume", "__cxa_begin_catch")
_MAX_CALL_SITES, _INSTRUCTION_BUDGET = 200, 400
_FOUND, _RESULT = "a function", "the result"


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
