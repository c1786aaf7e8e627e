"""build --verify-reproducible"""

import os
import pickle
import shutil
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from orchestrator.build import adjustments
from orchestrator.build.plan import Plan
from orchestrator.build.project import layout
from orchestrator.build.stage import debug_files
from orchestrator.build.systems import find_build_system
from orchestrator.bundle.reproducible import comparison, copies
from orchestrator.config.context import Context
from orchestrator.host import atomic, credentials, logged, process
from orchestrator.host.errors import WorkError
from orchestrator.host.settings import Settings
from orchestrator.host.tree import files_under

_REBUILD = (sys.executable, "-P", "-u", "-m", "orchestrator.bundle.reproducible.rebuild")
_WITH_OTHER_UMASK = (
    *("sh", "-c", 'case $(umask) in *77) umask 022 ;; *) umask 077 ;; esac; exec "$@"', "sh"),
)
_SHARED_WORK = (
    *("CROSSARM_CONAN_REMOTE", "CROSSARM_CONAN_UPLOAD"),
    *("CROSSARM_CCACHE_REMOTE", "CROSSARM_WORKERS"),
)
_KEPT = "unreproducible"
_RESULTS = ("stage", debug_files.FOLDER, "logs")
_NOBODY = 65534


def verify(plan: Plan, context: Context) -> str:
    """For a cell that has been built, so that all is downloaded. Returns what was found."""
    kept, other_user = plan.folder / _KEPT, _as_another_user()
    atomic.remove(kept)
    scratch = Path(tempfile.mkdtemp(dir=context.cache.folder(), prefix=atomic.SCRATCH_PREFIX))
    try:
        second = _build(plan, scratch / "another-place", kept / "second", other_user, context)
    finally:
        atomic.remove(scratch)
    if found := comparison.first_difference(plan.folder, second):
        _keep(plan.folder, kept / "first", partial(shutil.copytree, symlinks=True))
        raise WorkError(
            f"{plan.title} is not reproducible: {found}",
            "keep times, paths, users' names and random numbers out of the build, and let each "
            f"rule name all its inputs; both results are in {kept}",
        )
    count = len(files_under(plan.stage))
    atomic.remove(kept)
    user = "user" if other_user else "user's name"
    return (
        f"{plan.title}: reproducible: {count} file{'s' * (count != 1)} the same with another "
        f"folder, {user}, time zone, locale, umask and job count, and an empty cache"
    )


def _build(plan: Plan, place: Path, kept: Path, prefix: list[str], context: Context) -> Path:
    """Its stage, debug files and logs end up in `kept`."""
    title = f"{plan.title} afresh"
    with context.progress.step(f"Building {title}") as step:
        copy, _ = layout(plan, adjustments.recall(plan))
        source = find_build_system(plan.manifest)[1]
        written = copy.copied if copy else ()
        project = copies.fresh_project(
            plan.manifest.folder, source, written, place / "tree", context.cache
        )
        order = place / "order"
        choice = (plan.target, plan.manifest.build.type, plan.cell_id, plan.toolchain.is_emulated)
        order.write_bytes(pickle.dumps(choice))
        home = copies.fresh_cache(place / "cache", context.cache)
        env = _environment(home, context.settings) | _other_surroundings(plan, context.settings)
        argv, log = [*prefix, *_WITH_OTHER_UMASK, *_REBUILD, str(order)], kept / "build.log"
        try:
            logged.run(f"building {title}", argv, env=env, cwd=project, log=log, step=step)
        except WorkError as error:
            hint = (
                "it built in its own folder, so look for what ties it to that folder, user or "
                f"umask; the tools' logs are in {kept / 'logs'}"
            )
            raise WorkError(error.message, hint) from None
        finally:
            _keep(project / plan.folder.relative_to(plan.manifest.folder), kept, shutil.move)
    return kept


def _keep(cell: Path, kept: Path, transfer: Callable[[Path, Path], object]) -> None:
    for name in (name for name in _RESULTS if (cell / name).is_dir()):
        transfer(cell / name, kept / name)


def _environment(home: Path, settings: Settings) -> dict[str, str]:
    """Nothing that was built before can be reached from it."""
    inherited = credentials.withheld(settings.variables)
    kept = {k: v for k, v in inherited.items() if k not in _SHARED_WORK}
    return kept | {"CROSSARM_HOME": str(home), "CCACHE_DISABLE": "1", "GIT_OPTIONAL_LOCKS": "0"}


def _other_surroundings(plan: Plan, settings: Settings) -> dict[str, str]:
    heaviest = max((each.recipe.gibibytes_per_job for each in plan.requirements), default=1)
    return {
        "CROSSARM_JOBS": str(settings.jobs(heaviest) - 1 or 2),
        "TZ": "XXX-14",
        **dict.fromkeys(("USER", "LOGNAME"), "another-user"),
        **dict.fromkeys(("LANG", "LC_ALL"), "tr_TR.UTF-8"),
        "LANGUAGE": "tr",
    }


def _as_another_user() -> list[str]:
    """What goes before a command, where a user namespace can be had."""
    user = _NOBODY if os.getuid() != _NOBODY else 1
    if unshare := shutil.which("unshare"):
        prefix = [unshare, "--user", f"--map-user={user}", f"--map-group={user}", "--"]
        if process.capture([*prefix, sys.executable, "-V"], env=os.environ).status == 0:
            return prefix
    return []
