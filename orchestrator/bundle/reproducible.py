"""`build --verify-reproducible`: building a cell again, and comparing the result with its stage.

The second build has a copy of the project, an empty cache, and another user, time zone and locale.
"""

import os
import pickle
import shutil
import sys
import tempfile
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from orchestrator.binary.elf import difference
from orchestrator.binary.elf.difference import Difference
from orchestrator.build import adjustments
from orchestrator.build.plan import Plan
from orchestrator.build.project import layout
from orchestrator.build.stage import debug_files
from orchestrator.build.steps import private_copy
from orchestrator.build.steps.private_copy import PrivateCopy
from orchestrator.build.systems import find_build_system
from orchestrator.config.context import Context
from orchestrator.host import atomic, credentials, logged, process, tree
from orchestrator.host.cache import Cache, is_filled
from orchestrator.host.errors import WorkError
from orchestrator.host.settings import Settings
from orchestrator.host.tree import files_under, leaves_under

_REBUILD = (sys.executable, "-P", "-u", "-m", "orchestrator.bundle.rebuild")
_WITH_OTHER_UMASK = (
    *("sh", "-c", 'case $(umask) in *77) umask 022 ;; *) umask 077 ;; esac; exec "$@"', "sh"),
)
_REMOTE_SETTINGS = (
    *("CROSSARM_CONAN_REMOTE", "CROSSARM_CONAN_UPLOAD"),
    *("CROSSARM_CCACHE_REMOTE", "CROSSARM_WORKERS"),
)
_KEPT = "unreproducible"
_RESULTS = ("stage", debug_files.FOLDER, "logs")
_NOBODY = 65534
_DOWNLOADED = ("downloads", "features", "origins", "sysroots", "unpacked", "wheels", "zig")
_AGE_NS = 400 * 86400 * 10**9
_MOST_NAMES = 5


def verify(plan: Plan, context: Context) -> str:
    """For a cell that has been built, so that all is downloaded. Returns what was found."""
    kept, other_user = plan.folder / _KEPT, _as_another_user()
    atomic.remove(kept)
    scratch = Path(tempfile.mkdtemp(dir=context.cache.folder(), prefix=atomic.SCRATCH_PREFIX))
    try:
        second = _build_again(plan, scratch / "another-place", kept / "second", other_user, context)
    finally:
        atomic.remove(scratch)
    if found := first_difference(plan.folder, second):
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


def _build_again(plan: Plan, place: Path, kept: Path, prefix: list[str], context: Context) -> Path:
    """Its stage, debug files and logs end up in `kept`."""
    title = f"{plan.title} afresh"
    with context.progress.step(f"Building {title}") as step:
        source, written = _source_folders(plan)
        project = fresh_project(
            plan.manifest.folder, source, written, place / "tree", context.cache
        )
        cell_file = place / "order"
        choice = (plan.target, plan.manifest.build.type, plan.cell_id, plan.toolchain.is_emulated)
        cell_file.write_bytes(pickle.dumps(choice))
        home = fresh_cache(place / "cache", context.cache)
        env = _environment(home, context.settings) | _variations(plan, context.settings)
        argv, log = [*prefix, *_WITH_OTHER_UMASK, *_REBUILD, str(cell_file)], kept / "build.log"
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


def _source_folders(plan: Plan) -> tuple[Path, Sequence[Path]]:
    """The folder with the build file, and any others that the build writes in."""
    copy, _ = layout(plan, adjustments.recall(plan))
    return find_build_system(plan.manifest)[1], copy.copied if copy else ()


def _keep(cell: Path, kept: Path, transfer: Callable[[Path, Path], object]) -> None:
    for name in (name for name in _RESULTS if (cell / name).is_dir()):
        transfer(cell / name, kept / name)


def _environment(home: Path, settings: Settings) -> dict[str, str]:
    """Nothing that was built before can be reached from it."""
    inherited = credentials.withheld(settings.variables)
    kept = {k: v for k, v in inherited.items() if k not in _REMOTE_SETTINGS}
    return kept | {"CROSSARM_HOME": str(home), "CCACHE_DISABLE": "1", "GIT_OPTIONAL_LOCKS": "0"}


def _variations(plan: Plan, settings: Settings) -> dict[str, str]:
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


def fresh_cache(home: Path, cache: Cache) -> Path:
    """It has the real one's downloads and installed tools."""
    real = cache.folder()
    tools = [f"tools/{path.name}" for path in real.glob("tools/*") if is_filled(path)]
    for name in (*_DOWNLOADED, *tools):
        if (real / name).is_dir():
            (link := home / real.name / name).parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(real / name)
    return home


def fresh_project(
    project: Path, source: Path, written: Sequence[Path], into: Path, cache: Cache
) -> Path:
    """`written` are further folders that the build writes in. Files are made in the opposite order,
    and are older."""
    project = project.resolve()
    layout = PrivateCopy(private_copy.top_of(project, source), into, (project, source, *written))
    for folder in layout.surround(with_git=True):
        if folder.is_dir():
            _copy_folder(folder, layout.place_of(folder), (project / "dist", cache.home))
    copy = layout.place_of(project)
    renamed = copy.with_name(f"{copy.name[:100]}-renamed")
    stands_alone = tree.repository_of(project) == project and source.is_relative_to(project)
    if stands_alone and not os.path.lexists(renamed):
        copy.rename(renamed)
        copy.symlink_to(renamed.name)
        return renamed
    return copy


def _copy_folder(folder: Path, copy: Path, left_out: Sequence[Path]) -> None:
    copy.mkdir(parents=True, exist_ok=True)
    for path in sorted(folder.iterdir(), reverse=True):
        place = copy / path.name
        if path in left_out or _is_built(path):
            continue
        if path.is_symlink():
            place.symlink_to(path.readlink())
        elif not os.access(path, os.R_OK) or _is_no_source(path):
            place.symlink_to(path)
        elif path.is_dir():
            _copy_folder(path, place, left_out)
        elif path.is_file():
            status = path.stat()
            shutil.copyfile(path, place)
            place.chmod(status.st_mode & 0o700 | 0o600)
            # All by the same, as make compares them.
            os.utime(place, ns=(status.st_atime_ns, max(0, status.st_mtime_ns - _AGE_NS)))


def _is_built(path: Path) -> bool:
    """A cell's folder; or build/ as a link, through which the copy would build in the real one."""
    if os.path.lexists(path / tree.BUILD_FOLDER_MARK):
        return True
    return path.is_symlink() and path.is_dir() and any(path.glob(f"*/{tree.BUILD_FOLDER_MARK}"))


def _is_no_source(path: Path) -> bool:
    return path.is_dir() and (path.name == ".git" or os.path.lexists(path / "pyvenv.cfg"))


def first_difference(first: Path, second: Path) -> str | None:
    """Each folder holds a stage, and its debug files."""
    stages = first / "stage", second / "stage"
    names = sorted({path.relative_to(stage) for stage in stages for path in leaves_under(stage)})
    debug = debug_files.of_stage(stages[0]) | debug_files.of_stage(stages[1])
    told = {name: _compared(name, stages[0] / name, stages[1] / name, debug) for name in names}
    found = {str(name): lines for name, lines in told.items() if lines}
    if not found:
        return None
    name, *others = found
    return "\n  ".join([*found[name], *([f"other files: {_listed(others)}"] if others else [])])


def _compared(name: Path, one: Path, other: Path, debug: dict[Path, Path]) -> list[str]:
    if _kind(one) != _kind(other):
        return [f"{name} differs", *_sides(_kind(one), _kind(other))]
    if one.is_symlink() or one.is_dir():
        return []
    found = difference.between(one, other)
    is_unexplained = found is None or found.section == difference.BUILD_ID
    has_debug = is_unexplained and one in debug and other in debug
    if has_debug and (deeper := difference.between(debug[one], debug[other])):
        return _described(f"the debug file of {name}", deeper)
    return _described(str(name), found) if found else []


def _kind(path: Path) -> str:
    if path.is_symlink():
        return f"a link to {path.readlink()}"
    if not path.is_file():
        return "a folder" if path.is_dir() else "absent"
    return "an executable file" if path.stat().st_mode & 0o100 else "a plain file"


def _described(name: str, found: Difference) -> list[str]:
    member = f"({found.member})" if found.member else ""
    section = f" in section {found.section}," if found.section else ""
    others = [f"other sections: {_listed([*found.other_sections])}"] * bool(found.other_sections)
    return [
        f"{name}{member} differs{section} at byte {found.offset}",
        *_sides(*found.sides),
        *others,
    ]


def _sides(one: str, other: str) -> list[str]:
    return [f"first build:  {one}", f"second build: {other}"]


def _listed(names: list[str]) -> str:
    rest = f" and {len(names) - _MOST_NAMES} more" if names[_MOST_NAMES:] else ""
    return ", ".join(names[:_MOST_NAMES]) + rest
