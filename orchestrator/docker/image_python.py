"""This very crossarm, and wheels of the very versions of its dependencies, for another Python."""

import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name, parse_wheel_filename

from orchestrator.config.context import Context
from orchestrator.contract.version import Version
from orchestrator.docker.base_image import Base
from orchestrator.docker.engine import ContainerConfig, Engine
from orchestrator.host import download, machine, private_files, records, tree
from orchestrator.host.data import data_dir
from orchestrator.host.digest import digest, file_sha256
from orchestrator.host.errors import InputError, WorkError
from orchestrator.host.wheels import pip_download

_NAME = "crossarm"
_PACKAGE = Path(__file__).resolve().parent.parent
_OLDEST_PYTHON, _OLDEST_BASE_GLIBC = Version((3, 11)), Version((2, 28))
_OLDEST_WHEEL_GLIBC = 5
_QUESTION = (
    "import os, sys, venv; "
    "print('Python %d.%d on' % sys.version_info[:2], os.confstr('CS_GNU_LIBC_VERSION'))"
)


@dataclass(frozen=True)
class Interpreter:
    version: Version
    """Major and minor."""
    glibc: Version


def interpreter_of(engine: Engine | None, base: Base) -> Interpreter:
    """With no engine to ask, the base's name must tell, or else it is taken to be like this one."""
    if engine is None:
        named = re.search(r"python:3\.(\d{1,3})", base.name)
        minor = int(named[1]) if named else sys.version_info.minor
        return Interpreter(Version((3, minor)), _OLDEST_BASE_GLIBC)
    said = bytearray()
    try:
        job = ContainerConfig(base.source, ["/bin/sh", "-c", 'exec python3 -c "$0"', _QUESTION])
        engine.run(job, said.extend, said.extend)
    except WorkError as error:
        if "/bin/sh" not in error.message:
            raise
        said.extend(b"it has no /bin/sh")
    answer = re.search(r"Python (3\.\d+) on glibc (2\.\d+)", text := said.decode(errors="replace"))
    found = Interpreter(*map(Version.parse, answer.groups())) if answer else None
    if found is None or found.version < _OLDEST_PYTHON or found.glibc < _OLDEST_BASE_GLIBC:
        last = text.strip().rpartition("\n")[2][:200]
        raise InputError(
            f"the base image {base.name} cannot run crossarm: {last}",
            f"name a base with python3 {_OLDEST_PYTHON} and glibc {_OLDEST_BASE_GLIBC}, or later",
        )
    return found


def own_files() -> dict[str, Path | str]:
    """As a wheel installs them, also when this crossarm runs from a checkout."""
    folders = {"orchestrator": _PACKAGE}
    for kind in ("recipes", "templates", "toolchains"):
        folders[f"orchestrator/data/{kind}"] = data_dir(kind)
    files: dict[str, Path | str] = {
        f"{place}/{name}": (folder / name).resolve()
        for place, folder in folders.items()
        for name in tree.walk(folder)
        if "__pycache__" not in name.parts
        and not private_files.hidden_part(name)
        and (folder / name).is_file()
    }
    own = metadata.distribution(_NAME)
    lines = ["Metadata-Version: 2.1", f"Name: {_NAME}", f"Version: {own.version}"]
    lines += [f"Requires-Dist: {each}" for each in own.requires or ()]
    return files | {f"{_NAME}-{own.version}.dist-info/METADATA": "\n".join(lines) + "\n"}


def requirements(python: Version | None = None) -> list[str]:
    """All that crossarm needs under that Python, each at the version that is installed here."""
    markers = (
        {"python_version": str(python), "python_full_version": f"{python}.0"} if python else {}
    )
    found: dict[str, str] = {}
    waiting, seen = [(_NAME, "")], set()
    while waiting:
        if (wanted := waiting.pop()) in seen:
            continue
        seen.add(wanted)
        for each in map(Requirement, metadata.requires(wanted[0]) or ()):
            if each.marker and not each.marker.evaluate(markers | {"extra": wanted[1]}):
                continue
            name = canonicalize_name(each.name)
            try:
                found[name] = f"{name}=={metadata.version(name)}"
            except metadata.PackageNotFoundError:  # only the other Python needs it
                found[name] = f"{name}{each.specifier}"
            else:
                waiting += [(name, extra) for extra in ("", *each.extras)]
    return sorted(found.values())


def wheels(interpreter: Interpreter, context: Context) -> dict[str, str]:
    """The SHA-256 of each, by its file's name. They are in the download store."""
    arguments = [*_tags(interpreter), *requirements(interpreter.version)]
    record = context.cache.folder("wheels", f"{digest(arguments)}.json")
    with context.cache.locked(record, "the image's Python packages", context.progress):
        found: dict[str, str] = records.read(record).get("wheels", {})
        if not found or not all(download.has(context.cache, each) for each in found.values()):
            records.write(record, {"wheels": (found := _download(arguments, context))})
        return found


def hashed_requirements(files: dict[str, str]) -> str:
    parsed = ((*parse_wheel_filename(name)[:2], sha256) for name, sha256 in sorted(files.items()))
    return "".join(
        f"{name}=={version} --hash=sha256:{sha256}\n" for name, version, sha256 in parsed
    )


def _tags(interpreter: Interpreter) -> list[str]:
    arch, newest = machine.architecture(), interpreter.glibc[1]
    platforms = [f"manylinux_2_{minor}" for minor in range(newest, _OLDEST_WHEEL_GLIBC - 1, -1)]
    tags = [f"--platform={each}_{arch}" for each in (*platforms, "manylinux2014")]
    # Any patch release will do: distributions mend theirs without renumbering it.
    return [f"--python-version={interpreter.version}.99", "--implementation=cp", *tags]


def _download(arguments: Sequence[str], context: Context) -> dict[str, str]:
    """Through pip on this machine, so that its index and credentials stay out of the image."""
    if context.settings.is_offline:
        raise WorkError(
            "the image's Python packages are not in the cache, and crossarm is offline",
            "run `crossarm image` once with the network on",
        )
    cache, what = context.cache, "the image's Python packages"
    own = f"{sys.version_info.major}.{sys.version_info.minor}"
    hint = f"check the network and pip's index, or take a base with Python {own}"
    found = {}
    with pip_download(
        cache, what, arguments, context.progress, hint=hint, log_name="image-pip.log"
    ) as files:
        for path in files:
            found[path.name] = file_sha256(path)
            path.replace(download.stored(cache, found[path.name]))
    return found
