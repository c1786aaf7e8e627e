"""Starting a stage's Python scripts so that they meet only what the board has, and leave notes.

Beside a copy of the stage, here or on a board, lie the modules of templates/runner/python/.
"""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePath, PurePosixPath

from orchestrator.host import templates
from orchestrator.host.data import data_dir
from orchestrator.run.crash.recorder import Recorder

HOOKS = PurePosixPath("python")
START_HOOK = HOOKS / "sitecustomize.py"
NO_BYTECODE = {"PYTHONDONTWRITEBYTECODE": "1"}
PYTHON = PurePosixPath("bin", "python")

_OF_THIS_MACHINE = (
    *("PYTHONHOME", "PYTHONPATH", "PYTHONUSERBASE", "PYTHONNOUSERSITE", "PYTHONSTARTUP"),
    *("PYTHONPYCACHEPREFIX", "PYTHONPLATLIBDIR", "PYTHONEXECUTABLE", "PYTHONSAFEPATH"),
    *("VIRTUAL_ENV", "CONDA_PREFIX", "PYTEST_ADDOPTS", "PYTEST_PLUGINS", "PYTEST_CURRENT_TEST"),
)
_MARKS_OF_AN_ENVIRONMENT = ("pyvenv.cfg", "conda-meta", "versions", "lib/python3*/site-packages")


@dataclass(frozen=True)
class Start:
    recorder: Recorder
    arguments: tuple[str, ...]
    """They come before the user's."""


@dataclass(frozen=True)
class LocalPython:
    """The board's Python on this machine."""

    program: Path
    recorder: Recorder
    scripts: Mapping[PurePosixPath, PurePosixPath | None]
    """Each script that starts it, with the file that it is given; both from the stage's top."""

    @property
    def stand_in(self) -> str:
        """For bin/python, when another program starts that."""
        launcher = self.recorder.launcher
        on_vm = replace(launcher, emulator=None, loader=None)
        return templates.render(
            "runner/python.sh.j2",
            is_emulated=launcher.emulator is not None,
            folder=self.program.parent,
            command_on_vm=[*on_vm.prefix, self.program],
            command=[*launcher.prefix, self.program],
        )

    def start(self, stage: Path, place: PurePosixPath) -> Start:
        """Does what that script in a copy of the stage would."""
        folders = (stage / "bin", self.program.parent, *_search_path())
        variables = {"PYTHONUSERBASE": str(stage), "PATH": os.pathsep.join(map(str, folders))}
        recorder, script = beside_python(self.recorder, stage, variables), self.scripts[place]
        return Start(recorder, (str(stage / script),) if script else ())


def beside_python(
    recorder: Recorder, stage: Path, variables: Mapping[str, str] | None = None
) -> Recorder:
    """For any program in a copy of the stage, as it may start Python."""
    env = {**without_own_python(os.environ), **hook_variables(stage.parent), **(variables or {})}
    return replace(recorder, launcher=replace(recorder.launcher, inherited=env), has_python=True)


def hook_files() -> dict[PurePosixPath, Path]:
    sources = (data_dir("templates") / "runner" / "python").glob("*.py")
    return {HOOKS / source.name: source for source in sorted(sources)}


def hook_variables(root: PurePath, own_path: str = "") -> dict[str, str]:
    """`root` holds the hooks. `own_path` is a PYTHONPATH that a test has set."""
    path = ":".join(filter(None, (str(root / HOOKS), own_path)))
    return {"PYTHONPATH": path, **NO_BYTECODE}


def without_own_python(env: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in env.items() if name not in _OF_THIS_MACHINE}


def own_words(arguments: Sequence[str]) -> tuple[int, int | None]:
    """How many of Python's arguments are not the program's, and which of them is a script."""
    words = enumerate(arguments)
    for index, word in words:
        if word == "--" and arguments[index + 1 :]:
            return index + 2, index + 1
        if word == "-" or not word.startswith("-"):
            return index + 1, None if word == "-" else index
        valued = "" if word.startswith("--") else word[1:].lstrip("bBdEhiIOPqRsStuvVx")
        if valued[:1] in ("c", "m"):
            return index + (1 if valued[1:] else 2), None
        if valued in ("W", "X") or word == "--check-hash-based-pycs":
            next(words, None)
    return len(arguments), None


def _search_path() -> list[str]:
    """Less the scripts of virtual environments, of pyenv and of ~/.local, which the board lacks."""
    return [
        folder
        for folder in os.get_exec_path()
        if folder.startswith(("/usr/", "/bin", "/sbin"))
        or not any(any(Path(folder).parent.glob(mark)) for mark in _MARKS_OF_AN_ENVIRONMENT)
    ]
