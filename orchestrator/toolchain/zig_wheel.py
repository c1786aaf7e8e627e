"""Installing zig from its Python package."""

import zipfile
from pathlib import Path

from orchestrator.config import pins
from orchestrator.config.context import Context
from orchestrator.host import machine, wheels
from orchestrator.host.errors import WorkError

_PACKAGE = "ziglang"


def install(context: Context) -> Path:
    """The program `zig`, with its folder lib/ beside it."""
    pin = pins.zig_pin(context.lock)
    if (sha256 := pin.wheel_sha256) is None:
        raise WorkError(
            f"crossarm has no pinned zig for this machine, which is {machine.architecture()}",
            "set toolchain in crossarm.yaml to system, or to a compiler's path",
        )

    def fill(folder: Path) -> None:
        hint = f"set PIP_INDEX_URL to an index that has the original {_PACKAGE}"
        wanted = [f"{_PACKAGE}=={pin.version}"]
        wheel = wheels.fetch(
            context.cache, f"zig {pin.version}", sha256, wanted, context.progress, hint
        )
        with (
            context.progress.step(f"Installing zig {pin.version}"),
            zipfile.ZipFile(wheel) as archive,
        ):
            archive.extractall(folder)
        (folder / _PACKAGE / "zig").chmod(0o755)

    prefix = context.cache.filled(
        context.cache.folder("tools", f"zig-{sha256[:16]}"), "zig", context.progress, fill
    )
    return prefix / _PACKAGE / "zig"
