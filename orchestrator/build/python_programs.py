"""The Python programs of a stage: which there are, how they start, and what they miss."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from orchestrator.binary.contents import first_bytes
from orchestrator.build.pipeline import Outcome
from orchestrator.build.stage.data import data_files
from orchestrator.config.context import Context
from orchestrator.contract.python import Python
from orchestrator.host.digest import digest
from orchestrator.host.progress import Progress
from orchestrator.run.crash.symptoms import Diagnosis, Failure, Raised
from orchestrator.run.python import PYTHON, LocalPython, own_words

_CONSOLE_SCRIPT = b"#!/bin/sh\n'''exec' "
_NO_MODULE = re.compile(r"No module named '?([\w.]+)")
_NO_NAME = re.compile(r"cannot import name '(\w+)' from (?:\w+ )*'([\w.]+)'")
_PATHS = re.compile(r"""'([^'\n]+)'|"([^"\n]+)"|([^\s'":,()]*[./][^\s'":,()]*\w)""")
_NOT_THERE = re.compile(r"(?i)no.?such|not found|not exist|n't exist|(not|n't|to) (open|find|read)")


@dataclass(frozen=True)
class Words:
    """A program's arguments."""

    pythons: tuple[str, ...]
    """Python's own, up to the script, which is named from the stage's top."""
    rest: tuple[str, ...]
    brought: Mapping[PurePosixPath, Path] = field(default_factory=dict)
    """The script, if it is not staged."""


def scripts(outcome: Outcome) -> dict[PurePosixPath, PurePosixPath | None]:
    """Each script of the stage that starts Python, with the file that it gives to it."""
    if (application := outcome.application) is None:
        return {}
    files = filter(is_console_script, sorted((outcome.folder / "bin").iterdir()))
    found: dict[PurePosixPath, PurePosixPath | None] = {PYTHON: None}
    found |= {place: place for place in (PYTHON.with_name(file.name) for file in files)}
    if application.main:
        found[PYTHON.with_name(outcome.plan.manifest.name)] = PurePosixPath(application.main)
    return found


def names_of_python(python: Python | None) -> tuple[str, ...]:
    return "python", "python3", *([python.command] if python else [])


def is_console_script(path: Path) -> bool:
    return path.is_file() and first_bytes(path, len(_CONSOLE_SCRIPT)) == _CONSOLE_SCRIPT


def local_python(outcome: Outcome, context: Context) -> LocalPython:
    from orchestrator.build import application  # noqa: PLC0415 - other projects are spared it

    interpreter = application.board_python(outcome.plan, context)
    return LocalPython(interpreter.program, interpreter.recorder(context), scripts(outcome))


def words_for(
    outcome: Outcome, program: Path, arguments: Sequence[str], progress: Progress
) -> Words:
    if outcome.application is None or program != outcome.folder / PYTHON:
        return Words((), tuple(arguments))
    count, index = own_words(arguments)
    own, rest = list(arguments[:count]), tuple(arguments[count:])
    if index is None or not (script := Path(own[index])).exists():
        return Words(tuple(own), rest)
    place, brought = _place_of(script.resolve(), outcome), {}
    if script.is_file() and not (outcome.folder / place).exists():
        progress.note(f"{script} is not staged, so a bundle lacks it; to ship it, list it in data")
        brought[place] = script.resolve()
    if brought or (outcome.folder / place).exists():
        own[index] = str(place)
    return Words(tuple(own), rest, brought)


def _place_of(script: Path, outcome: Outcome) -> PurePosixPath:
    manifest = outcome.plan.manifest
    staged = {file.resolve(): place for place, file in data_files(manifest).items()}
    if script in staged:
        return PurePosixPath(staged[script])
    for top in (outcome.folder.resolve(), manifest.folder.resolve()):
        if script.is_relative_to(top):
            return PurePosixPath(script.relative_to(top))
    return PurePosixPath(f"script-{digest(script)}", script.name)


def left_out(
    name: str, raised: Sequence[Raised], outcome: Outcome, *, is_test: bool = False
) -> Diagnosis | None:
    """Where an exception is for want of a module or a file that the stage lacks."""
    project = outcome.plan.manifest.folder
    for place in (place for each in raised for place in _wanted(each, outcome)):
        is_the_projects = ".." not in place.parts and _exists(project / place)
        if is_the_projects and not _exists(outcome.folder / place):
            summary = f"{name} failed: {place} is in the project, but not in the stage"
            fix = "list it under data in crossarm.yaml"
            fix += "; if only tests need it, move it into tests/" * is_test
            return Diagnosis(Failure.LOAD, summary, (), (), fix)
    missing = _NO_MODULE.match(raised[0].message) if raised else None
    if missing and raised[0].kind == "ModuleNotFoundError" and "." not in missing[1]:
        summary = f"{name} failed: no staged package has the module {missing[1]}"
        fix = "list its package under python.requires, or the board's own under sysroot.packages"
        fix += "; if only tests need it, under python.test_requires" * is_test
        return Diagnosis(Failure.LOAD, summary, (), (), fix)
    return None


def _wanted(raised: Raised, outcome: Outcome) -> Iterator[Path]:
    """The places that an exception may speak of."""
    module, member = _NO_MODULE.match(raised.message), _NO_NAME.match(raised.message)
    if dotted := module[1] if module else member and f"{member[2]}.{member[1]}":
        files = data_files(outcome.plan.manifest)
        folders = {Path(), Path("src"), *(at.parent for at in files if at.suffix == ".py")}
        for place in (folder.joinpath(*dotted.split(".")) for folder in sorted(folders)):
            yield from (place.with_name(f"{place.name}.py"), place)
    elif _NOT_THERE.search(raised.message):
        for path in map("".join, _PATHS.findall(raised.message)):
            place = Path(path.partition("/stage/")[2] if path.startswith("/") else path)
            yield from [place] * bool(place.parts and not place.is_absolute())


def _exists(path: Path) -> bool:
    """A message may hold a word that is too long for a name."""
    return os.path.exists(path)  # noqa: PTH110
