"""Conditional branches: which way one goes or can go, and where its sides meet again."""

from collections.abc import Iterable, Mapping

import numpy as np

from orchestrator.binary.arm import a64
from orchestrator.binary.arm.flow.arithmetic import holds, read
from orchestrator.binary.arm.flow.space import Function, Space
from orchestrator.binary.arm.flow.state import MASK32, MASK64, State, is_known

_HIGHER, _LOWER_OR_SAME = 8, 9
_MOST_CASES = 64
_SWITCH_LENGTH = 8  # instructions between a switch's range check and its jump

EXIT = -1
"""The sides meet only on leaving the function."""


def decide(state: State, word: int) -> bool | None:
    """Whether the branch is taken; None if that is not known."""
    if word >> 24 == 0x54:
        return holds(word & 15, state.flags)
    if not is_known(value := read(state, word & 31)):
        return None
    if word >> 25 & 1:
        mask = 1 << (word >> 26 & 32 | word >> 19 & 31)
    else:
        mask = MASK64 if word >> 31 else MASK32
    return bool(value & mask) == bool(word >> 24 & 1)


def compares_data(state: State, word: int) -> bool:
    """Whether it compares two pointers, sizes or real numbers, as no feature test does."""
    if word >> 24 != 0x54:
        return False
    comparison = state.comparison
    if comparison >> 25 & 7 == 7:
        return True
    is_of_registers = comparison >> 24 & 0x7F == 0x6B
    return is_of_registers and (comparison >> 31 == 1 or word & 15 > 1)


def sides_of(state: State, word: int, pc: int, function: Function) -> list[tuple[int, State]]:
    """Where each side begins, with a state of its own. Each case of a switch is a side."""
    near, far = pc + 4, a64.target_of(word, pc)
    comparison = state.comparison
    is_range_check = word >> 24 == 0x54 and comparison & 0x7FC0001F == 0x7100001F
    if is_range_check and word & 15 in (_HIGHER, _LOWER_OR_SAME):
        inside, outside = (near, far) if word & 15 == _HIGHER else (far, near)
        last, index = comparison >> 10 & 0xFFF, comparison >> 5 & 31
        if last < _MOST_CASES and _jumps_through_table(function, inside):
            cases = [(inside, state.copy()) for _ in range(last + 1)]
            for value, (_, case) in enumerate(cases):
                case.registers[index] = value
            return [*cases, (outside, state)]
    return [(near, state.copy()), (far, state)]


def _jumps_through_table(function: Function, address: int) -> bool:
    offset = address - function.base
    for word in function.scan.image.words(offset, offset + 4 * _SWITCH_LENGTH).tolist():
        if word >> 26 & 7 == 5:
            return bool(word & 0xFFFFFC1F == 0xD61F0000)
    return False


def meeting_points(space: Space, function: Function) -> dict[int, int]:
    """The immediate post-dominator of each conditional branch, by the branch's address.

    Sides that never return are disregarded.
    """
    exits = _control_instructions(space, function)
    leaders = {function.start, *(pc + 4 for pc in exits)}
    leaders.update(at for targets in exits.values() for at in targets if at != EXIT)
    ordered = sorted(at for at in leaders if function.holds(at))
    successors: dict[int, tuple[int, ...]] = {}
    last_of: dict[int, int] = {}
    for start, end in zip(ordered, (*ordered[1:], function.end), strict=True):
        successors[start] = exits.get(end - 4, (end,) if end < function.end else ())
        last_of[start] = end - 4
    meetings = _post_dominators(successors)
    if doomed := {at: following for at, following in successors.items() if at not in meetings}:
        meetings |= _post_dominators({at: following or (EXIT,) for at, following in doomed.items()})
    return {last_of[at]: meetings.get(at, EXIT) for at in ordered if len(successors[at]) > 1}


def _control_instructions(space: Space, function: Function) -> dict[int, tuple[int, ...]]:
    def onward(*addresses: int) -> tuple[int, ...]:
        alive = (at for at in addresses if function.holds(at) or space.returns(at))
        return tuple(at if function.holds(at) else EXIT for at in alive)

    words = function.scan.image.words(function.start - function.base, function.end - function.base)
    indices = np.flatnonzero(words >> 26 & 7 == 5)
    found: dict[int, tuple[int, ...]] = {}
    for index, word in zip(indices.tolist(), words[indices].tolist(), strict=True):
        pc = function.start + 4 * index
        if a64.is_call(word):
            if not space.returns(a64.target_of(word, pc)):
                found[pc] = ()
        elif a64.is_jump(word):
            found[pc] = onward(a64.target_of(word, pc))
        elif a64.is_conditional(word):
            target = a64.target_of(word, pc)
            found[pc] = onward(pc + 4, target)
            found[pc] *= 2 if len(found[pc]) == 1 else 1
        elif a64.is_indirect(word) and not word >> 21 & 1:
            found[pc] = (EXIT,)
        elif a64.is_trap(word):
            found[pc] = ()
    return found


def _post_dominators(successors: Mapping[int, tuple[int, ...]]) -> dict[int, int]:
    """By iteration to a fixed point; blocks from which EXIT cannot be reached are left out."""
    order = _post_order_from_exit(successors)
    rank = {block: position for position, block in enumerate(order)}
    parent = {EXIT: EXIT}

    def common(one: int, other: int) -> int:
        while one != other:
            if rank[one] < rank[other]:
                one = parent[one]
            else:
                other = parent[other]
        return one

    changed = True
    while changed:
        changed = False
        for block in reversed(order[:-1]):
            settled = [following for following in successors[block] if following in parent]
            found = common(settled[0], settled[-1])
            changed |= parent.get(block) != found
            parent[block] = found
    return parent


def _post_order_from_exit(successors: Mapping[int, Iterable[int]]) -> list[int]:
    predecessors: dict[int, list[int]] = {}
    for block, targets in successors.items():
        for following in targets:
            predecessors.setdefault(following, []).append(block)
    order, seen, stack = [], {EXIT}, [EXIT]
    while stack:
        if not (waiting := predecessors.get(stack[-1])):
            order.append(stack.pop())
        elif (block := waiting.pop()) not in seen:
            seen.add(block)
            stack.append(block)
    return order
