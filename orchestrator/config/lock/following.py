"""Following the lock in a command that plans no build."""

from pathlib import Path

from orchestrator.config.location import find_manifest
from orchestrator.config.lock import file as lock_file
from orchestrator.config.lock.held import hold


def follow_lock(folder: Path) -> None:
    """That of the project around `folder`, if there is one."""
    manifest = find_manifest(folder)
    hold(lock_file.read(manifest.parent) if manifest else None)
