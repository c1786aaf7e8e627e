"""One entry of the manifest's `prebuilt` section, opened and read for one target."""

from dataclasses import dataclass, replace

from orchestrator.binary.acl import AclBuild, embedded_build
from orchestrator.contract.inputs import Demands
from orchestrator.contract.model import CxxRuntime
from orchestrator.contract.target import Target
from orchestrator.host.progress import Progress
from orchestrator.packages.prebuilt import flavours, libraries
from orchestrator.packages.prebuilt.demands import read_demands
from orchestrator.packages.prebuilt.headers import FoundHeaders, find_headers
from orchestrator.packages.prebuilt.libraries import Library
from orchestrator.packages.prebuilt.sources import open_source
from orchestrator.project.manifest import Manifest
from orchestrator.project.prebuilts import Prebuilt, named_recipe
from orchestrator.project.recipes import Recipe
from orchestrator.project.requirements import library_recipes

_UNKNOWN_STRING_ABI = (
    "its C++ interface shows no std::string, so its string ABI could not be told; if the maker "
    "says that it is the old one, set abi.cxx11_abi to false"
)


@dataclass(frozen=True)
class Inspected:
    prebuilt: Prebuilt
    linked: tuple[Library, ...]
    loaded: tuple[Library, ...]
    """The linked libraries, and those of this prebuilt that they need."""
    headers: FoundHeaders
    demands: Demands
    recipe: Recipe | None
    version: str | None
    notes: tuple[str, ...]
    warnings: tuple[str, ...]

    @property
    def name(self) -> str:
        return self.prebuilt.name


def inspect(
    prebuilt: Prebuilt, manifest: Manifest, target: Target, progress: Progress
) -> Inspected:
    tree = open_source(prebuilt.source, manifest, target, progress)
    available = libraries.find_libraries(prebuilt, tree, target)
    wanted_flavour = prebuilt.flavour.for_target(target) if prebuilt.flavour else None
    selected = libraries.select(prebuilt.libraries, available)
    prefer_static = manifest.wishes.cxx_runtime is CxxRuntime.STATIC
    selected = libraries.of_one_kind(selected, prefer_static=prefer_static)
    selected, flavour_note = flavours.choose(prebuilt.name, selected, wanted_flavour, target)
    linked = libraries.of_one_version(prebuilt, selected)
    loaded = libraries.with_needed(linked, available)
    headers = find_headers(prebuilt.headers, tree, linked[0].folder, manifest, target, progress)
    recipe = named_recipe(prebuilt) or _recognised(linked)
    blank = Demands(prebuilt.name, prebuilt.on_mismatch, recipe.name if recipe else None)
    demands = read_demands(blank, linked, loaded, target)
    build = embedded_build(each for library in linked for each in library.objects)
    if build and (abi := demands.cxx11_abi):
        evidence = f"{abi.evidence}; ACL v{build.version}"
        demands = replace(demands, cxx11_abi=replace(abi, evidence=evidence))
    is_unknown = demands.has_cxx_interface and demands.cxx11_abi is None
    abi_note = _UNKNOWN_STRING_ABI if is_unknown else None
    return Inspected(
        prebuilt=prebuilt,
        linked=tuple(linked),
        loaded=tuple(loaded),
        headers=headers,
        demands=demands,
        recipe=recipe,
        version=build.version if build else None,
        notes=tuple(str(note) for note in (flavour_note, build, abi_note) if note),
        warnings=tuple(_header_warnings(prebuilt, headers, build)),
    )


def _recognised(linked: list[Library]) -> Recipe | None:
    names = {library.name for library in linked}
    return next((each for each in library_recipes().values() if names <= set(each.libraries)), None)


def _header_warnings(
    prebuilt: Prebuilt, headers: FoundHeaders, build: AclBuild | None
) -> list[str]:
    key = f"prebuilt.{prebuilt.name}.headers"
    if not headers.files:
        return [f"it has no headers; if your code needs them, say where they are with {key}"]
    if build and headers.version and headers.version != build.version:
        return [
            f"the library is ACL {build.version}, but the headers are {headers.version}; a class "
            f"whose layout changed between them would corrupt memory. Point {key} at "
            f"{build.version}'s"
        ]
    if build and headers.version is None and prebuilt.headers.source:
        return [f"cannot tell whether the headers are ACL {build.version}'s; set {key}.version"]
    return []
