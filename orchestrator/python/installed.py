"""The distributions in a site-packages folder, and the modules that an application would import."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import PathDistribution
from pathlib import Path, PurePosixPath

from packaging.utils import canonicalize_name

from orchestrator.binary.elf.reader import is_elf, read_elf
from orchestrator.binary.python.distributions import Distribution, read_distribution
from orchestrator.binary.python.environments import Environment
from orchestrator.binary.python.extensions import entry_points
from orchestrator.contract.python import Python

_SHIPPED_BY_MISTAKE = frozenset(
    """
    bench benchmark benchmarks bin build conftest demo demos doc docs example examples noxfile
    sample samples scripts setup share src test testing tests tools utils
    """.split()  # noqa: SIM905
)


@dataclass(frozen=True)
class Module:
    name: str
    file: str
    """Seen from site-packages."""
    owner: Distribution
    is_main: bool
    """Whether its distribution is of no use without it."""


class Site:
    def __init__(self, folder: Path, python: Python) -> None:
        self.folder, self.python = folder, python
        infos = sorted(folder.glob("*.dist-info"))
        found = tuple(read_distribution(each, each.name) for each in infos)
        self.environment = Environment((folder,), found, python)

    def place_of(self, path: str) -> str | None:
        """An installed file, as seen from site-packages."""
        return self._places.get(os.path.realpath(path))

    def has_file(self, name: str) -> bool:
        return any(place.rpartition("/")[2] == name for place in self._places.values())

    def has_package(self, module: str) -> bool:
        top = module.partition(".")[0]
        return (self.folder / top).exists() or any(self.folder.glob(f"{top}.*so"))

    def is_editable(self, distribution: Distribution) -> bool:
        origin = PathDistribution(self.folder / distribution.info).read_text("direct_url.json")
        return '"editable":true' in (origin or "").replace(" ", "")

    def modules(self, distribution: Distribution, *, every_extension: bool) -> list[Module]:
        """Each top-level package, or in a namespace each package below it."""
        files = dict(self._importable(distribution))
        tops = [name for name in files if _outer(name).isdisjoint(files)]
        named = [name for name in tops if _is_named_after(name, distribution.key)]
        tops = [name for name in tops if name in named or not _is_stray(name)]
        if own := [n for n in tops if files[n].endswith("/__init__.py") or "." not in n]:
            # Beside a package, a folder of loose files holds scripts or data.
            tops = [name for name in tops if name in own or name in named]
        main = named or [name for name in tops if not name.startswith("_")] or tops
        if every_extension:
            extensions = [name for name in files if files[name].endswith(".so")]
            tops += [name for name in extensions if name not in tops]
            main = main + [name for name in extensions if not _is_stray(name)]
        ordered = sorted(tops, key=lambda name: (name not in main, name.startswith("_"), name))
        return [Module(name, files[name], distribution, name in main) for name in ordered]

    def _importable(self, distribution: Distribution) -> Iterator[tuple[str, str]]:
        for file in sorted(distribution.files):
            path = PurePosixPath(file)
            parts = [*path.parts[:-1], path.name.partition(".")[0]]
            parts = parts[:-1] if parts[-1] == "__init__" else parts
            is_named = parts and all(p.isidentifier() and not p.startswith("__") for p in parts)
            is_source = path.suffixes in ([".py"], [".pyc"])
            if is_named and (is_source or (path.suffix == ".so" and self._is_extension(file))):
                yield ".".join(parts), file

    def _is_extension(self, file: str) -> bool:
        """Not a library that only lies among the modules."""
        path = self.folder / file
        if path.suffixes != [".so"]:
            return True
        exports = {symbol.name for symbol in read_elf(path).exports} if is_elf(path) else set()
        return not exports.isdisjoint(entry_points(path))

    @cached_property
    def _places(self) -> dict[str, str]:
        files = (file for each in self.environment.own for file in each.files)
        return {os.path.realpath(self.folder / file): file for file in files}


def _outer(module: str) -> set[str]:
    parts = module.split(".")
    return {".".join(parts[:count]) for count in range(1, len(parts))}


def _is_named_after(module: str, project: str) -> bool:
    """As google.protobuf is after protobuf, and tflite_runtime.interpreter after tflite-runtime."""
    names = {module, module.rpartition(".")[2], *_outer(module)}
    is_stray = "." in module and _is_stray(module.partition(".")[2])
    return any(canonicalize_name(name) == project for name in names) and not is_stray


def _is_stray(module: str) -> bool:
    parts = module.lower().split(".")
    is_test = any(part.startswith("test_") or part.endswith(("_test", "_tests")) for part in parts)
    return is_test or not _SHIPPED_BY_MISTAKE.isdisjoint(parts)
