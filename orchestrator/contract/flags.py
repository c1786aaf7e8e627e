"""The flags that carry a contract. No other module or template spells one."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePath

from orchestrator.contract.model import (
    CompileAbi,
    Contract,
    CxxLibrary,
    CxxRuntime,
    Defines,
    Sanitizer,
)
from orchestrator.contract.target import Arch, Libc
from orchestrator.contract.version import Version

LARGEST_PAGE = 65536
STRING_ABI_MACRO = "_GLIBCXX_USE_CXX11_ABI"
DEBUG_CONTAINERS_MACRO = "_GLIBCXX_DEBUG"
TIME_MACRO = "_TIME_BITS"
OFFSET_MACRO = "_FILE_OFFSET_BITS"

TIME64_MACROS = ((OFFSET_MACRO, "64"), (TIME_MACRO, "64"))
WITHOUT_TIME64 = tuple(f"-U{name}" for name, _ in TIME64_MACROS)
"""For a compiler that defines them by itself, as Debian 13's does."""

_STATIC_RUNTIME = ("-static-libstdc++", "-static-libgcc")
_RUNTIME_ARCHIVES = {
    CxxLibrary.LIBSTDCXX: "libstdc++.a:libgcc_eh.a",
    CxxLibrary.LIBCXX: "libc++.a:libc++abi.a:libunwind.a",
}
_PTHREAD_MERGED_INTO_LIBC = Version.parse("2.34")

STATIC_RUNTIME_SCRIPT = "libstdc++.so", "INPUT(-l:libstdc++.a)\n"
"""A linker script's name and text. -static-libstdc++ does not reach a project's own -lstdc++."""

DEBUG_INFORMATION = ("-g",)
STAGE_RPATHS = {"program": "-Wl,-rpath,$ORIGIN/../lib", "shared": "-Wl,-rpath,$ORIGIN"}

RPATH_PADDING_MARK = "/crossarm-padding/"
"""Ends in a slash, as the linker would store a symbol's name in a string that ends with it."""

BUILD_TYPES = {
    "Release": ("-O3", "-DNDEBUG"),
    "Debug": ("-g",),
    "RelWithDebInfo": ("-O2", "-g", "-DNDEBUG"),
    "MinSizeRel": ("-Os", "-DNDEBUG"),
}


@dataclass(frozen=True)
class AllocatorFiles:
    shared: PurePath
    static: PurePath


@dataclass(frozen=True)
class LinkFlags:
    """Flags that go around the caller's own, for one kind of link."""

    before: tuple[str, ...]
    after: tuple[str, ...]


def keeps_debug_information(build_type: str) -> bool:
    return set(DEBUG_INFORMATION) <= set(BUILD_TYPES[build_type])


def prefix_map_options(family: str, major_version: int) -> tuple[str, ...]:
    """Not -ffile-prefix-map, which would also keep gcov from the sources."""
    has_macro_map = major_version >= (8 if family == "gcc" else 10)
    return "-fdebug-prefix-map", *(["-fmacro-prefix-map"] if has_macro_map else [])


def same_on_any_machine(family: str) -> tuple[str, ...]:
    """GCC records its command line, which distcc changes, and names a system header by its real
    path if that is the shorter."""
    return ("-gno-record-gcc-switches", "-fno-canonical-system-headers") if family == "gcc" else ()


def macros(abi: CompileAbi) -> Defines:
    debug = ((DEBUG_CONTAINERS_MACRO, "1"),) if abi.debug_containers else ()
    widths = (each for each in TIME64_MACROS if abi.has_time64 and each not in abi.defines)
    return ((STRING_ABI_MACRO, str(int(abi.cxx11_abi))), *debug, *widths, *abi.defines)


def as_options(defines: Defines) -> list[str]:
    return [f"-D{name}={value}" for name, value in defines]


def abi_flags(abi: CompileAbi, sysroot: PurePath) -> tuple[str, ...]:
    """For every compile and link."""
    flags = [f"--sysroot={sysroot}", *as_options(macros(abi))]
    if abi.sanitizer is not Sanitizer.NONE:
        flags += [f"-fsanitize={abi.sanitizer}", "-fno-omit-frame-pointer"]
    return tuple(flags)


def cpu_flags(contract: Contract, *, exact: bool) -> tuple[str, ...]:
    """The default for files that name no CPU of their own."""
    arch, isa = contract.abi.arch, contract.isa
    return isa_flags(arch, isa.exact, isa.tune) if exact else isa_flags(arch, isa.baseline)


def isa_flags(arch: Arch, name: str, tune: str | None = None) -> tuple[str, ...]:
    """On 32-bit Arm, the last part of `name` is the FPU."""
    tuning = (f"-mtune={tune}",) if tune else ()
    if arch is Arch.ARM:
        march, _, fpu = name.rpartition("+")
        return f"-march={march}", f"-mfpu={fpu}", *tuning
    return f"-march={name}", *tuning


def links_programs_statically(abi: CompileAbi) -> bool:
    """Systems with musl share no loader path, library name or C++ runtime to rely on."""
    return abi.libc is Libc.MUSL


PREBUILT_LINK_FLAGS = ("-Wl,--allow-shlib-undefined",)
"""Prebuilts may need more of the board than the sysroot has. The audit checks that instead."""


def common_link_flags(*, has_prebuilts: bool) -> tuple[str, ...]:
    # RPATH, unlike RUNPATH, also serves a library's own dependencies and beats LD_LIBRARY_PATH.
    flags = [f"-Wl,-z,max-page-size={LARGEST_PAGE}", "-Wl,--build-id", "-Wl,--disable-new-dtags"]
    return (*flags, *(PREBUILT_LINK_FLAGS if has_prebuilts else ()))


def shared_library_link(contract: Contract) -> LinkFlags:
    """A static C++ runtime stays private, so that a plugin's does not meet its host's."""
    archives = _RUNTIME_ARCHIVES[contract.abi.cxx_library]
    hidden = (*_STATIC_RUNTIME, f"-Wl,--exclude-libs,{archives}")
    is_static = contract.process.cxx_runtime is CxxRuntime.STATIC
    return LinkFlags(hidden if is_static else (), _system_libraries())


def program_link(contract: Contract, allocator: AllocatorFiles | None) -> LinkFlags:
    """The allocator goes first, so that the loader finds its malloc before any other."""
    if links_programs_statically(contract.abi):
        link = static_program_link(contract, allocator)
        return LinkFlags(("-static", *link.before), link.after)
    if contract.process.cxx_runtime is CxxRuntime.STATIC:
        before = (*_STATIC_RUNTIME, *_static_allocator(allocator))
        runtime = _with_state("-Bstatic", ["-lstdc++"]) if allocator else ()
        return LinkFlags(before, (*runtime, *_system_libraries(), "-lm"))
    before = _with_state("--no-as-needed", [str(allocator.shared)]) if allocator else ()
    return LinkFlags(before, _system_libraries())


def static_program_link(contract: Contract, allocator: AllocatorFiles | None) -> LinkFlags:
    # Before the merge libstdc++ refers to pthread weakly, and weak references pull in nothing.
    split = contract.abi.libc is Libc.GLIBC and contract.abi.libc_floor < _PTHREAD_MERGED_INTO_LIBC
    pthread = whole_archives(["-lpthread"]) if split else ()
    after = (*pthread, "-lstdc++", "-latomic", "-lm", "-ldl", "-lrt", "-pthread")
    return LinkFlags(_static_allocator(allocator), after)


def whole_archives(archives: Sequence[str]) -> tuple[str, ...]:
    return _with_state("--whole-archive", archives)


def as_group(archives: Sequence[str]) -> tuple[str, ...]:
    """Searched until nothing more is needed, so that their order does not matter."""
    return ("-Wl,--start-group", *archives, "-Wl,--end-group") if archives else ()


def if_needed(libraries: Sequence[str]) -> tuple[str, ...]:
    return _with_state("--as-needed", libraries)


def _system_libraries() -> tuple[str, ...]:
    """Code written on a recent glibc does not name these, but an older floor needs them."""
    return ("-pthread", *if_needed(["-latomic", "-ldl", "-lrt"]))


def _static_allocator(allocator: AllocatorFiles | None) -> tuple[str, ...]:
    return whole_archives([str(allocator.static)]) if allocator else ()


def _with_state(option: str, inputs: Sequence[str]) -> tuple[str, ...]:
    return (f"-Wl,--push-state,{option}", *inputs, "-Wl,--pop-state") if inputs else ()
