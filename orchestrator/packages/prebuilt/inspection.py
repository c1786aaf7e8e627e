"""One entry of the manifest's `prebuilt` section, opened and read for one target."""

from dataclasses import dataclass, replace

from orchestrator.binary.known_libraries import AclBuild, embedded_build
from orchestrator.config.context import Context
from orchestrator.config.manifest import Manifest
from orchestrator.config.prebuilts import Prebuilt, named_recipe
from orchestrator.config.recipes import Recipe
from orchestrator.config.requirements import library_recipes
from orchestrator.contract.inputs import PrebuiltAbi
from orchestrator.contract.model import CxxRuntime
from orchestrator.contract.target import Target
from orchestrator.packages.prebuilt import flavours, libraries
from orchestrator.packages.prebuilt.demands import read_demands
from orchestrator.packages.prebuilt.headers import FoundHeaders, find_headers
from orchestrator.packages.prebuilt.libraries import Library
from orchestrator.packages.prebuilt.runtime import find_runtime, header_mismatch, serialiser_version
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
    """The inference runtime that it is, and that runtime's version."""
    notes: tuple[str, ...]
    warnings: tuple[str, ...]

    @property
    def name(self) -> str:
        return self.prebuilt.name


def inspect(prebuilt: Prebuilt, manifest: Manifest, target: Target, context: Context) -> Inspected:
    prebuilt = prebuilt.for_target(target, context.lock)
    sources = (prebuilt.source, *prebuilt.companions)
    trees = [open_source(source, manifest, target, context) for source in sources]
    available = libraries.find_libraries(prebuilt, trees, target)
    linked, flavour_note = _to_link(prebuilt, available, manifest, target)
    near = linked[0].folder
    plugins = libraries.find_plugins(prebuilt.plugins, available, near)
    plugins = [each for each in plugins if all(each.path != other.path for other in linked)]
    loaded = libraries.with_needed([*linked, *plugins], available)
    always_linked = libraries.select(prebuilt.always_link, linked) if prebuilt.always_link else []
    headers = find_headers(prebuilt.headers, trees[0], near, trees[1:], manifest, target, context)
    runtime = find_runtime(loaded, headers)
    recipe = named_recipe(prebuilt) or _recognised(linked)
    stated = serialiser_version(recipe.name, headers) if recipe else None
    blank = PrebuiltAbi(prebuilt.name, prebuilt.on_mismatch, recipe.name if recipe else None)
    demands = read_demands(blank, linked, loaded, target)
    build = embedded_build(each for library in linked for each in library.objects)
    if build and (abi := demands.cxx11_abi):
        evidence = f"{abi.evidence}; ACL v{build.version}"
        demands = replace(demands, cxx11_abi=replace(abi, evidence=evidence))
    is_unknown = demands.has_cxx_interface and demands.cxx11_abi is None
    abi_note = _UNKNOWN_STRING_ABI if is_unknown else None
    static_note = libraries.lost_shared_library(prebuilt, linked, available)
    notes = (prebuilt.note, flavour_note, static_note, build, abi_note)
    return Inspected(
        prebuilt=prebuilt,
        linked=tuple(linked),
        loaded=tuple(loaded),
        always_linked=tuple(always_linked),
        headers=headers,
        demands=demands,
        recipe=recipe,
        version=build.version if build else runtime[1] if runtime else stated,
        runtime=runtime,
        notes=tuple(str(note) for note in notes if note),
        warnings=tuple(_header_warnings(prebuilt, headers, build, runtime)),
    )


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
    if mismatch := header_mismatch(runtime, headers):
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
