"""Calls that the linker replaced by `nop` in a static aarch64 program.

It does so where a weak function was never pulled in, and `strip` leaves no other trace of that.
"""

import numpy as np

from orchestrator.binary.arm import a64
from orchestrator.binary.arm.flow.calls import Marks
from orchestrator.binary.arm.flow.linked import linked_image
from orchestrator.binary.arm.flow.roots import Run
from orchestrator.binary.arm.flow.scan import ModuleScan
from orchestrator.binary.arm.flow.space import Space
from orchestrator.binary.elf.reader import ElfFile

_NOP = 0xD503201F
_TEST_OF_W0 = (0x34000000, 0xFE00001F)
# `movk wN, #0x3d, lsl 16`: the upper half of the flags with which glibc clones a thread.
_THREAD_CLONE_FLAGS = (0x72A007A0, 0x7FFFFFE0)
_ERROR_PATH_LENGTH = 3


def dropped_thread_calls(elf: ElfFile) -> list[int]:
    """Their addresses, in functions that the program uses; none if it cannot start a thread."""
    scan = ModuleScan(linked_image(elf), frozenset())
    image = scan.image
    if not len(image.find(*_THREAD_CLONE_FLAGS)):
        return []
    space = Space(
        [scan],
        lambda _user, _symbol: None,
        frozenset(),
        by_file_name={},
        has_unseen_modules=False,
    )
    nops = image.find(_NOP)
    tested = nops[image.words_at(nops + 4) & _TEST_OF_W0[1] == _TEST_OF_W0[0]]
    last = np.intersect1d(nops, image.function_ends - 4)
    found = [at for at in tested.tolist() if _is_checked_call(space, scan, at)]
    found += [at for at in last.tolist() if _is_tail_call(scan, at)]
    if not found:
        return []
    used = _entered_from_outside(space, scan)
    return [at for at in found if (scan.graph.reaching(np.array([at]), set()) & used).any()]


def _is_checked_call(space: Space, scan: ModuleScan, address: int) -> bool:
    """Its result is tested and a failure is thrown. Padding, by contrast, comes before a label."""
    start, end = scan.graph.bounds(address)
    words = scan.image.words(start, end).tolist()
    labels = {
        a64.target_of(word, start + 4 * index)
        for index, word in enumerate(words)
        if a64.is_jump(word) or a64.is_conditional(word)
    }
    if address + 4 in labels or not start <= address < start + 4 * len(words) - 4:
        return False
    test = words[(address - start) // 4 + 1]
    failure = a64.target_of(test, address + 4) if test >> 24 & 1 else address + 8
    path = scan.image.words(failure, failure + 4 * _ERROR_PATH_LENGTH).tolist()
    for index, word in enumerate(path):
        if a64.is_call(word):
            target = a64.target_of(word, failure + 4 * index)
            return not space.returns(space.address(scan, target))
    return False


def _is_tail_call(scan: ModuleScan, address: int) -> bool:
    """A function without any branch would run on into the next."""
    words = scan.image.words(*scan.graph.bounds(address)).tolist()
    return not any(word >> 26 & 7 == 5 and word >> 24 != 0xD5 for word in words)


def _entered_from_outside(space: Space, scan: ModuleScan) -> Marks:
    """`main`, and the functions that vtables and other data point to."""
    image, graph = scan.image, scan.graph
    pointers = [image.relocations.addends]
    for region in image.regions:
        if not any(0 <= code.address - region.address < region.size for code in image.code):
            data = region.data[-region.address % 8 : region.size]
            pointers.append(np.frombuffer(data, "<i8", len(data) // 8))
    if (main := Run(space).find_main(scan)) is not None:
        pointers.append(np.array([main - space.address(scan, 0)]))
    used: Marks = np.isin(graph.starts, np.concatenate(pointers))
    return used
