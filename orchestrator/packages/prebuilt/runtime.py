"""The inference runtime that a prebuilt is, if any, and whether its headers suit it."""

import re
from collections.abc import Sequence

from orchestrator.binary.known_libraries import identify_runtime
from orchestrator.packages.prebuilt.headers import FoundHeaders
from orchestrator.packages.prebuilt.libraries import Library


def find_runtime(loaded: Sequence[Library], headers: FoundHeaders) -> tuple[str, str] | None:
    """Its name and version."""
    found = (identify_runtime(each) for library in loaded for each in library.objects)
    if (runtime := next(filter(None, found), None)) is None:
        return None
    version = runtime.version
    if runtime.name == "tvm":
        version = _defined(headers, "base.h", "TVM_VERSION")
    return (runtime.name, version) if version else None


def header_mismatch(runtime: tuple[str, str] | None, headers: FoundHeaders) -> str | None:
    """ONNX Runtime serves the headers of its own release and of earlier ones."""
    if runtime is None or runtime[0] != "onnxruntime":
        return None
    api = _defined(headers, "onnxruntime_c_api.h", "ORT_API_VERSION")
    if api and api.isdecimal() and int(api) > int(runtime[1].split(".")[1]):
        return (
            f"the library is ONNX Runtime {runtime[1]}, but the headers are 1.{api}'s, "
            "so GetApi would return null"
        )
    return None


def serialiser_version(recipe: str, headers: FoundHeaders) -> str | None:
    """protobuf and FlatBuffers state it in their headers, for generated code to check."""
    if recipe == "protobuf" and (
        number := _defined(headers, "common.h", "GOOGLE_PROTOBUF_VERSION")
    ):
        return ".".join(str(int(float(number)) // 1000**place % 1000) for place in (2, 1, 0))
    if recipe == "flatbuffers":
        names = (f"FLATBUFFERS_VERSION_{part}" for part in ("MAJOR", "MINOR", "REVISION"))
        return ".".join(filter(None, (_defined(headers, "base.h", n) for n in names))) or None
    return None


def _defined(headers: FoundHeaders, file_name: str, macro: str) -> str | None:
    """The dotted number that a macro's value starts with."""
    pattern = re.compile(rf'^#define {macro} "?(\d{{1,9}}(?:\.\d{{1,9}})*)', re.MULTILINE)
    for name, path in headers.files.items():
        if name.name == file_name and (match := pattern.search(path.read_text(errors="replace"))):
            return match[1]
    return None
