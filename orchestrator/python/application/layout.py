"""What Python adds to a stage: the packages, and the scripts that start it on the board."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from orchestrator.contract.python import Python
from orchestrator.host import templates
from orchestrator.python import site
from orchestrator.python.resolution import Distribution
from orchestrator.run.python import PYTHON


@dataclass(frozen=True)
class Package:
    distribution: Distribution
    """What was chosen: a wheel, or the sources that one was built from."""
    wheel: Path
    prefix: Path
    """In the cache, with this package alone."""


def files_of(packages: Iterable[Package]) -> dict[Path, Path]:
    """By their places. As with pip, of two for one place the later stays; the audit judges that."""
    return {place: each.prefix / place for each in packages for place in site.places(each.prefix)}


def scripts(python: Python, name: str, main: Path | None) -> Mapping[Path, str]:
    """`main` is the place of the application's script."""
    found = {Path(PYTHON): templates.render("python/python.sh.j2", command=python.command)}
    if main:
        found[Path(PYTHON.with_name(name))] = templates.render("python/main.sh.j2", script=main)
    return found
