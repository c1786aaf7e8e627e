"""Choosing the emulator, and the libraries that stand in for the board's."""

from collections.abc import Sequence
from pathlib import Path

from orchestrator.contract.target import Target
from orchestrator.contract.version import Version
from orchestrator.host.progress import Progress
from orchestrator.project import pins
from orchestrator.runner.launcher import Emulator, Launcher
from orchestrator.toolchain import gcc, programs


def launcher_for(
    target: Target, libc_needed: Version, library_folders: Sequence[Path], progress: Progress
) -> Launcher:
    """Under QEMU, the oldest pinned glibc that is new enough stands in for the board's."""
    if target.board.qemu_cpu is None:
        return Launcher(None, (), "natively, on this machine's own libraries")
    sysroots = sorted(pins.sysroot_pins(target.arch))
    glibc = next((version for version in sysroots if version >= libc_needed), sysroots[-1])
    emulator = Emulator(
        programs.qemu(progress), target.board.qemu_cpu, gcc.sysroot(target.arch, glibc, progress)
    )
    description = (
        f"under QEMU as a {emulator.cpu}; conda-forge's glibc {glibc} and the toolchain's runtime"
        f" stand in for the libraries of {target.system.description}"
    )
    return Launcher(emulator, tuple(library_folders), description)
