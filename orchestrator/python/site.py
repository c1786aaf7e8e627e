"""Installing wheels for the board's Python into a prefix, as its pip would."""

import shutil
import warnings
import zipfile
from collections.abc import Iterable
from pathlib import Path

import installer
from installer.destinations import SchemeDictionaryDestination
from installer.exceptions import InstallerError
from installer.sources import WheelFile

from orchestrator.config.context import Context
from orchestrator.contract.python import Python
from orchestrator.host.digest import digest, file_sha256
from orchestrator.host.errors import WorkError
from orchestrator.python import interpreter


def installed(wheel: Path, python: Python, context: Context) -> Path:
    """A prefix in the cache that holds this wheel alone, with its bytecode."""

    def fill(prefix: Path) -> None:
        with context.progress.step(f"Installing {wheel.name}"):
            _unpack(wheel, prefix, python)
            interpreter.compile_bytecode(prefix / "lib", prefix, python.series, context)

    name = f"{wheel.name.partition('-')[0]}-{digest(file_sha256(wheel), python.series)}"
    folder = context.cache.folder("python-packages", name)
    return context.cache.filled(folder, wheel.name, context.progress, fill)


def install(wheels: Iterable[Path], prefix: Path, python: Python, context: Context) -> None:
    """As with pip, of two files for one place the later stays."""
    (prefix / python.site_packages).mkdir(parents=True, exist_ok=True)
    for wheel in wheels:
        ignore = shutil.ignore_patterns(".crossarm-*")
        shutil.copytree(
            installed(wheel, python, context), prefix, ignore=ignore, dirs_exist_ok=True
        )


def _unpack(wheel: Path, prefix: Path, python: Python) -> None:
    site = prefix / python.site_packages
    headers = prefix / "include" / python.command / wheel.name.partition("-")[0]
    places = {"purelib": site, "platlib": site, "headers": headers, "data": prefix}
    scheme = {name: str(path) for name, path in (places | {"scripts": prefix / "bin"}).items()}
    destination = SchemeDictionaryDestination(
        scheme, f"/usr/bin/{python.command}", "posix", overwrite_existing=True
    )
    try:
        with WheelFile.open(wheel) as source, warnings.catch_warnings(action="ignore"):
            installer.install(source, destination, {"INSTALLER": b"crossarm\n"})
    except (InstallerError, zipfile.BadZipFile, KeyError, ValueError) as error:
        raise WorkError(
            f"{wheel.name} cannot be installed: {error}", "download or build it again"
        ) from None
