"""New projects from the templates in templates/init/, and manifests for existing ones."""

import json
import os
import re
import shlex
import unicodedata
from collections.abc import Container, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from orchestrator.config import targets
from orchestrator.config.location import FILE_NAMES
from orchestrator.config.manifest import BUILD_SYSTEMS
from orchestrator.config.values import match_name
from orchestrator.host import outputs, templates
from orchestrator.host.data import data_dir
from orchestrator.host.errors import InputError, suggest
from orchestrator.host.progress import Progress
from orchestrator.init import existing, python_project
from orchestrator.toolchain import render

_SHARED, _ADOPTED, _ADOPTED_PYTHON = "_shared", "_adopted", "_adopted-python"
_PYTHON = "Python"
_IGNORE_FILE = Path(".gitignore")
_RESERVED_NAMES = ("all", "clean", "help", "install", "test", "package", "src", "build")


@dataclass(frozen=True)
class Created:
    files: tuple[Path, ...]
    adopted: str | None
    """The build system of the project that was there, or Python."""
    unignored: tuple[str, ...]
    """Folders that builds write, and that the .gitignore which was there does not list."""


def template_names() -> list[str]:
    folders = (data_dir("templates") / "init").iterdir()
    return sorted(folder.name for folder in folders if not folder.name.startswith("_"))


def create_project(
    folder: Path, template: str | None, target_names: Sequence[str], *, force: bool = False
) -> Created:
    """Write all the files, or none of them if one would be overwritten."""
    if (chosen := match_name(template or "default", template_names())) is None:
        raise InputError(f'unknown template "{template}"', suggest(str(template), template_names()))
    render.check_path(folder.resolve())
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file", "name a folder for the project")
    manifest = next((name for name in FILE_NAMES if (folder / name).exists()), FILE_NAMES[0])
    if outputs.found_at(folder / manifest, outputs.never_ours).is_refused and not force:
        raise InputError(
            f"{folder / manifest} exists; nothing was written",
            "edit it, or run crossarm build; --force overwrites it",
        )
    system, is_named = existing.build_system_in(folder) or (None, False)
    # Beside Python alone, a makefile holds chores.
    may_be_python = not system or (system == "make" and not existing.has_compiled_sources(folder))
    if python := python_project.found_in(folder) if may_be_python else None:
        system = _PYTHON
    name = folder.resolve().name
    listed = ", ".join(dict.fromkeys(_listed(each, folder) for each in target_names))
    if system and not template:
        name = re.sub(r"[-_]v?\d+\.\d.*", "", name)  # as a release's archive unpacks
        values = {"system": system, "is_named": is_named, "item": _item}
        values |= vars(python) if python else {}
        contents = _contents(
            _ADOPTED_PYTHON if python else _ADOPTED, _project_name(name), listed, **values
        )
        contents[_IGNORE_FILE] = _contents(_SHARED, name, listed)[_IGNORE_FILE]
    else:
        name = _project_name(name)
        shared = _contents(_SHARED, name, listed)
        shared = {_IGNORE_FILE: shared[_IGNORE_FILE]} if chosen == _PYTHON.lower() else shared
        contents = shared | _contents(chosen, name, listed)
        if not system and not (template and force):
            _refuse_others_code(folder, contents if force else ())
    contents[Path(manifest)] = contents.pop(Path(FILE_NAMES[0]))
    ignored = contents.pop(_IGNORE_FILE) if os.path.lexists(folder / _IGNORE_FILE) else ""
    if system and template and not force:
        raise InputError(
            f"{folder} already has a {system} project; nothing was written",
            "leave out --template to adopt it; --force overwrites its files",
        )
    # What init writes is the user's from then on.
    files = {folder / place: text for place, text in contents.items()}
    for path in files:
        outputs.check_file(path, "the project's file", outputs.never_ours, force=force)
    for path, text in files.items():
        outputs.write_file(path, text, outputs.never_ours, Progress(), force=force)
    return Created(tuple(files), None if template else system, _unignored(ignored, folder))


def _unignored(ignored: str, project: Path) -> tuple[str, ...]:
    file = project / _IGNORE_FILE
    text = file.read_text("utf-8-sig", errors="replace") if file.is_file() else ""
    patterns = [
        word.removesuffix("/*").removeprefix("**/").strip("/") for word in text.splitlines()
    ]
    return tuple(
        name for name in ignored.split() if not any(fnmatchcase(name[:-1], p) for p in patterns)
    )


def _refuse_others_code(folder: Path, overwritten: Container[Path]) -> None:
    if (code := existing.code_in(folder, overwritten)) is None:
        return
    new = "for a new project, name a new folder"
    if code.is_buildable:
        inner = shlex.quote(str(folder / code.file.parent))
        hint = f"adopt it with `crossarm init {inner}`; {new}"
    elif code.kind == _PYTHON:
        hint = f"to adopt it, list its packages in requirements.txt in {folder}; {new}"
    else:
        *others, last = BUILD_SYSTEMS
        hint = (
            f"crossarm builds {', '.join(others)} and {last} projects, so add such a build file; "
            f"or check what your own build makes with `crossarm audit`; {new}"
        )
    raise InputError(
        f"{folder / code.file} exists, so the folder already holds a project ({code.kind}); "
        "nothing was written",
        hint,
    )


def _listed(target: str, project: Path) -> str:
    """The manifest's paths start from its own folder."""
    found = targets.find_target(target)
    if targets.is_path(target):
        target = os.path.relpath(Path(target).expanduser(), project)
    elif not found.is_native:  # so that whoever reads the manifest sees the system
        target = found.name
    return _item(target)


def _item(text: str) -> str:
    """Of a YAML list."""
    return text if re.fullmatch(r"[\w./-]+", text) else json.dumps(text.replace("${", "$${"))


def _contents(template: str, name: str, listed_targets: str, **values: object) -> dict[Path, str]:
    root = data_dir("templates")
    folder, contents = root / "init" / template, {}
    for file in sorted(f for f in folder.rglob("*") if f.is_file() and f.suffix != ".pyc"):
        place = Path(str(file.relative_to(folder)).replace("dot-", ".").removesuffix(".j2"))
        if file.suffix == ".j2":
            source = str(file.relative_to(root))
            contents[place] = templates.render(source, name=name, targets=listed_targets, **values)
        else:
            contents[place] = file.read_text(encoding="utf-8")
    return contents


def _project_name(folder_name: str) -> str:
    """A name that CMake, SCons, YAML and the shell all take as it is."""
    plain = unicodedata.normalize("NFKD", folder_name).encode("ascii", "ignore").decode()
    name = re.sub(r"[^A-Za-z0-9_]+", "-", plain).strip("-") or "app"
    return f"{name}-app" if name.lower() in _RESERVED_NAMES else name
