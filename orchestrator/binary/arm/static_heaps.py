"""Which allocation functions of a static aarch64 program work on glibc's heap.

No import shows that, so their code is read. It takes the symbol table.
"""

import re
from enum import Enum, auto
from functools import cached_property

from orchestrator.binary.arm import a64
from orchestrator.binary.arm.flow.calls import CallGraph
from orchestrator.binary.arm.flow.linked import linked_image
from orchestrator.binary.cxx.mangling import is_runtime_name
from orchestrator.binary.elf.reader import ElfFile
from orchestrator.binary.elf.records import STT_FUNC
from orchestrator.contract.target import Arch

# jemalloc and mimalloc define glibc's second names too, but not its arena.
_ARENA = "main_arena"
_SECOND_NAMES = re.compile(
    r"__(libc_(free|[mc]alloc|realloc|memalign|p?valloc)|posix_memalign|malloc_usable_size)"
)
# They may allocate, but return no such block to an allocator that calls them.
_ASIDES = re.compile(r"__cxa_|_ZSt\d+__throw|_Unwind_|_*pthread_|abort$|__(assert|stack_chk)_fail")
_MOST_FUNCTIONS = 200


class Heap(Enum):
    GLIBC = auto()
    OWN = auto()


def holds_glibc_heap(elf: ElfFile) -> bool:
    is_readable = elf.arch is Arch.AARCH64 and elf.is_static_program
    return is_readable and any(symbol.name == _ARENA for symbol in elf.symbols)


class StaticHeaps:
    def __init__(self, elf: ElfFile) -> None:
        self._elf = elf
        functions = [s for s in elf.symbols if s.type == STT_FUNC and s.is_defined]
        self._addresses = {s.name: s.value for s in functions}
        self._functions = {s.value: s for s in functions}
        self._glibcs = {s.value for s in functions if _SECOND_NAMES.fullmatch(s.name)}
        self._asides = {s.value for s in functions if _ASIDES.match(s.name)}

    def heap_of(self, name: str) -> Heap | None:
        """None if the function is absent, or may be a wrapper of glibc's."""
        if (address := self._addresses.get(name)) is None:
            return None
        if self._past_jumps(address) in self._glibcs:
            return Heap.GLIBC
        # Some releases of glibc have no second name for the functions that they define weakly.
        is_own = not self._functions[address].is_weak and self._keeps_off_glibc(address)
        return Heap.OWN if is_own else None

    def callers_of(self, name: str) -> list[str]:
        """Without the C++ runtime, which holds calls that the program never makes."""
        sites = self._graph.calls_to(self._addresses[name]).tolist()
        callers = (self._functions.get(self._graph.bounds(site)[0]) for site in sites)
        return [s.name for s in callers if s and not is_runtime_name(s.name)]

    @cached_property
    def _graph(self) -> CallGraph:
        return CallGraph(linked_image(self._elf))

    def _past_jumps(self, address: int) -> int:
        """The runtime's operator delete is a jump to another, and in the end to free."""
        for _ in range(_MOST_FUNCTIONS):
            start = address + 4 * (a64.words_at(self._elf, address, 1) == [a64.BTI_C])
            words = a64.words_at(self._elf, start, 1)
            if address in self._glibcs or not any(map(a64.is_jump, words)):
                break
            address = a64.target_of(words[0], start)
        return address

    def _keeps_off_glibc(self, first: int) -> bool:
        """Whether every call that it leads to can be followed, and none enters glibc's heap."""
        reached = [first]
        for address in reached:
            function = self._functions.get(address)
            if function is None and address in self._graph.stubs:
                continue  # memcpy and its kin
            if function is None or address in self._glibcs or len(reached) > _MOST_FUNCTIONS:
                return False
            for index, word in enumerate(a64.words_at(self._elf, address, function.size // 4)):
                if a64.is_indirect(word) and not a64.is_return(word):
                    return False
                if a64.is_call(word) or a64.is_jump(word):
                    target = a64.target_of(word, address + 4 * index)
                    is_inside = 0 <= target - address < function.size
                    if not (is_inside or target in self._asides or target in reached):
                        reached.append(target)
        return True
