"""`--docker`: one crossarm command, done in a container of the build image."""

import os
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from orchestrator.build import build_folder, compile_commands
from orchestrator.build.plan import Plan
from orchestrator.config.context import Context
from orchestrator.docker import base_image, build_image, mounts
from orchestrator.docker.build_image import HOME, PREFIX
from orchestrator.docker.engine import ContainerConfig, Engine, Mount, Writer
from orchestrator.host import atomic, download
from orchestrator.host.cache import Cache, lock_of

_RESULTS = ("stage", "refused", "debug")


@dataclass(frozen=True)
class Command:
    arguments: Sequence[str]
    started_in: Path
    """Messages give paths from here."""
    targets: Sequence[str]
    """As --target names them."""
    writes: Sequence[Path]
    locked: bool


def run(
    engine: Engine,
    command: Command,
    plans: Sequence[Plan],
    context: Context,
    streams: tuple[Writer, Writer],
) -> int:
    manifest = plans[0].manifest
    shared = mounts.shared(manifest, command.targets, command.writes, context.settings)
    base = base_image.resolve(engine, manifest, context, locked=command.locked)
    image = build_image.find_or_build(engine, base, plans, context)
    mounted = [*shared.mounts, *_cache_mounts(context.cache), *map(_cell_mount, plans)]
    # Not as the container's own folder, which Podman wants to exist before anything is mounted.
    entering = ["/bin/sh", "-c", 'cd "$0" 2>/dev/null; exec "$@"', str(command.started_in)]
    config = ContainerConfig(
        image,
        [*entering, str(PREFIX / "bin/crossarm"), "-C", str(Path.cwd()), *command.arguments],
        {"HOME": str(Path.home()), "USER": "builder", **shared.env, "CROSSARM_OFFLINE": "1"},
        PREFIX,
        mounted,
        _home(mounted),
    )
    context.progress.note(f"working in the image {image}, with the network off")
    before = [_change_times(_own_folder(plan)) for plan in plans]
    with compile_commands.kept(manifest.folder / "build"):
        status = engine.run(config, *streams)
    for plan, former in zip(plans, before, strict=True):
        now = _change_times(_own_folder(plan))
        _copy_out(plan, context, has_results=any(now) and (status == 0 or now != former))
    return status


def _home(mounts: Sequence[Mount]) -> list[Path]:
    """Tools may write there, and the manifest's paths may start from it."""
    home = Path.home()
    is_taken = home == Path("/") or any(home.is_relative_to(each.target) for each in mounts)
    return [] if is_taken else [home]


def _cache_mounts(cache: Cache) -> list[Mount]:
    """Containers keep a cache of their own, as what is in one names its path. Downloads, which go
    by their content, are this machine's: nothing can be fetched in there."""
    kept = cache.folder("containers")

    def within(path: Path) -> Path:
        return path.relative_to(cache.home)

    mounts = [Mount(kept, HOME, is_writable=True)]
    for folder in (download.store(cache), cache.folder("origins")):
        folder.mkdir(parents=True, exist_ok=True)
        (kept / within(folder)).mkdir(parents=True, exist_ok=True)  # or root would own it
        mounts.append(Mount(folder, HOME / within(folder), is_writable=True))
    for choice in cache.folder("sysroots").glob("choice-*.json"):
        atomic.write(kept / within(choice), choice.read_bytes())
    lock_of(kept).touch()
    return mounts


def _own_folder(plan: Plan) -> Path:
    return build_folder.in_docker(plan.folder)


def _cell_mount(plan: Plan) -> Mount:
    for folder in (plan.folder, _own_folder(plan)):
        build_folder.claim(folder)
    return Mount(_own_folder(plan).resolve(), plan.folder.resolve(), is_writable=True)


def _copy_out(plan: Plan, context: Context, *, has_results: bool) -> None:
    """So that the stage and the logs are where the container said that they are."""
    own = _own_folder(plan)
    with context.cache.locked(plan.folder, f"the build of {plan.title}", context.progress):
        if (own / "logs").is_dir():
            shutil.copytree(own / "logs", plan.folder / "logs", dirs_exist_ok=True)
        for name in _RESULTS if has_results else ():
            _mirror(own / name, plan.folder / name)


def _change_times(folder: Path) -> list[int]:
    paths = (folder / name for name in _RESULTS)
    return [path.stat().st_ctime_ns if path.exists() else 0 for path in paths]


def _mirror(source: Path, copy: Path) -> None:
    if not source.is_dir():
        atomic.discard(copy)
        return
    scratch = copy.with_name(f"{atomic.SCRATCH_PREFIX}{copy.name}")
    atomic.remove(scratch)
    shutil.copytree(source, scratch, symlinks=True, copy_function=_link_or_copy)
    atomic.swap(scratch, copy)


def _link_or_copy(source: str, copy: str) -> None:
    try:
        os.link(source, copy)
    except OSError:
        shutil.copy2(source, copy)
