"""Which inference runtime a library is, and the version that it states."""

import re
from dataclasses import dataclass

from orchestrator.binary.elf import ElfFile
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


@dataclass(frozen=True)
class Runtime:
    name: str
    version: str | None
    """LiteRT states TensorFlow's version, in which its operators are dated. TVM states none."""


def identify(library: ElfFile) -> Runtime | None:
    names = (_ENTRY_POINTS.get(symbol.name) for symbol in library.exports)
    if (name := next(filter(None, names), None)) is None:
        return None
    # A library may also hold the versions that its operators first came in, so the newest counts.
    return Runtime(name, max(_stated_versions(name, library), key=Version.parse, default=None))


def _stated_versions(name: str, library: ElfFile) -> list[str]:
    if name == "onnxruntime":
        tags = map(_ONNXRUNTIME_TAG.fullmatch, library.version_definitions)
        return [tag[1] for tag in tags if tag]
    if pattern := _VERSION_TEXTS.get(name):
        return [text.decode() for block in library.constants for text in pattern.findall(block)]
    return []
