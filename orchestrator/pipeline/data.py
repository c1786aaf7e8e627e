"""The data files and models that a manifest lists."""

import glob
import os
from pathlib import Path

from orchestrator.project.manifest import Manifest


def data_files(manifest: Manifest) -> dict[Path, Path]:
    """The files that `data` and `models` list, by their place in the stage."""
    found: dict[Path, Path] = {}
    for node in manifest.data:
        path = manifest.path(node)
        pattern = node.text().replace("\\", "/")
        globbed = glob.glob(pattern, root_dir=manifest.folder, recursive=True)  # noqa: PTH207
        outside_build = (name for name in globbed if Path(name).parts[0] != "build")
        matches = [path] if path.exists() else [manifest.folder / name for name in outside_build]
        if not matches:
            raise node.error(
                f"{node.label}: there is no {node.text()}", "give a path from the manifest's folder"
            )
        for match in (Path(os.path.normpath(match)) for match in matches):
            if manifest.folder.is_relative_to(match):
                raise node.error(f"{node.text()} holds the whole project", "list its data only")
            base = manifest.folder if match.is_relative_to(manifest.folder) else match.parent
            files = sorted(match.rglob("*")) if match.is_dir() else [match]
            found |= {file.relative_to(base): file for file in files if file.is_file()}
    return found
