"""The messages of linkers, loaders and runtimes, and what each usually means.

A line belongs to the first symptom that matches it, so the specific come before the general.
"""

import re
from dataclasses import dataclass
from enum import StrEnum


class Failure(StrEnum):
    LINK = "link"
    LOAD = "load"
    HEAP = "heap"
    """Found where a block is used or freed, which may be far from the module at fault."""
    CRASH = "crash"
    MEMORY = "memory"


@dataclass(frozen=True)
class Diagnosis:
    failure: Failure
    summary: str
    evidence: tuple[str, ...]
    rules: tuple[str, ...]
    """The audit's rules for the usual causes, the likeliest first."""
    fix: str
    files: tuple[str, ...] = ()
    """The modules involved, as the log or the process names them; the likeliest culprit first."""
    is_of_child: bool = False
    """Whether it is a process that the program started that crashed."""

    @property
    def details(self) -> tuple[str, ...]:
        if not self.rules:
            return self.evidence
        likeliest, *others = self.rules
        also = f"; else {', '.join(others)}" if others else ""
        return *self.evidence, f"likely rule: {likeliest} (crossarm explain {likeliest}){also}"

    def __str__(self) -> str:
        return "\n  ".join((self.summary, *self.details, f"fix: {self.fix}"))


@dataclass(frozen=True)
class Raised:
    """An exception of Python's."""

    kind: str
    """The standard class, for import errors and the system's; otherwise its own."""
    message: str


@dataclass(frozen=True)
class Symptom:
    failure: Failure
    needles: tuple[str, ...]
    """A line must hold one of these. Plain text is found far faster than a pattern."""
    summary: str
    rules: tuple[str, ...]
    fix: str
    pattern: str = ""
    """What the line must match as well."""
    is_consequence: bool = False
    """It says only that something failed, and gives way to any symptom that says why."""

    def matches(self, line: str) -> bool:
        return any(needle in line for needle in self.needles) and bool(
            re.search(self.pattern, line)
        )


NOT_FOUND = re.compile(r"([^\s:]+): cannot open shared object file")

_UNDEFINED = ("undefined reference to", "undefined symbol", "undefined hidden symbol")
_MEMORY_RULES = ("cxx-string-abi", "type-layout", "private-allocator", "debug-containers")
_FIND_THE_FAULT = (
    "audit the program with its libraries; if that finds nothing, "
    "set abi.sanitizer to address and run it again"
)
_SAME_ABI = "build both sides with one _GLIBCXX_USE_CXX11_ABI, or set the prebuilt's on_mismatch"


def _undefined(pattern: str, summary: str, rules: tuple[str, ...], fix: str) -> Symptom:
    return Symptom(Failure.LINK, _UNDEFINED, summary, rules, fix, rf"undefined .*?(?:{pattern})")


MISSING_LIBRARY = Symptom(
    Failure.LOAD,
    ("cannot open shared object file", "=> not found", "Error loading shared library"),
    "the loader does not find a library, or finds only one for another machine",
    ("missing-library", "wrong-architecture"),
    "ship it, with an RPATH such as $ORIGIN/../lib on the file that needs it",
)
MISSING_VERSION = Symptom(
    Failure.LOAD,
    ("' not found", "not defined in file"),
    "a file needs a newer release of a library than the one that was loaded",
    ("symbol-version",),
    "link against a glibc no newer than the board's; for GLIBCXX_, ship the compiler's libstdc++",
    r"version [`']?[\w.]+'? not (?:found|defined)",
)
MISSING_LOADER = Symptom(
    Failure.LOAD,
    ("Could not open '", "cannot execute: required file not found", "bad ELF interpreter"),
    "the program's loader is not on this system: it is for another C library or architecture",
    ("c-library", "wrong-architecture"),
    "build it for the board's C library; under QEMU, give the board's root folder with -L",
    r"/ld-|/linker|required file|interpreter",
)
STATIC_TLS = Symptom(
    Failure.LOAD,
    ("in static TLS block", "any more object with static TLS"),
    "a library opened with dlopen needs more static thread-local storage than is left",
    ("static-tls",),
    "link it into the program or preload it, or rebuild it with -ftls-model=global-dynamic",
)
ILLEGAL_INSTRUCTION = Symptom(
    Failure.CRASH,
    (
        *("Illegal instruction", "illegal instruction", "SIGILL", "(ILLEGAL)", "ILL on unknown"),
        *("Exception: Illegal", "undefined instruction", "unhandled instruction"),
        "trap invalid opcode",
    ),
    "the CPU met an instruction that it does not have",
    ("instruction-set",),
    "build for the board's CPU, and keep newer -march flags to files behind a feature test",
)
HEAP_CHECK = Symptom(
    Failure.HEAP,
    ("(): ", "double free or corruption", "corrupted ", "Error in `", "sysmalloc: Assertion"),
    "glibc found a block that malloc did not hand out, or a damaged heap",
    ("cxx-string-abi", "private-allocator", "aligned-malloc", "type-layout", "duplicate-state"),
    _FIND_THE_FAULT,
    r"\b(?:free|malloc|realloc|munmap_chunk|mremap_chunk|malloc_consolidate|tcache_\w+)\(\): "
    r"(?:invalid|corrupt|unaligned|unsorted|mismatching|memory corr|smallbin|largebin|too many)"
    r"|double free or corruption|corrupted (?:size vs|double-linked)|sysmalloc: Assertion",
)
BAD_ACCESS = Symptom(
    Failure.CRASH,
    ("Segmentation fault", "SIGSEGV", "segfault at", "SEGFAULT", "SegFault", "SEGV on unknown"),
    "the program used memory that is not its own: a plain bug, or modules that disagree",
    _MEMORY_RULES,
    _FIND_THE_FAULT,
    is_consequence=True,
)
BUS_ERROR = Symptom(
    Failure.CRASH,
    ("Bus error", "SIGBUS", "Alignment trap"),
    "an access was misaligned, or went past the end of a mapped file",
    ("type-layout", "damaged-file"),
    "check casts to wider types, packed atomics, and that models and libraries are whole",
    is_consequence=True,
)
WEAK_PTHREAD = Symptom(
    Failure.CRASH,
    ("Enable multithreading to use std::thread",),
    "the link left out the pthread functions, which older C++ runtimes refer to only weakly",
    ("static-pthread",),
    "link with -pthread; if fully static, with -Wl,--whole-archive -lpthread too",
)
UNCAUGHT_EXCEPTION = Symptom(
    Failure.CRASH,
    ("terminate called", "what():  ", "terminating due to uncaught", "terminating with uncaught"),
    "a C++ exception was not caught",
    (),
    "catch it; if a matching catch is there, audit the program for a second C++ runtime",
    is_consequence=True,
)

_LINKING = (
    _undefined(
        r"__gnu_debug::|11__gnu_debug|std::__debug::|St7__debug",
        "one side was compiled with _GLIBCXX_DEBUG, and the other without",
        ("debug-containers",),
        "define _GLIBCXX_DEBUG everywhere or nowhere",
    ),
    _undefined(
        r"std::__(?:1|ndk1)::|St(?:3__1|6__ndk1)",
        "one side was compiled for libc++, and the other for libstdc++",
        ("cxx-library", "cxx-abi-link"),
        "use builds of every C++ library for the same standard library",
    ),
    _undefined(
        r"__cxx11|\[abi:cxx11\]|B5cxx11",
        "a caller wants the new std::string ABI, and its library has the old one or is not linked",
        ("cxx-abi-link", "cxx-string-abi", "undefined-symbol"),
        _SAME_ABI,
    ),
    _undefined(
        r"std::(?:basic_)?string\b|_Z\w*?(?:[EKRP]Ss|Ss$)",
        "a caller wants the old std::string ABI, and its library has the new one or is not linked",
        ("cxx-abi-link", "cxx-string-abi", "undefined-symbol"),
        _SAME_ABI,
    ),
    _undefined(
        r"\b__(?:atomic|sync)_\w+",
        "code uses atomic operations that only libatomic provides on this architecture",
        ("runtime-symbol",),
        "add -latomic after the objects and archives, and ship libatomic.so.1",
    ),
    _undefined(
        r"\b__aarch64_(?:cas|swp|ld)|__libc_single_threaded|__isoc23_|@+(?:GLIBC|CXXABI)"
        r"|__throw_bad_array_new_length|__cxa_call_terminate|ios_base_library_init|__glibcxx_assert",
        "a library was built for a newer glibc or compiler runtime than the one in use",
        ("runtime-symbol", "symbol-version"),
        "use a toolchain as new as the library's, or rebuild the library with this one",
    ),
    _undefined(
        r"[`' ](?:pthread_\w+|dl(?:open|sym|close|error)|shm_open)\b",
        "before glibc 2.34, threads and dlopen are in libraries of their own",
        ("undefined-symbol",),
        "link with -pthread -ldl -lrt",
    ),
    Symptom(
        Failure.LINK,
        ("multiple definition of", "duplicate symbol"),
        "two objects define one symbol, often a variable in a header without extern",
        ("multiple-definition",),
        "declare it extern and define it once; -fcommon restores GCC 9's leniency for C",
    ),
    Symptom(
        Failure.LINK,
        ("recompile with -fPI",),
        "code that is not position-independent is going into a shared library or a PIE",
        ("non-pic",),
        "rebuild that object or archive with -fPIC (CMAKE_POSITION_INDEPENDENT_CODE=ON)",
    ),
    Symptom(
        Failure.LINK,
        ("uses VFP register arguments", "gnu/stubs-soft.h"),
        "hard-float and soft-float code are in one link",
        ("float-abi",),
        "build everything with -mfloat-abi=hard, or get the library's armhf build",
    ),
    Symptom(
        Failure.LINK,
        (
            *("file in wrong format", "skipping incompatible", "is incompatible with"),
            *("in generic ELF", "file format not recognized", "incompatible target"),
        ),
        "a file in the link is for another architecture",
        ("wrong-architecture", "damaged-file"),
        "check it with `file`; a host library or a nested build's compiler has usually leaked in",
        r"wrong format|skipping|generic ELF|format not rec"
        r"|incompatible (?:target|with \S*(?:elf|64))",
    ),
    Symptom(
        Failure.LINK,
        ("cannot find -l", "unable to find library -l", "DSO missing from", "try using -rpath"),
        "the linker does not find a library",
        ("missing-library",),
        "list it under requires or prebuilt, or give its folder with -L and -Wl,-rpath-link",
    ),
    Symptom(
        Failure.LINK,
        ("selected processor does not support", "target specific option mismatch"),
        "a file uses instructions that its -march does not allow",
        ("instruction-set",),
        "give that file alone a newer -march, and call it only after a feature test",
    ),
)

_LOADING = (
    MISSING_VERSION,
    MISSING_LIBRARY,
    MISSING_LOADER,
    STATIC_TLS,
    Symptom(
        Failure.LOAD,
        ("undefined symbol: ", "symbol not found"),
        "no loaded library defines a symbol: the one found is not the release that was linked",
        ("undefined-symbol",),
        "ship the release that was linked against, and check the search path for another copy",
        r"^(?!.*error: undefined symbol)",  # which is how lld says it
    ),
    Symptom(
        Failure.LINK,
        _UNDEFINED,
        "no object or library in the link defines a symbol",
        ("undefined-symbol",),
        "add the library that has it, after its users; check that its headers are of its release",
    ),
    Symptom(
        Failure.LOAD,
        ("ELF load command a",),
        "a library is laid out for smaller pages than this kernel's",
        ("page-size",),
        "link it with -Wl,-z,max-page-size=65536",
    ),
    Symptom(
        Failure.LOAD,
        ("Unsupported system page size",),
        "jemalloc was built for smaller pages than this kernel's",
        ("allocator-page-size",),
        "configure it with --with-lg-page=16, or let abi.allocator build it for the board",
    ),
    Symptom(
        Failure.LOAD,
        ("cannot enable executable stack", "requires executable stack", "implies executable stack"),
        "a file asks for an executable stack, which dlopen refuses from glibc 2.41",
        ("executable-stack",),
        "link it with -Wl,-z,noexecstack, or give its assembly files a .note.GNU-stack section",
    ),
    Symptom(
        Failure.LOAD,
        ("cannot restore segment prot", "creating DT_TEXTREL", "unexpected reloc type"),
        "a library's code must be patched as it loads",
        ("text-relocations",),
        "rebuild all of it with -fPIC",
    ),
    Symptom(
        Failure.LOAD,
        ("Exec format error", "exec format error", "wrong ELF class", "Invalid ELF image for"),
        "a program or library is for another architecture than the machine that runs it",
        ("wrong-architecture",),
        "build it for that machine; a tool that the build itself runs must be built natively",
    ),
    Symptom(
        Failure.LOAD,
        ("invalid ELF header", "file too short"),
        "a library is cut short, or is text: a linker script, a flattened link or an LFS pointer",
        ("damaged-file", "c-library"),
        "copy the real file again, keeping symbolic links",
    ),
    Symptom(
        Failure.LOAD,
        ("ASan runtime does not come first",),
        "a library was built with AddressSanitizer, and the program without",
        ("sanitizer",),
        "set abi.sanitizer to address, which rebuilds the whole stack",
    ),
)

_RUNNING = (
    Symptom(
        Failure.CRASH,
        ("OMP: Error #15", "multiple copies of the OpenMP runtime"),
        "two OpenMP runtimes are in one process",
        ("two-openmp",),
        "build everything against one of them; KMP_DUPLICATE_LIB_OK only hides wrong results",
    ),
    Symptom(
        Failure.CRASH,
        ("TopicUnalignedArrayAssert", "UnalignedArrayAssert.html"),
        "an Eigen object is less aligned than the code that uses it assumes",
        ("type-layout", "aligned-malloc", "abi-stamp"),
        "compile every module as C++17, with one EIGEN_MAX_ALIGN_BYTES under abi.defines",
    ),
    WEAK_PTHREAD,
    Symptom(
        Failure.CRASH,
        ("File already exists in database", "was defined more than once", "odr-violation"),
        "two modules each hold a copy of one library's global state",
        ("duplicate-state",),
        "link that library once, as a shared one",
    ),
    Symptom(
        Failure.HEAP,
        ("double free detected", "attempting double-free"),
        "a block was freed twice: a plain bug, or a global object that two libraries destroy",
        ("duplicate-state",),
        _FIND_THE_FAULT,
    ),
    Symptom(
        Failure.HEAP,
        ("alloc-dealloc-mismatch", "not malloc()-ed", "new-delete-type-mismatch"),
        "a block was released in another way than it was allocated",
        ("private-allocator", "cxx-string-abi", "type-layout"),
        "free each block with its allocator's own function, in the module that allocated it",
    ),
    Symptom(
        Failure.HEAP,
        ("ERROR: AddressSanitizer: ",),
        "AddressSanitizer caught an access outside a live object",
        ("type-layout",),
        "mend the access; if the object comes from another module, compare their headers and flags",
        r"overflow|underflow|use-after|unknown-crash|overlap|negative-size",
    ),
    Symptom(
        Failure.CRASH,
        ("ERROR: LeakSanitizer: detected",),
        "LeakSanitizer found blocks that were never freed",
        (),
        "free them, or set ASAN_OPTIONS=detect_leaks=0",
    ),
    Symptom(
        Failure.CRASH,
        (": runtime error: ", "WARNING: ThreadSanitizer: "),
        "a sanitizer caught undefined behaviour, which can end differently on Arm than on x86",
        (),
        "mend the code at the place that it names",
        r":\d+: runtime error: |ThreadSanitizer",
    ),
    HEAP_CHECK,
    Symptom(
        Failure.CRASH,
        ("stack smashing detected", "buffer overflow detected"),
        "something wrote past the end of a buffer, or of an object that it takes to be larger",
        ("type-layout", "cxx-string-abi"),
        _FIND_THE_FAULT,
    ),
    ILLEGAL_INSTRUCTION,
    Symptom(
        Failure.CRASH,
        ("Assertion `", "Assertion '"),
        "an assertion failed",
        (),
        "read the condition that it names",
        is_consequence=True,
    ),
    UNCAUGHT_EXCEPTION,
    BAD_ACCESS,
    BUS_ERROR,
)

SYMPTOMS = (*_LINKING, *_LOADING, *_RUNNING)
