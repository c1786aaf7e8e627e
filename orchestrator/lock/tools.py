"""Which pinned tools a plan needs, on a build machine of either architecture."""

from contextlib import suppress

from orchestrator.build.plan import Plan
from orchestrator.build.systems import build_system, find_build_system
from orchestrator.config import pins
from orchestrator.config.lock.entries import Entry, Lock
from orchestrator.config.toolchains import Provider
from orchestrator.contract.resolve import USUAL_LIBC_FLOOR
from orchestrator.contract.target import Arch, Libc, Target
from orchestrator.host.errors import InputError

_PROGRAMS = ("ccache", "make", "patchelf", "pkg-config")


def used(plan: Plan, host: str, lock: Lock) -> list[Entry]:
    """What has no pin for the host comes from its PATH, and is left out."""
    abi, toolchain = plan.contract.abi, plan.toolchain
    names = [*_PROGRAMS, *_of_build_system(plan), *[f"qemu-{abi.arch}"] * (abi.arch != host)]
    compiler = f"{abi.compiler.name}-{abi.arch}"
    if toolchain.provider is Provider.ZIG:  # it borrows a GCC's binutils
        names += [
            pins.ZIG,
            *_default_gcc(Arch.AARCH64 if abi.arch is Arch.ARM else abi.arch, host, lock),
        ]
    elif toolchain.provider is not Provider.SYSTEM:
        names += [compiler, *[f"sysroot-{abi.libc_floor}-{abi.arch}"] * (toolchain.root is None)]
    if plan.builds_tools:
        names += [*_default_gcc(Arch(host), host, lock), f"sysroot-{USUAL_LIBC_FLOOR}-{host}"]
    found = [pins.entry(lock, name, host) for name in names]
    if toolchain.is_emulated and abi.arch != host:
        found.append(pins.entry(lock, compiler, abi.arch))
    return list(dict.fromkeys(filter(None, found)))


def glibcs(plan: Plan, host: str, lock: Lock) -> list[Entry]:
    """Every one on offer: which is used depends on a prebuilt's bytes, or on the machine's own."""
    architectures = [plan.target.arch] * (plan.target.libc is Libc.GLIBC)
    architectures += [Arch(host)] * plan.builds_tools
    offered = (
        pin for arch in architectures for pin in pins.sysroot_pins(lock, arch, host).values()
    )
    return list(filter(None, (pins.entry(lock, pin.name, host) for pin in offered)))


def can_be_emulated(target: Target) -> bool:
    return target.arch is Arch.AARCH64 and target.libc is Libc.GLIBC


def _of_build_system(plan: Plan) -> list[str]:
    system = build_system(name) if (name := plan.manifest.build.system) else None
    with suppress(InputError):  # a project can be locked before it has a build file
        system = system or find_build_system(plan.manifest)[0]
    return [system.pinned_tool] if system and system.pinned_tool else []


def _default_gcc(arch: Arch, host: str, lock: Lock) -> list[str]:
    return [f"{each.name}-{arch}" for each in pins.available(lock, arch, host).compilers[:1]]
