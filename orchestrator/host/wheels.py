"""Wheels, fetched through pip, so that the user's package index and credentials apply."""

import os
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from orchestrator.host import download, logged
from orchestrator.host.cache import Cache
from orchestrator.host.errors import WorkError
from orchestrator.host.progress import Progress

_PIP = (sys.executable, "-P", "-m", "pip", "download", "--no-input", "--progress-bar=off")
_ONE_WHEEL = ("--no-deps", "--only-binary=:all:")


def fetch(
    cache: Cache, name: str, sha256: str, wanted: Sequence[str], progress: Progress, hint: str
) -> Path:
    """`wanted` is what tells pip the wheel: NAME==VERSION, and any tags."""
    if download.has(cache, sha256):
        return download.stored(cache, sha256)
    cache.settings.require_network(name)
    download.store(cache).mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=download.store(cache)) as scratch:
        argv = [*_PIP, *_ONE_WHEEL, f"--dest={scratch}", *wanted]
        log = cache.folder("logs", "pip.log")
        with progress.step(f"Downloading {name}") as step:
            try:
                logged.run(f"downloading {name}", argv, env=os.environ, log=log, step=step)
            except WorkError as error:
                raise WorkError(
                    error.message, "check the network, and that pip's index (PIP_INDEX_URL) has it"
                ) from None
        addresses = [path.as_uri() for path in Path(scratch).iterdir()]
        return download.fetch(cache, name, sha256, lambda: addresses, Progress(), hint)
