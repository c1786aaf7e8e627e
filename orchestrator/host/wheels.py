"""Wheels, fetched through pip, so that the user's package index and credentials apply."""

import os
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from orchestrator.host import download, logged
from orchestrator.host.cache import Cache
from orchestrator.host.errors import WorkError
from orchestrator.host.progress import Progress

_PIP = (sys.executable, "-P", "-m", "pip", "download", "--no-input", "--progress-bar=off")


def fetch(
    cache: Cache, name: str, sha256: str, wanted: Sequence[str], progress: Progress, hint: str
) -> Path:
    """`wanted` is what tells pip the wheel: NAME==VERSION, and any tags."""
    if download.has(cache, sha256):
        return download.stored(cache, sha256)
    cache.settings.require_network(name)
    advice = "check the network, and that pip's index (PIP_INDEX_URL) has it"
    with pip_download(cache, name, wanted, progress, hint=advice, log_name="pip.log") as files:
        addresses = [path.as_uri() for path in files]
        return download.fetch(cache, name, sha256, lambda: addresses, Progress(), hint)


@contextmanager
def pip_download(
    cache: Cache, what: str, wanted: Sequence[str], progress: Progress, *, hint: str, log_name: str
) -> Iterator[list[Path]]:
    """The wheels, without their dependencies, in a temporary folder beside the stored downloads."""
    download.files_by_hash(cache).mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=download.store(cache)) as scratch:
        argv = [*_PIP, "--no-deps", "--only-binary=:all:", f"--dest={scratch}", *wanted]
        log = cache.folder("logs", log_name)
        with progress.step(f"Downloading {what}") as step:
            try:
                logged.run(f"downloading {what}", argv, env=os.environ, log=log, step=step)
            except WorkError as error:
                raise WorkError(error.message, hint) from None
        yield sorted(Path(scratch).iterdir())
