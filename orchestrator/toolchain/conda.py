"""Installing pinned conda-forge packages into the cache, with no conda and no root."""

import os
import shutil
import sys
import tempfile
from contextlib import suppress
from functools import cache as memoized
from pathlib import Path, PurePosixPath

from orchestrator.config import yaml_reader
from orchestrator.config.pins import Pin
from orchestrator.host import cache, download, logged, preinstalled, process, settings
from orchestrator.host.errors import InputError, WorkError
from orchestrator.host.progress import Progress

# -P keeps the project's folder, which may have a package of any name, off the import path.
_WORKER = (sys.executable, "-P", "-m", "orchestrator.toolchain.conda_worker")
_HINT = "check the network, or set CROSSARM_CONDA_MIRROR to a copy of the conda-forge channel"


def install(pin: Pin, progress: Progress) -> Path:
    """The prefix that holds the pin's packages."""
    prefix = cache.folder("tools", f"{pin.name}-{pin.digest}")
    if in_image := preinstalled.copy_of(prefix):
        return in_image
    return cache.filled(prefix, pin.name, progress, lambda _: _install(pin, prefix, progress))


def _install(pin: Pin, prefix: Path, progress: Progress) -> None:
    with tempfile.TemporaryDirectory(dir=prefix.parent, prefix=".unpack-") as scratch:
        packages = []
        for path, sha256 in pin.packages.items():
            package = Path(scratch, PurePosixPath(path).name)
            shutil.copyfile(fetch(path, sha256, progress), package)  # rattler goes by its name
            packages.append(package)
        with progress.step(f"Installing {pin.name}") as step:
            logged.run(
                f"installing {pin.name}",
                [*_WORKER, "install", prefix, Path(scratch, "cache"), *packages],
                env=os.environ,
                log=cache.folder("logs", f"install-{pin.name}.log"),
                step=step,
            )


def fetch(path: str, sha256: str, progress: Progress) -> Path:
    name = PurePosixPath(path).name
    return download.fetch(name, sha256, lambda: [f"{_channel()}/{path}"], progress, _HINT)


def _channel() -> str:
    return settings.conda_mirror() or _condarc_channel() or _default_channel()


def _condarc_channel() -> str | None:
    with suppress(InputError):  # conda's own file, which may be absent or beyond our reader
        condarc = yaml_reader.load(Path(os.environ.get("CONDARC") or Path.home() / ".condarc"))
        if alias := condarc.entries().get("channel_alias"):
            return f"{alias.text().rstrip('/')}/conda-forge"
    return None


@memoized
def _default_channel() -> str:
    answer = process.capture([*_WORKER, "channel"], env=os.environ)
    if answer.status != 0:
        raise WorkError(f"py-rattler does not start:\n{answer.stderr}", "reinstall crossarm")
    return answer.stdout.rstrip("/")
