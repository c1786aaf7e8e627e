"""One entry of the manifest's `prebuilt` section, opened and read for one target."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from orchestrator.binary.known_libraries import AclBuild, embedded_build, identify_runtime
from orchestrator.config.context import Context
from orchestrator.config.manifest import Manifest
from orchestrator.config.prebuilts import Headers, Prebuilt, named_recipe
from orchestrator.config.recipes import Recipe
from orchestrator.config.requirements import library_recipes
from orchestrator.contract.inputs import OnMismatch, PrebuiltAbi
from orchestrator.contract.model import CxxRuntime
from orchestrator.contract.target import Target
from orchestrator.packages.prebuilt import flavours, libraries
from orchestrator.packages.prebuilt.demands import read_demands, time_bits
from orchestrator.packages.prebuilt.headers import FoundHeaders, find_headers
from orchestrator.packages.prebuilt.libraries import Library
from orchestrator.packages.prebuilt.sources import open_source

_UNKNOWN_STRING_ABI = (
    "its C++ interface shows no std::string, so its string ABI could not be told; if the maker "
    "says that it is the old one, set abi.cxx11_abi to false"
)


@dataclass(frozen=True)
class Inspected:
    prebuilt: Prebuilt
    linked: tuple[Library, ...]
    loaded: tuple[Library, ...]
    """The linked libraries, the plugins, and those of this prebuilt that they need."""
    always_linked: tuple[Library, ...]
    headers: FoundHeaders
    demands: PrebuiltAbi
    recipe: Recipe | None
    version: str | None
    runtime: tuple[str, str] | None
    """The inference runtime that it is or brings, and that runtime's version."""
    notes: tuple[str, ...]
    warnings: tuple[str, ...]
    more_headers: Headers | None = None
    """Where crossarm took those that it lacks."""

    @property
    def name(self) -> str:
        return self.prebuilt.name


def inspect(prebuilt: Prebuilt, manifest: Manifest, target: Target, context: Context) -> Inspected:
    prebuilt = prebuilt.for_target(target, context.lock)
    sources = (prebuilt.source, *prebuilt.companions)
    trees = [open_source(source, target, context) for source in sources]
    available = libraries.find_libraries(prebuilt, trees, target)
    linked, flavour_note = _to_link(prebuilt, available, manifest, target)
    near = linked[0].folder
    plugins = libraries.find_plugins(prebuilt.plugins, available, near)
    plugins = [each for each in plugins if all(each.path != other.path for other in linked)]
    loaded = libraries.with_needed([*linked, *plugins], available)
    always_linked = libraries.select(prebuilt.always_link, linked) if prebuilt.always_link else []
    headers = find_headers(prebuilt.headers, trees[0], near, trees[1:], target, context)
    runtime = _find_runtime(loaded, headers)
    recipe = named_recipe(prebuilt) or _recognised(linked)
    stated = _serialiser_version(recipe.name, headers) if recipe else None
    blank = PrebuiltAbi(prebuilt.name, prebuilt.on_mismatch, recipe.name if recipe else None)
    demands = read_demands(blank, linked, loaded, target)
    if target.time_bits:
        # The audit sees which of a shared library's functions are called, and judges only those.
        is_replaceable = prebuilt.on_mismatch is OnMismatch.REBUILD
        judged = [each for each in linked if each.is_static or is_replaceable]
        demands = replace(demands, time_bits=time_bits(judged, headers.files.values()))
    build = embedded_build(each for library in linked for each in library.objects)
    if build and (abi := demands.cxx11_abi):
        evidence = f"{abi.evidence}; ACL v{build.version}"
        demands = replace(demands, cxx11_abi=replace(abi, evidence=evidence))
    is_unknown = demands.has_cxx_interface and demands.cxx11_abi is None
    abi_note = _UNKNOWN_STRING_ABI if is_unknown else None
    static_note = libraries.lost_shared_library(prebuilt, linked, available)
    notes = (prebuilt.note, flavour_note, static_note, build, abi_note, _time_note(demands))
    return Inspected(
        prebuilt=prebuilt,
        linked=tuple(linked),
        loaded=tuple(loaded),
        always_linked=tuple(always_linked),
        headers=headers,
        demands=demands,
        recipe=recipe,
        version=build.version if build else _own_version(prebuilt, linked, runtime) or stated,
        runtime=runtime,
        notes=tuple(str(note) for note in notes if note),
        warnings=tuple(_header_warnings(prebuilt, headers, build, runtime)),
    )


def _time_note(demands: PrebuiltAbi) -> str | None:
    if (seen := demands.time_bits) and seen.value is None:
        return (
            f"{seen.file} does not show the width of its time_t, and {seen.evidence}; ask the maker"
        )
    return None


def _to_link(
    prebuilt: Prebuilt, available: list[Library], manifest: Manifest, target: Target
) -> tuple[list[Library], str | None]:
    """The libraries, and why they are of that flavour."""
    if prebuilt.plugins and not prebuilt.libraries:
        plugins = libraries.select(prebuilt.plugins, available)
        available = [each for each in available if each not in plugins]
        if not available:
            raise prebuilt.plugins[0].error(
                f"every library of prebuilt {prebuilt.name} is a plugin, so none is left to link",
                "name the one to link under libraries, or list the files under data",
            )
    wanted_flavour = prebuilt.flavour.for_target(target) if prebuilt.flavour else None
    selected = libraries.select(prebuilt.libraries, available)
    prefer_static = manifest.requested_abi.cxx_runtime is CxxRuntime.STATIC
    selected = libraries.of_one_kind(selected, prefer_static=prefer_static)
    selected, flavour_note = flavours.choose(prebuilt.name, selected, wanted_flavour, target)
    return libraries.of_one_version(prebuilt, selected), flavour_note


def _recognised(linked: list[Library]) -> Recipe | None:
    names = {library.name for library in linked}
    return next((each for each in library_recipes().values() if names <= set(each.libraries)), None)


def _header_warnings(
    prebuilt: Prebuilt,
    headers: FoundHeaders,
    build: AclBuild | None,
    runtime: tuple[str, str] | None,
) -> list[str]:
    key = f"prebuilt.{prebuilt.name}.headers"
    if not headers.files:
        return [f"it has no headers; if your code needs them, say where they are with {key}"]
    if mismatch := _header_mismatch(runtime, headers):
        return [f"{mismatch}. Point {key} at that release's, or an earlier one's"]
    if build and headers.version and headers.version != build.version:
        return [
            f"the library is ACL {build.version}, but the headers are {headers.version}; a class "
            f"whose layout changed between them would corrupt memory. Point {key} at "
            f"{build.version}'s"
        ]
    if build and headers.version is None and prebuilt.headers.source:
        return [f"cannot tell whether the headers are ACL {build.version}'s; set {key}.version"]
    return []


def _find_runtime(loaded: Sequence[Library], headers: FoundHeaders) -> tuple[str, str] | None:
    """The name and version of the inference runtime that it is, if any."""
    found = (identify_runtime(each) for library in loaded for each in library.objects)
    if (runtime := next(filter(None, found), None)) is None:
        return None
    version = runtime.version
    if runtime.name == "tvm":
        version = _defined(headers, "base.h", "TVM_VERSION")
    return (runtime.name, version) if version else None


def _own_version(
    prebuilt: Prebuilt, linked: Sequence[Library], runtime: tuple[str, str] | None
) -> str | None:
    """Not that of a runtime which it only brings along."""
    if runtime is None:
        return None
    if runtime[0] == prebuilt.package_name:
        return runtime[1]
    is_linked = any(identify_runtime(each) for library in linked for each in library.objects)
    return prebuilt.catalogue_version or (runtime[1] if is_linked else None)


def _header_mismatch(runtime: tuple[str, str] | None, headers: FoundHeaders) -> str | None:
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


def _serialiser_version(recipe: str, headers: FoundHeaders) -> str | None:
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
