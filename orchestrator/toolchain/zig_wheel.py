"""Installing zig from its Python package. pip fetches it, so the user's index settings apply."""

import os
import sys
import tempfile
import zipfile
from pathlib import Path

from orchestrator.host import cache, download, logged, machine
from orchestrator.host.errors import WorkError
from orchestrator.host.progress import Progress, Step
from orchestrator.project import pins

_PACKAGE = "ziglang"


def install(progress: Progress) -> Path:
    """The program `zig`, with its folder lib/ beside it."""
    pin = pins.zig_pin()
    if (sha256 := pin.wheel_sha256) is None:
        raise WorkError(
            f"crossarm has no pinned zig for this machine, which is {machine.architecture()}",
            "set toolchain in crossarm.yaml to system, or to a compiler's path",
        )

    def fill(folder: Path) -> None:
        wheel = download.stored(sha256)
        with progress.step(f"Installing zig {pin.version}") as step:
            if not wheel.exists():
                wheel.parent.mkdir(parents=True, exist_ok=True)
                with tempfile.TemporaryDirectory(dir=wheel.parent) as scratch:
                    wanted = Path(scratch, "requirements.txt")
                    wanted.write_text(f"{_PACKAGE}=={pin.version} --hash=sha256:{sha256}\n")
                    _run_pip(wanted, step)
                    next(Path(scratch).glob("*.whl")).replace(wheel)
            with zipfile.ZipFile(wheel) as archive:
                archive.extractall(folder)
        (folder / _PACKAGE / "zig").chmod(0o755)

    prefix = cache.filled(cache.folder("tools", f"zig-{sha256[:16]}"), "zig", progress, fill)
    return prefix / _PACKAGE / "zig"


def _run_pip(requirements: Path, step: Step) -> None:
    argv: list[str | Path] = [sys.executable, "-P", "-m", "pip", "download", "--no-input"]
    argv += ["--require-hashes", "--no-deps", "--only-binary=:all:", "--progress-bar=off"]
    argv += ["--requirement", requirements, "--dest", requirements.parent]
    log = cache.folder("logs", "install-zig.log")
    try:
        logged.run("downloading zig", argv, env=os.environ, log=log, step=step)
    except WorkError as error:
        hint = f"check the network, or set PIP_INDEX_URL to an index that has {_PACKAGE}"
        raise WorkError(error.message, hint) from None
