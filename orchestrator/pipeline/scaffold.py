"""New projects, from the templates in templates/init/."""

import re
import unicodedata
from pathlib import Path

from orchestrator.host import templates
from orchestrator.host.data import data_dir
from orchestrator.host.errors import InputError, suggest
from orchestrator.project.document import spelled
from orchestrator.toolchain import render

_SHARED = "_shared"
_RESERVED_NAMES = ("all", "clean", "help", "install", "test", "package", "src", "build")


def template_names() -> list[str]:
    folders = (data_dir("templates") / "init").iterdir()
    return sorted(folder.name for folder in folders if folder.name != _SHARED)


def create_project(folder: Path, template: str) -> list[Path]:
    """Write the template's files, or none of them if one would be overwritten."""
    if (chosen := spelled(template, template_names())) is None:
        raise InputError(f'unknown template "{template}"', suggest(template, template_names()))
    render.check_path(folder.resolve())
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file", "name a folder for the project")
    contents = _contents(chosen, _project_name(folder.resolve().name))
    if (folder / ".gitignore").exists():
        del contents[Path(".gitignore")]
    if taken := [str(name) for name in contents if (folder / name).exists()]:
        raise InputError(
            f"{folder} already has {', '.join(taken)}; nothing was written",
            "choose an empty folder; an existing project needs only a crossarm.yaml with a name",
        )
    for name, text in contents.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")
    return [folder / name for name in contents]


def _contents(template: str, name: str) -> dict[Path, str]:
    root = data_dir("templates")
    contents = {}
    for folder in (root / "init" / _SHARED, root / "init" / template):
        for file in sorted(filter(Path.is_file, folder.rglob("*"))):
            place = Path(str(file.relative_to(folder)).replace("dot-", ".").removesuffix(".j2"))
            if file.suffix == ".j2":
                contents[place] = templates.render(str(file.relative_to(root)), name=name)
            else:
                contents[place] = file.read_text(encoding="utf-8")
    return contents


def _project_name(folder_name: str) -> str:
    """A name that CMake, SCons, YAML and the shell all take as it is."""
    plain = unicodedata.normalize("NFKD", folder_name).encode("ascii", "ignore").decode()
    name = re.sub(r"[^A-Za-z0-9_]+", "-", plain).strip("-") or "app"
    return f"{name}-app" if name.lower() in _RESERVED_NAMES else name
