"""Virtual calls, in aarch64 code, on an object that a C function or a dlsym'd one returned."""

from collections.abc import Collection
from dataclasses import dataclass
from itertools import islice

from orchestrator.binary.arm.call_trace import Call, Registers, Trace, Tracer, Value
from orchestrator.binary.elf.reader import ElfFile

# Values that are known only by where they came from. No symbol has a space in its name.
_FACTORY, _OBJECT, _VTABLE, _METHOD = "a factory", "an object", "a vtable", "a method"
_LOCAL = "a local"
_LOADED: dict[Value | None, Value] = {_OBJECT: _VTABLE, _VTABLE: _METHOD}
_RESULT_ADDRESS = 8
_MAX_CALL_SITES, _INSTRUCTION_BUDGET = 100, 400


@dataclass(frozen=True)
class VirtualCalls:
    are_made: bool
    return_a_class: bool
    """One of them is given room for its result, as a std::string needs."""


def virtual_calls(elf: ElfFile, factories: Collection[str]) -> VirtualCalls:
    """`factories` are imports; `dlsym` among them stands for whatever it finds."""
    tracer = _ObjectTracer(elf)
    calls = [
        call
        for address, name in islice(tracer.calls_to(factories), _MAX_CALL_SITES)
        for first in [_FACTORY if name == "dlsym" else _OBJECT]
        for call in tracer.trace([address], _INSTRUCTION_BUDGET, x0=first).calls
        if call.function == _METHOD
    ]
    return VirtualCalls(bool(calls), any(call.arguments[1] == _LOCAL for call in calls))


class _ObjectTracer(Tracer):
    def _jump(self, word: int, registers: Registers, trace: Trace) -> Value | None:
        target = registers.get(word >> 5 & 31)
        if target == _METHOD and registers.get(0) == _OBJECT:
            trace.calls.append(Call(_METHOD, (_OBJECT, registers.get(_RESULT_ADDRESS))))
        return _OBJECT if target == _FACTORY else None

    def _step(self, word: int, pc: int, registers: Registers) -> Value | None:
        target, source = word & 31, word >> 5 & 31
        loaded = _LOADED.get(registers.get(source))
        if word & 0xFFC00000 == 0xF9400000 and loaded:  # ldr
            registers[target] = loaded
        elif word & 0xFFC00000 == 0x91000000 and source in (29, 31) and target < 29:  # add
            registers[target] = _LOCAL
        elif word & 0xFFC00000 == 0x91000000 and registers.get(source) == _VTABLE:
            registers[target] = _VTABLE
        else:
            return super()._step(word, pc, registers)
        return None
