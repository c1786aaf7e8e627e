"""Where a project is."""

from pathlib import Path

FILE_NAMES = ("crossarm.yaml", "crossarm.yml")


def find_manifest(start: Path) -> Path | None:
    """In this folder or the nearest one above it."""
    candidates = (folder / name for folder in (start, *start.parents) for name in FILE_NAMES)
    return next((path for path in candidates if path.is_file()), None)
