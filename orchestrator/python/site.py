"""Installing wheels for the board's Python into a prefix, as its pip would."""

import io
import shutil
import warnings
import zipfile
from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO

import installer
from installer.destinations import SchemeDictionaryDestination
from installer.exceptions import InstallerError
from installer.records import RecordEntry
from installer.sources import WheelFile
from installer.utils import Scheme

from orchestrator.config.context import Context
from orchestrator.contract.python import Python
from orchestrator.host.digest import digest, file_sha256
from orchestrator.host.errors import WorkError
from orchestrator.host.tree import files_under
from orchestrator.python import interpreter

_MARKS = ".crossarm-"
# To Python, the second line starts a string.
_FOR_SHELL_AND_PYTHON = b"""#!/bin/sh
'''exec' "$(dirname -- "$(readlink -f -- "$0")")/python" "$0" "$@"
' '''
"""


def installed(wheel: Path, python: Python, context: Context) -> Path:
    """A prefix in the cache that holds this wheel alone, with its bytecode."""

    def fill(prefix: Path) -> None:
        with context.progress.step(f"Installing {wheel.name}"):
            unpack(wheel, prefix, python)
            interpreter.compile_bytecode(prefix / "lib", prefix, python.series, context)

    key = digest(file_sha256(wheel), python.series, _FOR_SHELL_AND_PYTHON)
    folder = context.cache.folder("python-packages", f"{wheel.name.partition('-')[0]}-{key}")
    return context.cache.filled(folder, wheel.name, context.progress, fill)


def install(wheels: Iterable[Path], prefix: Path, python: Python, context: Context) -> None:
    """As with pip, of two files for one place the later stays."""
    (prefix / python.site_packages).mkdir(parents=True, exist_ok=True)
    for wheel in wheels:
        ignore = shutil.ignore_patterns(f"{_MARKS}*")
        shutil.copytree(
            installed(wheel, python, context), prefix, ignore=ignore, dirs_exist_ok=True
        )


def places(prefix: Path) -> list[Path]:
    """Of the files that a wheel was installed as."""
    found = (path.relative_to(prefix) for path in files_under(prefix))
    return [place for place in found if not str(place).startswith(_MARKS)]


class _Relocatable(SchemeDictionaryDestination):
    """Its scripts start the `python` beside them, wherever the prefix is moved."""

    def write_to_fs(
        self, scheme: Scheme, path: str, stream: BinaryIO, is_executable: bool
    ) -> RecordEntry:
        if scheme == "scripts":
            content, shebang = stream.read(), f"#!{self.interpreter}\n".encode()
            if content.startswith(shebang):
                content = _FOR_SHELL_AND_PYTHON + content.removeprefix(shebang)
            stream, is_executable = io.BytesIO(content), True
        return super().write_to_fs(scheme, path, stream, is_executable)


def unpack(wheel: Path, prefix: Path, python: Python) -> None:
    site = prefix / python.site_packages
    headers = prefix / "include" / python.command / wheel.name.partition("-")[0]
    places = {"purelib": site, "platlib": site, "headers": headers, "data": prefix}
    scheme = {name: str(path) for name, path in (places | {"scripts": prefix / "bin"}).items()}
    destination = _Relocatable(scheme, python.command, "posix", overwrite_existing=True)
    try:
        with WheelFile.open(wheel) as source, warnings.catch_warnings(action="ignore"):
            installer.install(source, destination, {"INSTALLER": b"crossarm\n"})
    except (InstallerError, zipfile.BadZipFile, KeyError, ValueError) as error:
        raise WorkError(
            f"{wheel.name} cannot be installed: {error}", "download or build it again"
        ) from None
