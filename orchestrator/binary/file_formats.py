"""Saying what a file is when it is not a Linux binary."""

import os
import re
from pathlib import Path

from orchestrator.binary.contents import HEAD, first_bytes

_FORMATS = (
    (b"MZ", "a Windows binary"),
    (b"\xcf\xfa\xed\xfe", "a macOS binary"),
    (b"\xce\xfa\xed\xfe", "a macOS binary"),
    (b"\xca\xfe\xba\xbe", "a macOS binary or a Java class"),
    (b"BC\xc0\xde", "LLVM bitcode, which has no machine code yet"),
    (b"\0asm", "WebAssembly"),
    (b"<!DOCTYPE html", "a web page"),
    (b"#!", "a script"),
)
_POINTERS = (
    (
        re.compile(rb"(\xef\xbb\xbf)?\s*version https?://(git-lfs|hawser)\.[\w.]+/spec/"),
        "a Git LFS pointer, whose file `git lfs pull` fetches",
    ),
    (
        # The second form is a link, as git checks it out where there are no links.
        re.compile(rb"(/|(\.\./)*\.git/(modules/\S+/)?)annex/objects/\S*--[^\n]*\n?\Z"),
        "a git-annex pointer, whose file `git annex get` fetches",
    ),
)
_LARGEST_POINTER = 1024
_SCRIPT_INPUTS = re.compile(rb"^\s*(?:GROUP|INPUT)\s*\(\s*([^\s()]+)", re.MULTILINE)


def is_linker_script(path: Path) -> bool:
    return _SCRIPT_INPUTS.search(first_bytes(path, HEAD)) is not None


def pointer_in(start: bytes) -> str | None:
    """What a file is that only stands for a large one. `start` is at least 1 KiB of it, or all."""
    found = (what for pattern, what in _POINTERS if pattern.match(start))
    return next(found, None) if len(start) < _LARGEST_POINTER else None


def is_pointer(path: Path) -> bool:
    return pointer_in(first_bytes(path, _LARGEST_POINTER)) is not None


def describe_other_file(path: Path, otherwise: str = "is not an ELF file or an archive") -> str:
    """The rest of a sentence that starts with the file's name."""
    if not path.is_file():
        return "is not a regular file"
    if not os.access(path, os.R_OK):
        return "cannot be read: permission denied"
    if not (start := first_bytes(path, HEAD)):
        return "is empty"
    if pointer := pointer_in(start):
        return f"is {pointer}"
    if script := _SCRIPT_INPUTS.search(start):
        return f"is a linker script that stands for {script[1].decode(errors='replace')}"
    known = (f"is {what}" for magic, what in _FORMATS if start.startswith(magic))
    return next(known, otherwise)
