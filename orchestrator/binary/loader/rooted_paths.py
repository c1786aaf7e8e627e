"""Paths inside a copy of another machine's file system."""

from pathlib import Path

MAX_LINKS = 40  # Linux's own limit


def resolve_within(root: Path, path: str) -> Path | None:
    """The existing file that `path` names if `root` is `/`: no link or `..` leads out of it."""
    pending, here, links = path.split("/")[::-1], root, 0
    try:
        while pending:
            part = pending.pop()
            if part == "..":
                here = here if here == root else here.parent
            elif (here / part).is_symlink():
                if (links := links + 1) > MAX_LINKS:
                    return None
                destination = str((here / part).readlink())
                here = root if destination.startswith("/") else here
                pending += destination.split("/")[::-1]
            elif (here / part).exists():
                here = here / part
            else:
                return None
    except (OSError, ValueError):
        return None
    return here
