"""The archiver, strip and their kin for a compiler that is not the pinned GCC."""

import os
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from orchestrator.config import pins
from orchestrator.config.context import Context
from orchestrator.contract.target import Arch, Libc
from orchestrator.host.errors import WorkError
from orchestrator.toolchain import gcc, pinned
from orchestrator.toolchain.model import triplet

_NEEDED = ("ar", "nm", "objcopy", "objdump", "ranlib", "readelf", "strip")


def named(patterns: Sequence[str], folders: Sequence[Path]) -> dict[str, Path]:
    """Each pattern has {} for a tool's name. `folders` are searched before PATH."""
    search = os.pathsep.join([*map(str, folders), os.environ.get("PATH", os.defpath)])
    found = {}
    for name in gcc.BINUTILS:
        paths = (shutil.which(pattern.replace("{}", name), path=search) for pattern in patterns)
        if path := next(filter(None, paths), None):
            found[name] = Path(path).absolute()
    return found


def completed(found: Mapping[str, Path], arch: Arch, context: Context) -> dict[str, Path]:
    """With what builds cannot do without. Plain tools stand in for GCC's wrappers of them."""
    tools = dict(found)
    if any(name not in tools for name in _NEEDED):
        spare = _fallback_tools(arch, context)
        tools = {name: spare[name] for name in _NEEDED if name in spare} | tools
    if missing := [name for name in _NEEDED if name not in tools]:
        raise WorkError(
            f"there is no {', '.join(missing)} for {arch} on this machine",
            f"install binutils for {triplet(arch, Libc.GLIBC)}, or LLVM's tools",
        )
    return {f"gcc-{name}": tools[name] for name in ("ar", "nm", "ranlib")} | tools


def _fallback_tools(arch: Arch, context: Context) -> dict[str, Path]:
    serving = Arch.AARCH64 if arch is Arch.ARM else arch  # its binutils read 32-bit Arm too
    if compilers := pins.available(context.lock, serving).compilers:
        prefix = pinned.install(
            pins.compiler_pin(context.lock, compilers[0].name, serving), context
        )
        return gcc.programs_in(prefix, serving)
    return named([f"{triplet(arch, Libc.GLIBC)}-{{}}", "llvm-{}"], [])
