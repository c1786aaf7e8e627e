"""The programs that serve builds and runs: pinned where conda-forge has them for this machine."""

from pathlib import Path

from orchestrator.config.context import Context
from orchestrator.config.pins import pins
from orchestrator.contract.target import Arch
from orchestrator.host import environment
from orchestrator.host.errors import WorkError
from orchestrator.toolchain import conda


def ccache(context: Context) -> Path | None:
    return _find("ccache", "ccache", context)


def patchelf(context: Context) -> Path:
    return _needed(_find("patchelf", "patchelf", context), "patchelf", "make the stage relocatable")


def make(context: Context) -> Path:
    return _needed(_find("make", "make", context), "make", "build recipes that use autotools")


def bazel(context: Context) -> Path:
    return _needed(_find("bazel", "bazel", context), "bazel", "build a Bazel project")


def pkg_config(context: Context) -> Path:
    found = _find("pkg-config", "pkg-config.bin", context)
    return _needed(found, "pkg-config", "find libraries by their .pc files")


def qemu(arch: Arch, context: Context) -> Path | None:
    return _find(f"qemu-{arch}", f"qemu-execve-{arch}", context)


def execve_qemu(arch: Arch, context: Context) -> Path:
    """The pinned one follows execve, so it starts cc1plus and ld with no help from the kernel."""
    return _needed(qemu(arch, context), f"qemu-execve-{arch}", "run an emulated compiler")


def _find(name: str, pinned_file: str, context: Context) -> Path | None:
    if pin := pins(context.lock).get(name):
        return conda.install(pin, context) / "bin" / pinned_file
    return environment.find_program(name, f"{name}-static")


def _needed(path: Path | None, name: str, purpose: str) -> Path:
    if path is None:
        raise WorkError(
            f"{name} is needed to {purpose}, and crossarm has no pinned copy for this machine",
            "install it with the system's package manager",
        )
    return path
