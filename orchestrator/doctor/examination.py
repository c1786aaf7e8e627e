"""All the checks, in an order in which a fault explains what is skipped after it."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from orchestrator.config.context import Context
from orchestrator.config.location import find_manifest
from orchestrator.config.manifest import Manifest, load_manifest
from orchestrator.config.targets import find_target
from orchestrator.contract.target import NATIVE
from orchestrator.doctor import machine
from orchestrator.doctor.checks import Check, State, attempt
from orchestrator.doctor.target import check_target

_WITHOUT_A_PROJECT = ("rpi4", NATIVE)


def examine(folder: Path, names: Sequence[str] | None, context: Context) -> Iterator[Check]:
    """With the toolchains of the project around `folder`, if there is one."""
    project = load_manifest(folder) if find_manifest(folder) else None
    context = context.following_lock_of(folder)
    manifest = project or Manifest(folder, "", tuple(map(find_target, _WITHOUT_A_PROJECT)))
    targets = dict.fromkeys(map(find_target, names)) if names else manifest.targets
    elsewhere = "set CROSSARM_HOME to a folder on another disk"
    yield (
        disk := attempt(
            "cache disk", lambda: machine.use_disk(context.cache.home, elsewhere, context.cache)
        )
    )
    if project:
        yield attempt(
            "project disk",
            lambda: machine.use_disk(project.folder, "move the project", context.cache),
        )
    if disk.state is State.OK:
        yield attempt("build tools", lambda: machine.use_tools(context))
        for target in targets:
            yield from check_target(manifest, target, context)
    else:
        yield Check("tools and toolchains", State.SKIPPED, "they are installed in the cache")
    yield attempt("Docker", machine.use_docker, is_needed=False)
