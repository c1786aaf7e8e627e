"""Which C++ library, and which of its layouts, a file was compiled for."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import StrEnum

from orchestrator.binary.elf import ElfFile
from orchestrator.binary.elf_records import Kind
from orchestrator.binary.mangling import is_interface_name, is_mangled, without_identifiers


class StringAbi(StrEnum):
    OLD = "old"
    """libstdc++'s reference-counted string: _GLIBCXX_USE_CXX11_ABI=0, or GCC before 5."""
    NEW = "new"
    LIBCXX = "libc++"


@dataclass(frozen=True)
class AbiEvidence:
    abi: StringAbi
    verb: str
    """`imports`, `defines` or `holds the text`."""
    name: str

    def __str__(self) -> str:
        return f"{self.verb} {self.name}"


_OLD_STRING = re.compile(r"S[sb]")
_OLD_NAMES = re.compile(
    r"(?<!__cxx11)(?:St4listI|St10_List_baseI|St1[89]basic_[io]?stringstreamI|St15basic_stringbufI)"
)
_LIBCXX = re.compile(r"St(?:3__1|6__ndk1|3__2|4__Cr)")
# The messages of exceptions that inlined string constructors throw.
_MESSAGES = (
    (StringAbi.OLD, re.compile(rb"basic_string::_S_c(?:onstruct|reate)")),
    (StringAbi.NEW, re.compile(rb"basic_string::_M_c(?:onstruct|reate)")),
)


def string_abi(elf: ElfFile) -> AbiEvidence | None:
    """None when the file shows no std::string, or more than one kind (see `string_abis`)."""
    found = string_abis(elf)
    return found[0] if len(found) == 1 else None


def string_abis(elf: ElfFile) -> tuple[AbiEvidence, ...]:
    """One piece of evidence for each kind of std::string that the file's own code uses."""
    found: dict[StringAbi, AbiEvidence] = {}
    has_runtime = defines_cxx_runtime(elf)
    for verb, name in _names(elf, is_interface_name if has_runtime else is_mangled):
        if (abi := abi_of_name(name, skip=found.keys().__contains__)) is not None:
            found[abi] = AbiEvidence(abi, verb, name)
    if not found and not has_runtime and (section := elf.section(".rodata")):
        for abi, pattern in _MESSAGES:
            if match := pattern.search(elf.section_data(section)):
                found[abi] = AbiEvidence(abi, "holds the text", f'"{match[0].decode()}"')
        if len(found) > 1:
            return ()  # a hidden copy of libstdc++, which has both
    return tuple(found.values())


def abi_of_name(
    name: str, skip: Callable[[StringAbi], bool] = lambda _abi: False
) -> StringAbi | None:
    """The kind of standard library that a mangled name mentions."""
    if "cxx11" in name and ("7__cxx11" in name or "B5cxx11" in name):
        return None if skip(StringAbi.NEW) else StringAbi.NEW
    if _LIBCXX.search(name):
        return None if skip(StringAbi.LIBCXX) else StringAbi.LIBCXX
    if skip(StringAbi.OLD):
        return None
    if ("Ss" in name or "SbI" in name) and _OLD_STRING.search(without_identifiers(name)):
        return StringAbi.OLD
    return StringAbi.OLD if _OLD_NAMES.search(name) else None


def has_cxx_interface(elf: ElfFile) -> bool:
    """Whether it offers C++ functions or classes of its own, beyond the standard library's."""
    return any(is_interface_name(symbol.name) for symbol in elf.exports)


def defines_cxx_runtime(elf: ElfFile) -> bool:
    """Whether it is the C++ runtime, or exports a copy that was linked into it."""
    markers = ("__cxa_throw", "__gxx_personality_v0", "_ZSt20__throw_length_errorPKc")
    return elf.kind is not Kind.OBJECT and any(symbol.name in markers for symbol in elf.exports)


def _names(elf: ElfFile, counts: Callable[[str], bool]) -> Iterator[tuple[str, str]]:
    """The best evidence first: the string class's own members, imported."""
    imports = [symbol.name for symbol in elf.imports if is_mangled(symbol.name)]
    for name in sorted(imports, key=lambda name: not name.startswith(("_ZNSs", "_ZNSt7__cxx1112"))):
        yield "imports", name
    for symbol in elf.exports:
        if counts(symbol.name):
            # A program holds a copy of the data that it imports.
            yield "imports" if symbol.version.startswith("GLIBCXX") else "defines", symbol.name
