"""What `conan install` answered and generated, kept so that no checkout need ask the same again."""

from collections.abc import Sequence
from functools import cache as once
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from orchestrator.contract.flags import BUILD_TYPES
from orchestrator.host import atomic, credentials
from orchestrator.host.cache import Cache
from orchestrator.host.changes import Memo
from orchestrator.host.data import data_dir
from orchestrator.host.digest import digest, file_sha256
from orchestrator.packages import conan_store


def keep(fingerprint: str, nodes: Sequence[Any], folder: Path, cache: Cache) -> None:
    """`folder` holds the generated files, which name packages' folders but never their own."""
    paths = (path for path in folder.rglob("*") if path.is_file())
    files = {str(path.relative_to(folder)): _text(path) for path in paths}
    record = {"nodes": nodes, "files": files}
    if credentials.with_names_throughout(record) == record:  # a node holds its options
        _memo(fingerprint, cache).keep(record)


def restore(fingerprint: str, folder: Path, cache: Cache) -> list[Any] | None:
    """The graph's nodes, if all their packages are sound. Files that are right keep their times."""
    if not (record := _memo(fingerprint, cache).recall()):
        return None
    nodes: list[Any] = record["nodes"]
    files: dict[str, str] = record["files"]
    if not all(conan_store.is_usable(Path(node["package_folder"])) for node in nodes):
        return None
    for path in list(folder.rglob("*")):
        if path.is_file() and str(path.relative_to(folder)) not in files:
            path.unlink()
    for name, text in files.items():
        if not (folder / name).is_file() or _text(folder / name) != text:
            atomic.write(folder / name, text)
    return nodes


def _memo(fingerprint: str, cache: Cache) -> Memo:
    return Memo(cache.folder("installs", f"{digest(fingerprint, _generators())}.json"))


@once
def _generators() -> str:
    """Conan's first module states its version."""
    conan = find_spec("conan")
    paths = sorted((data_dir("templates") / "conan").glob("*.j2"))
    paths += [Path(conan.origin)] if conan and conan.origin else []
    return digest(list(BUILD_TYPES), list(map(file_sha256, paths)))


def _text(path: Path) -> str:
    return path.read_bytes().decode(errors="surrogateescape")
