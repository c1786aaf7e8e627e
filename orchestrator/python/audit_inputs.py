"""Which of `audit`'s paths are Python's, and what the project around them says of the board."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from orchestrator.config.context import Context
from orchestrator.config.location import find_manifest
from orchestrator.config.lock import label
from orchestrator.config.manifest import load_manifest
from orchestrator.config.python import choose
from orchestrator.config.sysroots import CopiedRoot, PackageRoot, sysroot_for
from orchestrator.contract.python import Python
from orchestrator.contract.target import Target
from orchestrator.host.errors import InputError
from orchestrator.packages.sysroot import install as sysroots
from orchestrator.python.requirements import Requirements, is_requirements_file


@dataclass(frozen=True)
class Place:
    python: Python | None
    """None for the system's own."""
    sysroot: Path | None
    root: PackageRoot | CopiedRoot | None
    """What `sysroot` was made from."""


def requirements_among(paths: Sequence[Path]) -> Requirements | None:
    """Wheels beside such files are installed with them."""
    if not (files := tuple(filter(is_requirements_file, paths))):
        return None
    others = [path for path in paths if path not in files]
    if stranger := next((path for path in others if path.suffix != ".whl"), None):
        raise InputError(
            f"{files[0]} is taken for a requirements file, and only wheels can be audited with one",
            f"audit {stranger} by itself",
        )
    return Requirements(tuple(path.absolute().as_uri() for path in others), files)


def place_for(
    paths: Sequence[Path],
    target: Target,
    version: str | None,
    sysroot: Path | None,
    context: Context,
) -> Place:
    """`version` and `sysroot` are the command line's, and come before the project's."""
    python = None if version is None else choose(target, version)
    root: PackageRoot | CopiedRoot | None = (
        CopiedRoot(target.arch, sysroot.resolve()) if sysroot else None
    )
    if all(map(_is_pythons, paths)) and find_manifest(Path.cwd()):
        manifest = load_manifest(Path.cwd())
        if python is None and manifest.python and manifest.python.version:
            python = manifest.python.for_target(target)
        if root is None and (root := sysroot_for(manifest.sysroot, target)):
            sysroot = sysroots.install(root, context, user=label(target)).folder
    return Place(python, sysroot, root)


def _is_pythons(path: Path) -> bool:
    is_environment = (path / "pyvenv.cfg").is_file() or path.name == "site-packages"
    return is_environment or path.suffix == ".whl" or is_requirements_file(path)
