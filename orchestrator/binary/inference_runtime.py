"""Which inference runtime a library is, and the version that it states."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from orchestrator.binary.elf.reader import ElfFile
from orchestrator.contract.version import Version

# A function that only the runtime's main library defines.
_ENTRY_POINTS = {
    "OrtGetApiBase": "onnxruntime",
    "TfLiteVersion": "litert",
    "TVMBackendParallelLaunch": "tvm",
    "get_openvino_version": "openvino",
}
_ONNXRUNTIME_TAG = re.compile(r"VERS_(\d+\.\d+\.\d+)")
_VERSION_TEXTS = {
    "litert": re.compile(rb"\0(2\.\d\d?\.\d\d?)(?:[-+][\w.+-]{1,40})?(?=\0)"),
    "openvino": re.compile(rb"\0(20\d\d\.\d\d?\.\d\d?)-\d{1,8}-[0-9a-f]{7}"),
}

# Runtimes and Python extensions whose version, if they hold it, is only one string among many.
_OTHER_ENTRY_POINTS = {
    "PyInit_onnxruntime_pybind11_state": "onnxruntime",
    "LiteRtCreateEnvironment": "litert",
    "llama_backend_init": "llama.cpp",
    "gguf_init_from_file": "ggml",
    "_ZN4ncnn3NetC1Ev": "ncnn",
    "PyInit_ncnn": "ncnn",
}
_THREE_NUMBERS = re.compile(rb"(?<![^\0])(\d{1,3}\.\d{1,3}\.\d{1,5})(?:-dev)?\0")
_BARE_VERSION_TEXTS = {
    "onnxruntime": _THREE_NUMBERS,
    "llama.cpp": _THREE_NUMBERS,
    "ggml": _THREE_NUMBERS,
    "ncnn": re.compile(rb"1\.0\.(20\d{6})\0"),
}
_FILE_VERSION = re.compile(r"lib(?:llama|ggml-base)\.so\.(\d+\.\d+\.\d+)")


@dataclass(frozen=True)
class Stated:
    name: str
    version: str | None
    """LiteRT states TensorFlow's version, in which its operators are dated. TVM states none."""


def identify(library: ElfFile) -> Stated | None:
    names = (_ENTRY_POINTS.get(symbol.name) for symbol in library.exports)
    if (name := next(filter(None, names), None)) is None:
        return None
    # A library may also hold the versions that its operators first came in, so the newest counts.
    return Stated(name, max(_stated_versions(name, library), key=Version.parse, default=None))


def guess(library: ElfFile, file_names: Iterable[str]) -> Stated | None:
    """For those that `identify` does not know."""
    exported = {symbol.name for symbol in library.exports}
    names = (name for entry, name in _OTHER_ENTRY_POINTS.items() if entry in exported)
    if (name := next(names, None)) is None:
        return None
    named = (match[1] for match in map(_FILE_VERSION.fullmatch, file_names) if match)
    return Stated(name, _only_version(library, name) or next(named, None))


def _stated_versions(name: str, library: ElfFile) -> list[str]:
    if name == "onnxruntime":
        tags = map(_ONNXRUNTIME_TAG.fullmatch, library.version_definitions)
        return [tag[1] for tag in tags if tag]
    if pattern := _VERSION_TEXTS.get(name):
        return [text.decode() for block in library.constants for text in pattern.findall(block)]
    return []


def _only_version(library: ElfFile, name: str) -> str | None:
    """Among several such strings, none can be told to be the library's own."""
    if (pattern := _BARE_VERSION_TEXTS.get(name)) is None:
        return None
    texts = {text for block in library.constants for text in pattern.findall(block)}
    return str(texts.pop().decode()) if len(texts) == 1 else None
