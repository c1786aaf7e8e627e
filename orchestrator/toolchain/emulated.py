"""The GCC that a 64-bit Arm machine would use, run under QEMU."""

import os
from dataclasses import replace
from pathlib import Path

from orchestrator.config import pins
from orchestrator.config.context import Context
from orchestrator.config.lock import Lock
from orchestrator.contract.inputs import ToolchainChoices
from orchestrator.contract.target import Arch
from orchestrator.contract.version import Version
from orchestrator.host import environment, process
from orchestrator.host.digest import digest
from orchestrator.toolchain import drivers, gcc, pinned, programs
from orchestrator.toolchain.model import Toolchain

ARCH = Arch.AARCH64
BINFMT_FOLDER = "/proc/sys/fs/binfmt_misc"
UNSHARE = ("unshare", "--user", "--map-root-user", "--mount")

_CPU = "cortex-a72"  # QEMU's default has pointer authentication, which is slow to emulate
_PINNED_TOOLS_GLIBC = Version.parse("2.28")
_ELF_HEADER = b"\x7fELF\x02\x01\x01" + bytes(9) + b"\x02\x00\xb7\x00"
_ELF_MASK = b"\xff" * 7 + bytes(9) + b"\xfe\xff\xff\xff"


def available(lock: Lock, host: str | None = None) -> ToolchainChoices:
    """The cross compilers that have an Arm twin: recipes keep their speed, and one contract."""
    cross, twins = pins.available(lock, ARCH, host), pins.pins_for_host(lock, ARCH)
    compilers = tuple(
        each
        for each in cross.compilers
        if (twin := twins.get(f"{each.name}-{ARCH}")) and twin.version == each.version
    )
    origin = "pinned by SHA-256; for your code, its Arm build runs under QEMU"
    return replace(cross, compilers=compilers, origin=origin)


def install(cross: Toolchain, context: Context) -> Toolchain:
    """`cross`, with its compilers swapped for their twins."""
    pin = pins.pins_for_host(context.lock, ARCH)[f"{cross.compiler.name}-{ARCH}"]
    prefix = pinned.install(pin, context)
    qemu = str(programs.execve_qemu(ARCH, context))
    glibc = gcc.sysroot(ARCH, _PINNED_TOOLS_GLIBC, context)
    variables = {"QEMU_EXECVE": qemu, "QEMU_LD_PREFIX": str(glibc), "QEMU_CPU": _CPU}
    folder = context.cache.folder(
        "tools", f"emulated-{digest(prefix, variables, cross.driver_flags)}"
    )
    compilers = drivers.compilers_in(folder, gcc.triplet(ARCH), is_clang=False)
    own = gcc.gcc_folder(prefix, ARCH, pin.version)

    def fill(_folder: Path) -> None:
        gcc.write_specs(own, folder)
        for name, script in compilers.items():
            argv = [qemu, str(gcc.programs_in(prefix, ARCH)[name]), *cross.driver_flags]
            drivers.write_script(script, argv, variables)

    context.cache.filled(folder, "the emulated compiler", context.progress, fill)
    others = (flag for flag in cross.link_flags if not flag.startswith("-specs="))
    return replace(
        cross,
        compiler=replace(cross.compiler, digest=pin.digest),
        prefix=prefix,
        programs={**cross.programs, **compilers},
        system_header_folders=(own / "include", own / "include-fixed"),
        link_flags=(gcc.specs_flag(folder), *others),
    )


def binfmt_rule() -> str:
    """What tells the kernel of 64-bit Arm programs, up to the interpreter's path."""
    header, mask = ("".join(f"\\x{byte:02x}" for byte in each) for each in (_ELF_HEADER, _ELF_MASK))
    return f":crossarm:M::{header}:{mask}:"


def why_no_private_binfmt() -> str | None:
    """Linux lets a user namespace have a binfmt_misc of its own from 6.7, and refuses before."""
    if environment.find_program(UNSHARE[0]) is None:
        return "unshare, from util-linux, is not installed"
    argv = [*UNSHARE, "mount", "-t", "binfmt_misc", "none", BINFMT_FOLDER]
    done = process.capture(argv, env=os.environ)
    return done.stderr.strip().partition("\n")[0] or "unshare failed" if done.status else None
