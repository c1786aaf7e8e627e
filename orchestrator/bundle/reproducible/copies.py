"""A project and a cache in another place, with nothing in them that was built."""

import os
import shutil
from collections.abc import Sequence
from pathlib import Path

from orchestrator.build.steps import private_copy
from orchestrator.build.steps.private_copy import PrivateCopy
from orchestrator.host import tree
from orchestrator.host.cache import Cache, is_filled

_DOWNLOADED = ("downloads", "features", "origins", "sysroots", "unpacked", "wheels", "zig")
_AGE_NS = 400 * 86400 * 10**9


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
