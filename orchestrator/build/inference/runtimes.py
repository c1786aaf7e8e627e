"""The runtimes of a project that a driver can be put on."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from orchestrator.build import models
from orchestrator.build.plan import Plan
from orchestrator.contract.version import Version
from orchestrator.models.facts import Format
from orchestrator.models.runtimes import READERS, Runtime

if TYPE_CHECKING:  # a project without Python does not load it
    from orchestrator.python.resolution import Distribution

LLAMA = "llama.cpp"

_HEADERS = {
    "onnxruntime": "onnxruntime_c_api.h",
    "litert": "c_api.h",
    "tflite": "c_api.h",
    LLAMA: "llama.h",
}
"""Of each runtime that has a driver, what that includes."""
_WHEELS = {
    "onnxruntime": "onnxruntime",
    "ai-edge-litert": "litert",
    "tflite-runtime": "tflite",
    "llama-cpp-python": LLAMA,
}


@dataclass(frozen=True)
class OwnRuntime:
    runtime: Runtime
    packages: tuple[str, ...] = ()
    """What a driver links, by CMake's names. None for a wheel."""

    @property
    def has_makers_wheel(self) -> bool:
        return self.runtime.name != LLAMA


def reference_series(plan: Plan) -> Version:
    """Of the Python that the reference runs on. Not this machine's, as a lock serves them all."""
    return plan.python.series if plan.python else Version((3, 11))


def own_runtimes(plan: Plan, staged: Iterable["Distribution"]) -> dict[Format, OwnRuntime]:
    """`staged` are a Python application's packages, which come before its libraries."""
    wheels, libraries = list(_in_wheels(staged)), list(_in_libraries(plan))
    found = {}
    for model_format, readers in READERS.items():
        linked = [each for each in libraries if each.runtime.name in readers]
        packages = tuple(dict.fromkeys(name for each in linked for name in each.packages))
        usable = [each for each in wheels if each.runtime.name in readers]
        usable += (OwnRuntime(e.runtime, packages) for e in linked if e.runtime.name in _HEADERS)
        if usable:
            found[model_format] = usable[0]
    return found


def compared(plan: Plan, staged: Iterable["Distribution"]) -> list[OwnRuntime]:
    """Those that need a reference. A tailored library does, even beside a wheel."""
    proven = own_runtimes(plan, ()).values() if plan.is_tailored else ()
    return list(dict.fromkeys((*own_runtimes(plan, staged).values(), *proven)))


def _in_wheels(staged: Iterable["Distribution"]) -> Iterator[OwnRuntime]:
    for each in staged:
        is_variant = each.name in ("onnxruntime-acl", "onnxruntime-gpu")
        if name := "onnxruntime" if is_variant else _WHEELS.get(each.name):
            version = None if name == LLAMA else each.version  # that is its binding's
            yield OwnRuntime(Runtime(name, version, each.file_name or each.name))


def _in_libraries(plan: Plan) -> Iterator[OwnRuntime]:
    for runtime in models.built(plan.requirements):
        yield OwnRuntime(runtime, (runtime.name.removesuffix(".cpp"),))
    for each in plan.prebuilts:
        headers = {header.name for header in each.headers.files}
        for runtime in models.prebuilt([each], plan.target):
            if runtime.name not in _HEADERS or _HEADERS[runtime.name] in headers:
                yield OwnRuntime(runtime, (each.prebuilt.package_name,))
