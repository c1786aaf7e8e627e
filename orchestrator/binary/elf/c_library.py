"""Which C library a file was built for, and which glibc it needs."""

import re
from dataclasses import dataclass

from orchestrator.binary.elf.reader import ElfFile
from orchestrator.contract.target import Libc
from orchestrator.contract.version import Version

LIBC = "libc.so.6"
MUSL, BIONIC, UCLIBC = "musl", "Android's Bionic", "uClibc"

_INTERPRETERS = {"ld-musl": MUSL, "/bin/linker": BIONIC, "ld-uClibc": UCLIBC}
_LIBRARIES = {"libc.musl": MUSL, "libc.so.0": UCLIBC}
_BIONIC_SYMBOLS = ("__sF", "__assert2", "__system_property_get", "__android_log_print")
_GLIBC_TAG = re.compile(r"GLIBC_(\d{1,3}\.\d{1,3})(?:\.\d+)?")


@dataclass(frozen=True)
class ForeignLibc:
    name: str
    evidence: str


def glibc_needed(elf: ElfFile) -> Version:
    """The newest release that its symbol versions name; empty if they name none."""
    tags = (_GLIBC_TAG.fullmatch(need.version) for need in elf.version_needs)
    return max((Version.parse(tag[1]) for tag in tags if tag), default=Version(()))


def other_c_library(elf: ElfFile, own: Libc) -> ForeignLibc | None:
    """The C library that it was built for, unless that is `own`."""
    found = foreign_c_library(elf)
    if found is None and LIBC in elf.needed:
        found = ForeignLibc(Libc.GLIBC, "it needs libc.so.6")
    return found if found and found.name != own else None


def foreign_c_library(elf: ElfFile) -> ForeignLibc | None:
    """None for a static program, which brings its C library with it."""
    for mark, name in _INTERPRETERS.items():
        if mark in (elf.interpreter or ""):
            return ForeignLibc(name, f"its interpreter is {elf.interpreter}")
    if LIBC in elf.needed:
        return None
    if any(need.version == "LIBC" for need in elf.version_needs):
        return ForeignLibc(BIONIC, "it needs the symbol version LIBC")
    if "libc.so" in elf.needed:
        is_android = any(note.owner == "Android" for note in elf.notes)
        return ForeignLibc(BIONIC if is_android else MUSL, "it needs libc.so")
    for needed in elf.needed:
        for mark, name in _LIBRARIES.items():
            if needed.startswith(mark):
                return ForeignLibc(name, f"it needs {needed}")
    found = (symbol.name for symbol in elf.imports if symbol.name in _BIONIC_SYMBOLS)
    if not elf.needed and (symbol := next(found, None)):
        return ForeignLibc(BIONIC, f"it imports {symbol}")
    return None
