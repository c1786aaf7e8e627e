"""ACL's internal headers, which ONNX Runtime's provider includes and few prebuilts ship."""

import filecmp
from dataclasses import replace
from pathlib import Path

from orchestrator.config.context import Context
from orchestrator.config.prebuilts import Headers
from orchestrator.config.recipes import Recipe, same_release
from orchestrator.host.errors import InputError
from orchestrator.packages.prebuilt.headers import FoundHeaders, of_recipe
from orchestrator.packages.prebuilt.inspection import Inspected

_INCLUDED = Path("src/cpu/operators/CpuConv2d.h")
_FOLDERS = ("arm_compute", "half", "src", "support")


def supplied(acl: Inspected, recipe: Recipe, context: Context) -> Inspected:
    """They lay out the library's own classes, so only those of the same release will do."""
    own = acl.headers.files
    if _INCLUDED in own:
        return acl
    stated = acl.version or acl.headers.version
    version = next((each for each in recipe.sources if stated and same_release(each, stated)), None)
    if version is None:
        key = f"prebuilt.{acl.name}.headers"
        release = f"is {stated}" if stated else "states no release"
        raise InputError(
            f"{acl.prebuilt.place}: ONNX Runtime needs ACL's internal headers, such as "
            f"{_INCLUDED}, and prebuilt {acl.name} lacks them. crossarm has those of "
            f"{', '.join(recipe.sources)}, but this {release}",
            f"point {key} at the source of its release"
            + ("" if stated else f", or set {key}.version"),
        )
    found = of_recipe(recipe, version, context).items()
    theirs = {name: path for name, path in found if name.parts[0] in _FOLDERS}
    context.progress.note(f"{acl.name}: its internal headers come from the source of ACL {version}")
    shared = sorted(own.keys() & theirs.keys())
    if changed := [name for name in shared if not filecmp.cmp(own[name], theirs[name], False)]:
        context.progress.warning(
            f"{acl.name}: {changed[0]} differs from that of ACL {version}, so its internal headers "
            "may differ too, which would corrupt memory\n"
            f"  fix: point prebuilt.{acl.name}.headers at the source that it was built from"
        )
    headers = FoundHeaders({**theirs, **own}, version)
    return replace(acl, headers=headers, more_headers=Headers(recipe=recipe, version=version))
