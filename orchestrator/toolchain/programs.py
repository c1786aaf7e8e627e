"""The programs that serve builds and runs: pinned where conda-forge has them for this machine."""

from pathlib import Path

from orchestrator.config.pins import pins
from orchestrator.contract.target import Arch
from orchestrator.host import environment
from orchestrator.host.errors import WorkError
from orchestrator.host.progress import Progress
from orchestrator.toolchain import conda


def ccache(progress: Progress) -> Path | None:
    return _find("ccache", "ccache", progress)


def patchelf(progress: Progress) -> Path:
    return _needed(
        _find("patchelf", "patchelf", progress), "patchelf", "make the stage relocatable"
    )


def make(progress: Progress) -> Path:
    return _needed(_find("make", "make", progress), "make", "build recipes that use autotools")


def bazel(progress: Progress) -> Path:
    return _needed(_find("bazel", "bazel", progress), "bazel", "build a Bazel project")


def pkg_config(progress: Progress) -> Path:
    found = _find("pkg-config", "pkg-config.bin", progress)
    return _needed(found, "pkg-config", "find libraries by their .pc files")


def qemu(arch: Arch, progress: Progress) -> Path | None:
    return _find(f"qemu-{arch}", f"qemu-execve-{arch}", progress)


def execve_qemu(arch: Arch, progress: Progress) -> Path:
    """The pinned one follows execve, so it starts cc1plus and ld with no help from the kernel."""
    return _needed(qemu(arch, progress), f"qemu-execve-{arch}", "run an emulated compiler")


def _find(name: str, pinned_file: str, progress: Progress) -> Path | None:
    if pin := pins().get(name):
        return conda.install(pin, progress) / "bin" / pinned_file
    return environment.find_program(name, f"{name}-static")


def _needed(path: Path | None, name: str, purpose: str) -> Path:
    if path is None:
        raise WorkError(
            f"{name} is needed to {purpose}, and crossarm has no pinned copy for this machine",
            "install it with the system's package manager",
        )
    return path
