"""Rendered files as values, so that they can be compared before they are written."""

from dataclasses import dataclass
from pathlib import Path

from orchestrator.host import atomic
from orchestrator.host.output_folder import File
from orchestrator.host.output_folder import Link as Link

_SIGNATURE, _SIGNED_WITHIN = b"rendered by crossarm", 200


@dataclass(frozen=True)
class Script:
    text: str


Files = dict[str, str | Script | Link]


def write(files: Files, folder: Path) -> None:
    """Replace each file whole, as a running build may be reading it. Others are left alone."""
    for name, content in files.items():
        path = folder / name
        if _is_current(path, content):
            continue
        if isinstance(content, Link):
            with atomic.replacing(path) as link:
                link.symlink_to(content.target)
        else:
            atomic.write(path, _bytes(content), executable=isinstance(content, Script))


def as_entries(files: Files) -> dict[str, File | Link]:
    return {
        name: each if isinstance(each, Link) else File(_bytes(each), _mode(each))
        for name, each in files.items()
    }


def is_rendered(path: Path) -> bool:
    with path.open("rb") as file:
        return _SIGNATURE in file.read(_SIGNED_WITHIN).lower()


def _mode(content: str | Script) -> int | None:
    return 0o755 if isinstance(content, Script) else None


def _is_current(path: Path, content: str | Script | Link) -> bool:
    if isinstance(content, Link):
        return path.is_symlink() and path.readlink() == content.target
    return path.is_file() and path.read_bytes() == _bytes(content)


def _bytes(content: str | Script) -> bytes:
    text = content.text if isinstance(content, Script) else content
    return text.encode(errors="surrogateescape")
