"""Installing zig from its Python package."""

import zipfile
from pathlib import Path

from orchestrator.config import pins
from orchestrator.host import cache, machine, wheels
from orchestrator.host.errors import WorkError
from orchestrator.host.progress import Progress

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
        hint = f"set PIP_INDEX_URL to an index that has the original {_PACKAGE}"
        wanted = [f"{_PACKAGE}=={pin.version}"]
        wheel = wheels.fetch(f"zig {pin.version}", sha256, wanted, progress, hint)
        with progress.step(f"Installing zig {pin.version}"), zipfile.ZipFile(wheel) as archive:
            archive.extractall(folder)
        (folder / _PACKAGE / "zig").chmod(0o755)

    prefix = cache.filled(cache.folder("tools", f"zig-{sha256[:16]}"), "zig", progress, fill)
    return prefix / _PACKAGE / "zig"
