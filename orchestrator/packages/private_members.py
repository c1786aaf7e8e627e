"""What in Conan's store must not go into an image or an upload."""

from pathlib import Path

from orchestrator.host import private_files
from orchestrator.host.tree import files_under


def of(entry: Path) -> dict[Path, str]:
    """`entry` is a recipe's folder in the store, or a package's. A pattern in `exports_sources`
    takes whatever lies beside the recipe; a package's hidden files were installed on purpose."""
    found: dict[Path, str] = {}
    for part in ("e", "es", "p"):
        names = [path.relative_to(entry / part) for path in files_under(entry / part)]
        if part == "p":
            reasons = ((name, private_files.secret_in(entry / part / name)) for name in names)
            left_out = {name: reason for name, reason in reasons if reason}
        else:
            left_out = private_files.sift(entry / part, names).left_out
        found |= {part / name: reason for name, reason in left_out.items()}
    return found


def as_exported(found: dict[Path, str]) -> dict[Path, str]:
    """By the names that the recipe's author knows."""
    return {Path(*name.parts[1:]): reason for name, reason in found.items()}
