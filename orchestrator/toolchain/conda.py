"""Installing pinned conda-forge packages into the cache, with no conda and no root."""

import os
import shutil
import sys
import tempfile
from contextlib import suppress
from functools import cache as memoized
from pathlib import Path, PurePosixPath

from orchestrator.config.context import Context
from orchestrator.config.declaration import Document
from orchestrator.config.pins import Pin
from orchestrator.host import download, logged, process
from orchestrator.host.cache import Cache
from orchestrator.host.errors import InputError, WorkError
from orchestrator.host.settings import Settings

# -P keeps the project's folder, which may have a package of any name, off the import path.
_WORKER = (sys.executable, "-P", "-m", "orchestrator.toolchain.conda_worker")
_HINT = "check the network, or set CROSSARM_CONDA_MIRROR to a copy of the conda-forge channel"


def install(pin: Pin, prefix: Path, context: Context) -> None:
    with tempfile.TemporaryDirectory(dir=prefix.parent, prefix=".unpack-") as scratch:
        packages = []
        for path, sha256 in pin.packages.items():
            package = Path(scratch, PurePosixPath(path).name)
            shutil.copyfile(fetch(path, sha256, context), package)  # rattler goes by its name
            packages.append(package)
        with context.progress.step(f"Installing {pin.name}") as step:
            logged.run(
                f"installing {pin.name}",
                [*_WORKER, "install", prefix, Path(scratch, "cache"), *packages],
                env=os.environ,
                log=context.cache.folder("logs", f"install-{pin.name}.log"),
                step=step,
            )


def fetch(path: str, sha256: str, context: Context) -> Path:
    name, settings = PurePosixPath(path).name, context.settings
    if download.has(context.cache, sha256):
        return download.stored(context.cache, sha256)
    trusted = settings.text("CONDA_SSL_VERIFY") or _from_condarc("ssl_verify")
    settings = settings.with_variables(CONDA_SSL_VERIFY=trusted)
    return download.fetch(
        Cache(settings),
        name,
        sha256,
        lambda: [f"{_channel(settings)}/{path}"],
        context.progress,
        _HINT,
    )


def _channel(settings: Settings) -> str:
    alias = _from_condarc("channel_alias").rstrip("/")
    return settings.conda_mirror or (alias and f"{alias}/conda-forge") or _default_channel()


def _from_condarc(key: str) -> str:
    file = Path(os.environ.get("CONDARC") or Path.home() / ".condarc")
    with suppress(InputError, KeyError):  # conda's own file may be absent or beyond our reader
        return Document.load(file).read(str, key)
    return ""


@memoized
def _default_channel() -> str:
    answer = process.capture([*_WORKER, "channel"], env=os.environ)
    if answer.status != 0:
        raise WorkError(f"py-rattler does not start:\n{answer.stderr}", "reinstall crossarm")
    return answer.stdout.rstrip("/")
