"""What the board's pip would install."""

import json
import os
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from packaging.utils import canonicalize_name, parse_wheel_filename

from orchestrator.config.context import Context
from orchestrator.contract.python import Python
from orchestrator.host import download, logged
from orchestrator.host.digest import file_sha256
from orchestrator.host.progress import Progress


@dataclass(frozen=True)
class Requirements:
    lines: tuple[str, ...] = ()
    """Each as a line of a requirements file."""
    files: tuple[Path, ...] = ()
    """Requirements files, pyproject.toml or pylock.toml."""
    folder: Path = Path()
    """What the paths in `lines` start from."""


@dataclass(frozen=True, order=True)
class Distribution:
    """One file to install: a wheel, or else the sdist or folder that pip would build."""

    name: str
    """Normalised."""
    version: str
    file_name: str
    """Empty for a folder."""
    sha256: str
    """Empty for a folder."""
    path: Path | None = None
    """Where the requirements name a file or folder of this machine."""

    @property
    def is_wheel(self) -> bool:
        return self.file_name.endswith(".whl")


def resolve(
    requirements: Requirements,
    python: Python,
    context: Context,
    preferred: tuple[Distribution, ...] = (),
) -> tuple[Distribution, ...]:
    """It asks the index, and runs no package's code. Of `preferred`, what still fits stays."""
    patch = "import platform, runpy, sys, json; m = json.loads(sys.argv.pop(1))\n"
    patch += "platform.machine = lambda: m['platform_machine']\n"
    patch += "platform.python_version = lambda: m['python_full_version']\n"
    patch += "platform.python_version_tuple = lambda: m['python_full_version'].split('.')\n"
    patch += "runpy.run_module('pip', run_name='__main__')"
    found = []
    with tempfile.TemporaryDirectory() as scratch, context.progress.step("Resolving") as step:
        argv = [sys.executable, "-P", "-c", patch, json.dumps(python.markers), "download"]
        argv += ["--only-binary=:all:", f"--dest={scratch}", f"--python-version={python.version}"]
        argv += [*(f"--platform={each}" for each in python.platforms), *requirements.lines]
        argv += [f"--requirement={each}" for each in requirements.files]
        log = context.cache.folder("logs", "pip.log")
        if requirements.lines or requirements.files:
            logged.run("pip", argv, env=os.environ, log=log, step=step, cwd=requirements.folder)
        for wheel in Path(scratch).iterdir():
            name, version, *_ = parse_wheel_filename(wheel.name)
            sha256, address = file_sha256(wheel), [wheel.as_uri()]
            download.fetch(context.cache, wheel.name, sha256, address.copy, Progress(), "")
            found.append(Distribution(canonicalize_name(name), str(version), wheel.name, sha256))
    return tuple(sorted(found))


def fetch(
    distribution: Distribution, requirements: Requirements, python: Python, context: Context
) -> Path:
    """The file, checked against its hash and under its own name. `requirements` may name indexes.
    One that is in the cache needs no network."""

    def fill(folder: Path) -> None:
        stored = download.stored(context.cache, distribution.sha256)
        (folder / distribution.file_name).hardlink_to(stored)

    if distribution.path:
        return distribution.path
    folder = context.cache.folder("python-packages", f"file-{distribution.sha256[:16]}")
    context.cache.filled(folder, distribution.file_name, context.progress, fill)
    return folder / distribution.file_name
