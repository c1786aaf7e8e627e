"""The packages that one interpreter imports from, and finding those that are installed."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from packaging.utils import canonicalize_name

from orchestrator.binary.contents import HEAD, first_bytes
from orchestrator.binary.python.distributions import Distribution, read_distribution
from orchestrator.contract.python import Python, python_of
from orchestrator.contract.target import Target
from orchestrator.contract.version import Version

VENV_CONFIG = "pyvenv.cfg"
_SITE_NAMES = ("site-packages", "dist-packages")
_VERSIONED_SITE = re.compile(r"(.*)/lib(?:64)?/python(3\.\d\d?)t?/(?:site|dist)-packages")
_VENV_VERSION = re.compile(rb"^version(?:_info)?\s*=\s*(3\.\d\d?)\b", re.MULTILINE)
_INTERPRETER = re.compile(r"(python|pypy|\U0001d70bthon)[\d.]*t?")


@dataclass(frozen=True)
class Origin:
    """The Python that an installed environment was made for."""

    series: Version
    name: str
    """Of the file or folder that says so, as reports show it."""
    prefix: Path


@dataclass(frozen=True, eq=False)
class Environment:
    sites: tuple[Path, ...]
    """Its site-packages folders on this machine."""
    own: tuple[Distribution, ...]
    """Those whose files lie there."""
    python: Python | None
    """The one that its packages are judged for."""
    origin: Origin | None = None
    beside: tuple[Distribution, ...] = ()
    """For a wheel that had to be unpacked apart, the wheels that were given with it."""

    @property
    def distributions(self) -> tuple[Distribution, ...]:
        return (*self.own, *self.beside)

    def find(self, name: str) -> Distribution | None:
        return self._by_key.get(canonicalize_name(name))

    def required_by(self, distribution: Distribution) -> list[Distribution]:
        """Those that are here, however indirectly they are required."""
        found = [distribution]
        for each in found:
            needs = (self.find(need.name) for need in each.requirements(self.python))
            found += [need for need in dict.fromkeys(needs) if need and need not in found]
        return found[1:]

    def lacks_requirements_of(self, distribution: Distribution) -> bool:
        """Whether installing it may bring packages that are not here."""
        return any(
            self.find(need.name) is None
            for each in (distribution, *self.required_by(distribution))
            for need in (each.requirements(self.python) if self.python else each.requires_dist)
            if self.python or "extra" not in str(need.marker)
        )

    @cached_property
    def import_order(self) -> list[Distribution]:
        """A package has more requirements than any that it requires, so it comes later."""
        return sorted(self.own, key=lambda each: (len(self.required_by(each)), each.key))

    @cached_property
    def _by_key(self) -> dict[str, Distribution]:
        return {each.key: each for each in reversed(self.distributions)}


def installed_environments(
    paths: Sequence[Path], name_of: Callable[[Path], str], target: Target, python: Python | None
) -> Iterator[tuple[Environment, dict[Distribution, Path]]]:
    """Among a tree's files. With each comes the site-packages of each of its distributions."""
    infos = sorted({p.parent for p in paths if p.name in ("METADATA", "WHEEL")})
    infos = [folder for folder in infos if folder.suffix == ".dist-info"]
    sites = _without_vendored(dict.fromkeys(folder.parent for folder in infos))
    groups: dict[object, list[Path]] = {}
    for site in sites:
        match = _VERSIONED_SITE.fullmatch(str(site))
        groups.setdefault(match.groups() if match else site, []).append(site)
    for group in groups.values():
        found = {read_distribution(f, name_of(f)): f.parent for f in infos if f.parent in group}
        origin = _origin(group[0], name_of)
        is_other = origin and (python is None or origin.series != python.series)
        judged = python_of(target, origin.series) if origin and is_other else python
        yield Environment(tuple(group), tuple(found), judged, origin), found


def is_venv_interpreter(path: Path) -> bool:
    """A link to, or a copy of, the Python of whichever machine made the environment."""
    is_named_so = _INTERPRETER.fullmatch(path.name) and path.parent.name == "bin"
    return bool(is_named_so and first_bytes(path.parent.parent / VENV_CONFIG, 1))


def _without_vendored(sites: Iterable[Path]) -> list[Path]:
    """setuptools and others keep the .dist-info folders of the packages that they copy."""
    known = list(sites)
    return [s for s in known if s.name in _SITE_NAMES or not set(s.parents).intersection(known)]


def _origin(site: Path, name_of: Callable[[Path], str]) -> Origin | None:
    if (match := _VERSIONED_SITE.fullmatch(str(site))) is None:
        return None
    prefix = Path(match[1] or "/")
    if stated := _VENV_VERSION.search(first_bytes(prefix / VENV_CONFIG, HEAD)):
        return Origin(Version.parse(stated[1].decode()), name_of(prefix / VENV_CONFIG), prefix)
    return Origin(Version.parse(match[2]), name_of(site), prefix)
