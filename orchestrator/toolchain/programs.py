"""The programs that serve builds and runs: pinned where there is a pin for this machine."""

from pathlib import Path

from orchestrator.config.context import Context
from orchestrator.config.pins import BUSYBOX, KERNELS, pins, userland_pin
from orchestrator.contract.target import Arch, Target
from orchestrator.host import environment
from orchestrator.host.errors import WorkError
from orchestrator.toolchain import guest, pinned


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


def qemu_system(context: Context) -> Path:
    return _for_virtual_board("qemu-system", context) / "bin" / "qemu-system-aarch64"


def dtc(context: Context) -> Path:
    return _for_virtual_board("dtc", context) / "bin" / "dtc"


def kernel(page_size: int, context: Context) -> guest.Kernel:
    return guest.kernel_in(_for_virtual_board(KERNELS[page_size], context))


def busybox(context: Context) -> Path:
    """Static, for 64-bit Arm."""
    return guest.busybox_in(_for_virtual_board(BUSYBOX, context))


def userland(target: Target, context: Context) -> Path | None:
    """A root folder with the libraries that the target's system always has."""
    pin = userland_pin(context.lock, target)
    return pinned.install(pin, context) / "root" if pin else None


def _for_virtual_board(name: str, context: Context) -> Path:
    if (pin := pins(context.lock).get(name)) is None:
        raise WorkError(
            f"a virtual board needs {name}, and crossarm has no pinned copy for this machine",
            "use an x86-64 or arm64 build machine, or add --no-vm",
        )
    return pinned.install(pin, context)


def _find(name: str, pinned_file: str, context: Context) -> Path | None:
    if pin := pins(context.lock).get(name):
        return pinned.install(pin, context) / "bin" / pinned_file
    return environment.find_program(name, f"{name}-static")


def _needed(path: Path | None, name: str, purpose: str) -> Path:
    if path is None:
        raise WorkError(
            f"{name} is needed to {purpose}, and crossarm has no pinned copy for this machine",
            "install it with the system's package manager",
        )
    return path
