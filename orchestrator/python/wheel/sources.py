"""The copy of a folder or an sdist that a backend may write to."""

import os
import re
import shutil
import tomllib
from collections.abc import Container
from contextlib import suppress
from pathlib import Path

from packaging.utils import canonicalize_name

from orchestrator.binary.unpack import unpack
from orchestrator.config.location import find_manifest
from orchestrator.host import machine, tree
from orchestrator.host.cache import Cache
from orchestrator.host.errors import InputError

UNNAMED = "project"

_BUILD_FILES = ("pyproject.toml", "setup.py")
_MARKS_OF_NO_SOURCE = (
    *(tree.BUILD_FOLDER_MARK, "CACHEDIR.TAG", "pyvenv.cfg", "conda-meta"),
    *("CMakeCache.txt", "meson-private"),
)
_LEFT_BY_BUILDS = re.compile(
    r"(.*/)?(__pycache__|[^/]+\.egg-info|\.tox|\.nox|\.eggs|_skbuild|\.pytest_cache)"
    r"|dist|wheelhouse|build/(\.[^/]+|lib|(lib|temp|bdist)\.[^/]+|scripts-[^/]+)"
)
_LARGEST_COPIED = 64 << 20


def is_project(folder: Path) -> bool:
    return any((folder / name).is_file() for name in _BUILD_FILES)


def check(source: Path) -> None:
    if source.is_dir() and not is_project(source):
        raise InputError(
            f"{source} has no pyproject.toml or setup.py, so it is no Python project",
            "name a folder that has one, an sdist, or a requirement such as markupsafe",
        )
    if source.suffix == ".whl":
        raise InputError(
            f"{source} is a wheel already", "name its sources, or check it with crossarm audit"
        )


def name_of(source: Path) -> str:
    """As far as it is known before a build. A folder's own name must not matter."""
    name = re.sub(r"-\d.*|\.(tar.*|tgz|zip)$", "", source.name) if source.is_file() else ""
    with suppress(OSError, ValueError, LookupError, TypeError):
        name = str(tomllib.loads((source / _BUILD_FILES[0]).read_text("utf-8"))["project"]["name"])
    return canonicalize_name(re.sub(r"[^A-Za-z0-9]", "-", name))[:64].strip("-") or UNNAMED


def copy(source: Path, destination: Path, cache: Cache) -> Path:
    """Gives the place of the build file. A folder brings the repository or the crossarm project
    around it, as bindings often compile ../src and take their version from git."""
    if source.is_file():
        return _unpacked(source, destination)
    source = source.resolve()
    manifest = find_manifest(source)
    around = (source, tree.repository_of(source), *([manifest.parent] if manifest else ()))
    # A home folder may be a repository, and a CI job's cache may lie in one.
    limit = cache.home if source.is_relative_to(cache.home) else Path.home()
    tops = (each for each in around if each == source or not limit.is_relative_to(each))
    top = min(tops, key=lambda each: len(each.parts))
    _copy_folder(top, destination, source, top, (cache.home, destination.resolve()))
    return destination / source.relative_to(top)


def _unpacked(sdist: Path, destination: Path) -> Path:
    scratch = destination.with_name(f"{destination.name}.unpacked")
    unpack(sdist, scratch)
    folders = (scratch, *sorted(scratch.iterdir()))
    found = list(filter(is_project, folders))
    if not found:
        raise InputError(
            f"{sdist} has no pyproject.toml or setup.py, so it is no sdist",
            "name the archive that `python -m build --sdist` writes, or the project's folder",
        )
    now = scratch.stat().st_mtime
    for path in tree.files_under(found[0]):  # or make would take generated files for stale
        os.utime(path, (now, now), follow_symlinks=False)
    return found[0].rename(destination)


def _copy_folder(
    folder: Path, destination: Path, source: Path, top: Path, ours: Container[Path]
) -> None:
    destination.mkdir(parents=True)
    for path in sorted(folder.iterdir()):
        place = destination / path.name
        if not source.is_relative_to(path) and _is_no_source(path, source, top, ours):
            continue
        if path.name == ".git" and folder == top:
            _show_git(path, place)
        elif path.is_symlink():
            real = Path(os.path.realpath(path))
            place.symlink_to(os.path.relpath(real, folder) if real.is_relative_to(top) else real)
        elif path.is_dir():
            _copy_folder(path, place, source, top, ours)
        elif path.is_file() and path.stat().st_size > _LARGEST_COPIED:
            place.symlink_to(path)
        elif path.is_file():
            shutil.copy2(path, place)
            place.chmod(0o755 if path.stat().st_mode & 0o100 else 0o644)


def _is_no_source(path: Path, source: Path, top: Path, ours: Container[Path]) -> bool:
    """What earlier builds left would be packed, or be taken for up to date."""
    name = path.relative_to(source if path.is_relative_to(source) else top)
    return bool(
        _LEFT_BY_BUILDS.fullmatch(str(name))
        or path.match(f"*.cpython-*-{machine.architecture()}-linux-*.so")
        or not (path.is_symlink() or path.is_relative_to(source) or os.access(path, os.R_OK))
        or path in ours
        or any(os.path.lexists(path / mark) for mark in _MARKS_OF_NO_SOURCE)
    )


def _show_git(real: Path, shown: Path) -> None:
    """git rewrites the index when it is asked for a version, so that is a copy."""
    if real.is_file():  # a work tree or a submodule
        real = real.parent / real.read_text("utf-8").removeprefix("gitdir:").strip()
    if not real.is_dir():
        return
    shown.mkdir()
    for path in real.iterdir():
        if path.name == "commondir":
            common = real / path.read_text("utf-8").strip()
            (shown / path.name).write_text(f"{common.resolve()}\n", "utf-8")
        elif path.name == "config":
            lines = path.read_bytes().splitlines(keepends=True)
            kept = (line for line in lines if not re.match(rb"\s*worktree\s*=", line))
            (shown / path.name).write_bytes(b"".join(kept))
        elif path.is_dir():
            (shown / path.name).symlink_to(path.resolve())
        elif path.is_file():
            shutil.copy2(path, shown)
