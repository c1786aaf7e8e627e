"""The checks that hold for every target: the disk, the build tools and Docker."""

import os
import shutil
import tempfile
from pathlib import Path

from orchestrator.config.context import Context
from orchestrator.docker import engine
from orchestrator.doctor.checks import version_of
from orchestrator.host import environment, process
from orchestrator.host.cache import Cache
from orchestrator.host.errors import WorkError
from orchestrator.host.progress import Progress
from orchestrator.toolchain import programs

LEAST_FREE_BYTES = 2 << 30

_OWN_TOOLS = ("cmake", "ninja", "scons", "conan")


def use_disk(folder: Path, fix: str, cache: Cache) -> str:
    """Builds write, link, lock and run files there."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".crossarm-doctor-", dir=folder) as scratch:
            script, link = Path(scratch, "script"), Path(scratch, "link")
            with cache.locked(script, "a test file", Progress()), script.open("w") as file:
                file.write("#!/bin/sh\n")
                file.flush()
                os.fsync(file.fileno())
            script.chmod(0o755)
            link.symlink_to(script.name)
            process.check([link], env=os.environ, hint=fix)
    except OSError as error:
        raise WorkError(f"cannot write in {folder}: {error.strerror}", fix) from None
    except WorkError:
        raise WorkError(f"programs in {folder} cannot be run; is it mounted noexec?", fix) from None
    free = shutil.disk_usage(folder).free
    said = f"{folder} has {free / (1 << 30):.1f} GiB free"
    if free < LEAST_FREE_BYTES:
        raise WorkError(f"{said}, and builds need {LEAST_FREE_BYTES >> 30}", f"make room, or {fix}")
    return said


def use_tools(context: Context) -> str:
    with tempfile.TemporaryDirectory(prefix="crossarm-doctor-") as scratch:
        env = environment.for_builds() | {"CONAN_HOME": scratch}
        versions = [
            f"{name} {version_of([environment.own_program(name)], env, 'reinstall crossarm')}"
            for name in _OWN_TOOLS
        ]
        for path in filter(None, (programs.ccache(context), programs.patchelf(context))):
            versions.append(
                f"{path.name} {version_of([path], env, reinstalling(path, context.cache))}"
            )
    return ", ".join(versions)


def use_docker() -> str:
    with engine.connected() as found:
        return found.description


def reinstalling(path: Path, cache: Cache) -> str:
    """The fix for a damaged file or folder."""
    if not path.is_relative_to(cache.folder()):
        return f"reinstall or mend {path}"
    folder = cache.folder(*path.relative_to(cache.folder()).parts[:2])
    return f"remove {folder}, which crossarm will install again"
