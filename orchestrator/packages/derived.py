"""A recipe as a requirement asks for it: sources at hand, with the user's source and patches."""

import shutil
from pathlib import Path

import yaml

from orchestrator.config.archives import Archive
from orchestrator.config.context import Context
from orchestrator.config.recipes import plain_sources
from orchestrator.config.requirements import Requirement
from orchestrator.host import tree
from orchestrator.host.digest import digest, file_sha256
from orchestrator.host.text import from_utf16
from orchestrator.packages import archives, origins
from orchestrator.packages.conan_home import Export


def sources_of(requirement: Requirement) -> list[Archive]:
    """Those that the recipe declares, less the one that the user's own replaces."""
    recipe = requirement.recipe
    if recipe.is_plain:
        return plain_sources(recipe, requirement.version)
    own = None if requirement.origin else recipe.sources.get(requirement.version)
    return list(filter(None, (own, *recipe.parts)))


def fetch_sources(requirement: Requirement, context: Context) -> None:
    """An ordinary Conan recipe downloads for itself, where it may."""
    if context.settings.is_offline or not requirement.recipe.is_plain:
        for source in sources_of(requirement):
            archives.fetch(source, context)
    if requirement.origin:
        origins.fetch(requirement.origin, context)


def export_of(requirement: Requirement, context: Context) -> Export:
    """The changes go into a copy of the recipe, so its revision follows them."""
    name, version, origin = requirement.name, requirement.version, requirement.origin
    export = Export(requirement.recipe.folder, name, version)
    if not origin and not requirement.patches:
        return export
    source = {"sha256": origins.stored(origin, context), "folder": origin.folder} if origin else {}
    patches = {
        f"patches/project/{number}/{patch.name}": patch
        for number, patch in enumerate(requirement.patches, 1)
    }

    def fill(folder: Path) -> None:
        recipe = _writable_copy(export.folder, folder / name)
        data = yaml.safe_load((recipe / "conandata.yml").read_bytes())
        if source:
            data["sources"][version] = source
        listed = data.setdefault("patches", {}).get(version) or []
        data["patches"][version] = listed
        for place, patch in patches.items():
            (recipe / place).parent.mkdir(parents=True)
            # PowerShell's `git diff > FILE` writes UTF-16.
            (recipe / place).write_bytes(from_utf16(patch.read_bytes()))
            listed.append({"patch_file": place})
        (recipe / "conandata.yml").write_text(yaml.safe_dump(data, sort_keys=False))

    contents = {place: file_sha256(patch) for place, patch in patches.items()}
    folder = context.cache.folder(
        "recipes", digest(export.content_digest(), version, source, contents)
    )
    return Export(
        context.cache.filled(folder, f"the recipe of {name}", context.progress, fill) / name,
        name,
        version,
    )


def _writable_copy(folder: Path, copy: Path) -> Path:
    """A recipe's scripts stay executable."""
    for name in tree.walk(folder):
        if (folder / name).is_file():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(folder / name, copy / name)
            (copy / name).chmod((folder / name).stat().st_mode | 0o200)
    return copy
