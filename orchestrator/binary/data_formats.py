"""Whether a file of data is all there, where its format says how long it is.

This loads numpy, so only the audit imports it.
"""

import io
import json
import math
import re
import warnings
from pathlib import Path
from tokenize import TokenError

from numpy.lib import format as npy

from orchestrator.binary.contents import file_contents, first_bytes
from orchestrator.binary.file_formats import pointer_in

_NEVER_TINY = (
    *(".onnx", ".ort", ".tflite", ".gguf", ".safetensors", ".npy", ".npz", ".pt", ".h5", ".zip"),
    *(".tar", ".tgz", ".gz", ".xz", ".bz2", ".zst", ".whl"),
)
_TINY = 10
_NPY_START = re.compile(rb"\x93NUMPY[\x01-\x03]")
_LONGEST_NPY_HEADER = 1 << 20
_SAFETENSORS_START = re.compile(rb'.{4}\0{4}\{\s*"', re.DOTALL)
_LONGEST_SAFETENSORS_HEADER = 100_000_000
_HDF5_MAGIC = b"\x89HDF\r\n\x1a\n"
# By the superblock's version: where it gives the size of an address, and where its addresses start.
_HDF5_LAYOUTS = {0: (13, 24), 1: (13, 28), 2: (9, 12), 3: (9, 12)}
_PNG_MAGIC = b"\x89PNG\r\n\x1a\n"
# A recorder that writes to a pipe puts a huge number where the length belongs.
_UNKNOWN_RIFF_SIZE = 0x7FFF0000


def fault_in(path: Path, head: bytes) -> str | None:
    """The rest of a sentence that starts with the file's name."""
    if pointer := pointer_in(head):
        return f"is {pointer}"
    if len(head) < _TINY and path.suffix.lower() in _NEVER_TINY:
        return "is truncated: it is too short for its format" if head else "is empty"
    least, size = _least_size(path, head), path.stat().st_size
    return f"is truncated: it has {size:,} of at least {least:,} bytes" if size < least else None


def _least_size(path: Path, head: bytes) -> int:
    if _NPY_START.match(head):
        return _npy(path, head)
    if _SAFETENSORS_START.match(head):
        return _safetensors(path, head)
    if head.startswith(_HDF5_MAGIC):
        return _hdf5(head)
    if head.startswith(_PNG_MAGIC):
        return _png(file_contents(path))
    if head.startswith(b"RIFF") and head[8:12] in (b"WAVE", b"WEBP", b"AVI "):
        # The 8 bytes up to here are not added, as some writers count them in.
        return size if (size := _number(head[4:8])) < _UNKNOWN_RIFF_SIZE else 0
    return 0


def _npy(path: Path, head: bytes) -> int:
    is_first_version = head[6] == 1
    length_end = 10 if is_first_version else 12
    start = length_end + _number(head[8:length_end])
    read = npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0
    header = io.BytesIO(first_bytes(path, min(start, _LONGEST_NPY_HEADER))[8:])
    try:
        with warnings.catch_warnings(action="ignore"):  # of a file that Python 2 wrote
            shape, _, dtype = read(header, max_header_size=_LONGEST_NPY_HEADER)
    except (ValueError, TypeError, SyntaxError, TokenError, RecursionError):
        return start
    return start + (0 if dtype.hasobject else math.prod(shape) * dtype.itemsize)


def _safetensors(path: Path, head: bytes) -> int:
    """The length of a header, the header in JSON, and the tensors that it gives offsets of."""
    start = 8 + _number(head[:8])
    # Other formats start with the length of some JSON too, and may count it differently.
    is_certain = path.suffix.lower() == ".safetensors" or b'"data_offsets"' in head
    try:
        header = json.loads(first_bytes(path, min(start, _LONGEST_SAFETENSORS_HEADER))[8:])
        tensors = (each for name, each in header.items() if name != "__metadata__")
        return start + max((int(each["data_offsets"][1]) for each in tensors), default=0)
    except (ValueError, TypeError, LookupError, RecursionError, OverflowError):
        return start if is_certain else 0


def _hdf5(head: bytes) -> int:
    """The superblock's third address is the end of the file."""
    if (layout := _HDF5_LAYOUTS.get(_number(head[8:9]))) is None:
        return 0
    width = _number(head[layout[0] : layout[0] + 1]) or 8
    at = layout[1] + 2 * width
    return max(_number(head[at : at + width]), at + width)


def _png(data: memoryview) -> int:
    """Each chunk has a length, a type, its content and a checksum. The last is IEND."""
    at = len(_PNG_MAGIC)
    while at + 8 <= len(data) and bytes(data[at + 4 : at + 8]) != b"IEND":
        at += 12 + int.from_bytes(data[at : at + 4], "big")
    return at + 12


def _number(raw: bytes) -> int:
    return int.from_bytes(raw, "little")
