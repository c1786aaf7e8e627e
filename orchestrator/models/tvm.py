"""What TVM saves: IR as JSON or in a pickle, executor graphs, parameters and compiled modules."""

import json
import pickletools
import re
import struct
import warnings
from collections.abc import Iterator
from typing import IO, cast

from orchestrator.binary.elf.reader import ElfFile
from orchestrator.models.facts import BrokenError, Budget, Contents, Kind, Need, UnreadError

LARGEST_PARSED = 64 << 20
"""Of JSON. Beyond it, which takes embedded weights, only the two ends are looked at."""

_PARAMETERS_MAGIC = struct.pack("<Q", 0xF7E58D4F05049CB7)
_TENSOR_MAGIC = 0xDD5E40F096B4A13F
_NODE_GRAPH = Need(Kind.VERSION, "the old JSON format of IR")
_GLOBAL_KEYS = Need(Kind.VERSION, "IR nodes with global_key")
_OBJECT_GRAPH = Need(Kind.VERSION, "tvm-ffi's JSON format of IR")
_EXECUTOR_GRAPH = Need(Kind.VERSION, "the graph executor")
_PACKED_MODULE = Need(Kind.VERSION, "the calling convention from before tvm-ffi")
_FFI_MODULE = Need(Kind.VERSION, "tvm-ffi's calling convention")
_PARAMETERS = Need(Kind.VERSION, "parameter files")
_MODULE_SYMBOLS = {
    "__tvm_dev_mblob": _PACKED_MODULE,
    "__tvm_main__": _PACKED_MODULE,
    "__tvm_ffi__library_bin": _FFI_MODULE,
    "__tvm_ffi_main": _FFI_MODULE,
}

_JSON_START = re.compile(rb"(?:\xef\xbb\xbf)?\s*\{\s*\"")
_MARKS = (
    (re.compile(rb'"root_index"\s*:\s*\d'), _OBJECT_GRAPH),
    (re.compile(rb'"type_key"\s*:\s*"|"b64ndarrays"\s*:'), _NODE_GRAPH),
    (re.compile(rb'"op"\s*:\s*"tvm_op"|"node_row_ptr"\s*:'), _EXECUTOR_GRAPH),
)
_FIRST_KEY = re.compile(
    rb'"(root|root_index|nodes|attrs|metadata|arg_nodes|b64ndarrays|heads|node_row_ptr)"'
)
_VERSION = re.compile(rb'"tvm_version"\s*:\s*"([\w.+-]{1,64})"')
_END = 1 << 16
_PICKLE_START = re.compile(rb"\x80[\x02-\x05]")
_TEXT_PICKLE_START = re.compile(rb"\(?[dl]?(p0\n)?.{0,200}?c(tvm|copy_reg)[\w.]*\n", re.DOTALL)
_MODULE_NAME = re.compile(r"tvm(_ffi)?\.[\w. ]+")
_BYTES_OPCODES = (b"B", b"\x8e")


def starts_parameters(head: bytes) -> bool:
    return head.startswith(_PARAMETERS_MAGIC)


def starts_json(head: bytes) -> bool:
    start = _JSON_START.match(head)
    return bool(start and _FIRST_KEY.match(head, start.end() - 1))


def starts_pickle(head: bytes) -> bool:
    return bool(_PICKLE_START.match(head) or _TEXT_PICKLE_START.match(head))


def read_module(library: ElfFile) -> Contents | None:
    needs = (_MODULE_SYMBOLS.get(symbol.name) for symbol in library.exports)
    need = next(filter(None, needs), None)
    return Contents((need,)) if need else None


def read_json(data: memoryview) -> Contents | None:
    """None for JSON that is not TVM's."""
    ends = bytes(data[:_END]) + bytes(data[_END:][-_END:])
    need = next((need for mark, need in _MARKS if mark.search(ends)), None)
    if need is None or b'"nodes"' not in ends:
        return None
    if len(data) <= LARGEST_PARSED:
        try:
            json.loads(bytes(data), object_pairs_hook=len)
        except (ValueError, RecursionError):
            raise BrokenError("it is not valid JSON") from None
    elif not ends.rstrip().endswith(b"}"):
        raise BrokenError("its JSON has no end")
    if need is _EXECUTOR_GRAPH:
        return Contents((need,))
    has_keys = need is _NODE_GRAPH and re.search(rb'"global_key"\s*:', data)
    version = _VERSION.search(ends)
    return Contents(
        (need, _GLOBAL_KEYS) if has_keys else (need,),
        saved_by=version[1].decode() if version else None,
        is_compiler_state=True,
    )


def read_pickle(data: memoryview) -> Contents | None:
    """None for a pickle that holds nothing of TVM's. Its opcodes are listed, never carried out."""
    found: list[Contents] = []
    names_tvm = False
    try:
        for text in _pickled_texts(data):
            if text.startswith("{"):
                found += filter(None, [read_json(memoryview(text.encode(errors="replace")))])
            else:
                names_tvm = names_tvm or _MODULE_NAME.fullmatch(text) is not None
    except (ValueError, MemoryError):
        if found or names_tvm:
            raise BrokenError("its pickle ends early, or holds an unknown opcode") from None
    if not found and names_tvm:
        raise UnreadError("is a pickle of TVM objects that holds no saved module")
    if not found:
        return None
    return Contents(
        tuple(dict.fromkeys(need for each in found for need in each.needs)),
        saved_by=next(filter(None, (each.saved_by for each in found)), None),
        is_compiler_state=any(each.is_compiler_state for each in found),
    )


def _pickled_texts(data: memoryview) -> Iterator[str]:
    budget = Budget()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of bad escapes in the file's strings
        for _, argument, _ in pickletools.genops(cast(IO[bytes], _Stream(data))):
            budget.spend()
            if isinstance(argument, str):
                yield argument


class _Stream:
    """Gives genops a view of pickled bytes, which are weights, in place of a copy."""

    def __init__(self, data: memoryview) -> None:
        self._data = data
        self._at = 0
        self._last_starts = (0, 0)

    def read(self, size: int) -> bytes | memoryview:
        opcode_at, size_at = self._last_starts
        is_bytes = size_at == opcode_at + 1 and self._data[opcode_at:size_at] in _BYTES_OPCODES
        self._last_starts = (size_at, self._at)
        part = self._data[self._at : self._at + size]
        self._at += len(part)
        return part if is_bytes and size > _END else bytes(part)

    def readline(self) -> bytes:
        end = re.compile(b"\n").search(self._data, self._at)
        return bytes(self.read(end.end() - self._at if end else 0))


def read_parameters(data: memoryview) -> Contents:
    """A list of names and then of tensors, which every release lays out alike."""
    at, budget = 16, Budget()

    def take(layout: str) -> int:
        nonlocal at
        start, at = at, at + struct.calcsize(f"<{layout}")
        budget.spend()
        if at > len(data):
            raise BrokenError("its tensors end past the end of the file")
        return int(struct.unpack_from(f"<{layout}", data, start)[0])

    def skip(item_size: int, count: int) -> None:
        nonlocal at
        at += item_size * count

    for _ in range(take("Q")):
        skip(1, take("Q"))
    for _ in range(take("Q")):
        if take("Q") != _TENSOR_MAGIC:
            raise BrokenError("a tensor lacks its magic number")
        skip(8, take("16xI4x"))
        skip(1, take("Q"))
    if at > len(data):
        raise BrokenError("its tensors end past the end of the file")
    return Contents((_PARAMETERS,))
