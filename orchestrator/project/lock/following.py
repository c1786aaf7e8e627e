"""Following the lock in a command that plans no build."""

from pathlib import Path

from orchestrator.project.location import find_manifest
from orchestrator.project.lock import file as lock_file
from orchestrator.project.lock.held import hold


def follow_lock(folder: Path) -> None:
    """That of the project around `folder`, if there is one."""
    manifest = find_manifest(folder)
    hold(lock_file.read(manifest.parent) if manifest else None)
