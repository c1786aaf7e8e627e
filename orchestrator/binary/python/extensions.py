"""Extension modules: the names that Python looks for, in a folder and in the file."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from orchestrator.binary.elf.reader import is_elf, read_elf
from orchestrator.binary.python.distributions import EVERY_SERIES
from orchestrator.contract.python import Python
from orchestrator.contract.target import Target
from orchestrator.contract.version import Version
from orchestrator.host.errors import InputError

ENTRY_POINT = re.compile(r"(?:PyInit|PyModExport)U?_(\w+)")
_FILE_NAME = re.compile(r"([^.]+)((?:\.(?:cpython-|pypy|graalpy|abi3)[\w-]*)?\.so)")
_SERIES = re.compile(r"\.cpython-3(\d\d?)")
_BUILD_FOLDER = re.compile(r"[^/]*(\d|arm)[^/]*")


@dataclass(frozen=True)
class ModuleName:
    stem: str
    suffix: str

    @property
    def is_tagged(self) -> bool:
        return self.suffix != ".so"

    @property
    def series(self) -> Version | None:
        """The one Python that it is named for."""
        match = _SERIES.match(self.suffix)
        return Version((3, int(match[1]))) if match else None

    def own_python(self, target: Target) -> Python:
        """Any will do for a name without a version."""
        return Python(target, self.series or EVERY_SERIES[-1])

    def fits(self, target: Target, python: Python | None) -> bool:
        """Without a Python, whether some CPython on that system would find it."""
        return self.suffix in (python or self.own_python(target)).extension_suffixes


def module_name(file_name: str) -> ModuleName | None:
    match = _FILE_NAME.fullmatch(file_name)
    return ModuleName(match[1], match[2]) if match else None


def entry_points(path: Path) -> tuple[str, str]:
    """The functions, one of which `import` calls in a file of that name."""
    stem = path.name.partition(".")[0]
    stem = path.parent.name if stem == "__init__" else stem
    name = f"_{stem}" if stem.isascii() else f"U_{stem.encode('punycode').decode()}"
    name = name.replace("-", "_")
    return f"PyInit{name}", f"PyModExport{name}"


def spare_builds(paths: Iterable[Path], target: Target, python: Python | None) -> set[Path]:
    """Modules for other Pythons or platforms, where the right one is there too: beside them, or
    in a folder whose name differs as py311 and py312, or aarch64 and x86_64, do."""
    builds: dict[tuple[str, str], dict[Path, bool]] = {}
    for path in paths:
        if name := module_name(path.name):
            key = _BUILD_FOLDER.sub("*", os.fspath(path.parent)), name.stem
            builds.setdefault(key, {})[path] = name.fits(target, python)
    return {
        path
        for group in builds.values()
        if not all(group.values())
        and any(fits and _is_module_for(path, target) for path, fits in group.items())
        for path, fits in group.items()
        if not fits
    }


def _is_module_for(path: Path, target: Target) -> bool:
    with suppress(InputError):
        if is_elf(path) and (elf := read_elf(path)).arch is target.arch:
            return not {symbol.name for symbol in elf.exports}.isdisjoint(entry_points(path))
    return False
