"""The programs that a package puts on PATH, and the one that its service starts."""

import os
import re
from pathlib import Path, PurePosixPath

from orchestrator.binary.elf.reader import is_elf
from orchestrator.build import programs, python_programs
from orchestrator.build.pipeline import Outcome
from orchestrator.bundle.tarball import Link
from orchestrator.config.bundles import Service
from orchestrator.host import templates
from orchestrator.host.errors import InputError, suggest
from orchestrator.python import site
from orchestrator.run.python import PYTHON

_PLAIN = re.compile(r"\w[\w.+-]*")


def on_path(outcome: Outcome, package: str) -> dict[str, str]:
    """By each command's name, its file in the stage's bin/."""
    offered, app = _in_bin(outcome), outcome.application
    listed = outcome.plan.manifest.deb.commands
    for each in listed or ():
        if each.text() not in offered:
            hint = suggest(each.text(), offered) if offered else "install a program there"
            raise each.error(f'the stage has no program "bin/{each.text()}"', hint)
    names = _own(offered, outcome) if listed is None else [each.text() for each in listed]
    if app and listed is None and not names:
        names = [PYTHON.name]
    found = {f"{package}-{n}" if app and n == PYTHON.name else n: n for n in names}
    if odd := next((name for name in found if not _PLAIN.fullmatch(name)), None):
        raise InputError(
            f'"{odd}" is no name for a command',
            "rename it with letters, digits, ., +, - and _, or list the others as deb.commands",
        )
    return found


def starter(outcome: Outcome, package: str, file: str) -> Link | bytes:
    """What /usr/bin holds for a file of the stage's bin/."""
    path, place = f"/opt/{package}/bin/{file}", PurePosixPath("bin", file)
    if is_elf(outcome.folder / place) or place in python_programs.scripts(outcome):
        return Link(path)
    return templates.render("deb/command.sh.j2", path=path).encode()


def of_service(service: Service, outcome: Outcome) -> tuple[Path, tuple[str, ...]]:
    """The program's place in the stage, and its arguments."""
    name = service.command[0] if service.command else None
    if name and (plain := name.removeprefix("./").removeprefix("bin/")) in _in_bin(outcome):
        place = Path("bin", plain)
    else:
        try:
            place = programs.find_program(outcome, name).relative_to(outcome.folder)
        except InputError as error:
            offered = ", ".join(_in_bin(outcome)) or "none"
            raise InputError(
                f"the service has nothing to start: {error.message}",
                f"start service.command with one of the stage's programs ({offered})",
            ) from None
    if not all(map(_PLAIN.fullmatch, place.parts)):
        raise InputError(
            f"systemd cannot start {place}", "rename it with letters, digits, ., +, - and _"
        )
    return place, service.command[1:]


def _in_bin(outcome: Outcome) -> list[str]:
    files = sorted(outcome.folder.glob("bin/*"))
    return [each.name for each in files if each.is_file() and os.access(each, os.X_OK)]


def _own(names: list[str], outcome: Outcome) -> list[str]:
    """Not Python, nor the commands of the packages that the project only uses, such as f2py."""
    if (app := outcome.application) is None:
        return names
    fetched = (each for each in app.packages if each.distribution.sha256)
    theirs = {PYTHON.name} | {
        place.name
        for package in fetched
        for place in site.places(package.prefix)
        if place.parent == Path("bin") and place.name != outcome.plan.manifest.name
    }
    return [name for name in names if name not in theirs]
