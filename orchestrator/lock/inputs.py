"""All that one plan's build is made from, as the entries of a lock."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from orchestrator.build.plan import Plan
from orchestrator.build.systems import build_system, find_build_system
from orchestrator.config import pins
from orchestrator.config.context import Context
from orchestrator.config.lock import Entry, Kind, Lock, label
from orchestrator.config.prebuilts import Prebuilt
from orchestrator.config.requirements import Requirement
from orchestrator.config.toolchains import Provider
from orchestrator.contract.resolve import USUAL_LIBC_FLOOR
from orchestrator.contract.target import Arch, Libc, Target
from orchestrator.host import machine
from orchestrator.host.data import data_dir
from orchestrator.host.errors import InputError
from orchestrator.lock import recipe_hash
from orchestrator.packages import contents, derived, origins
from orchestrator.packages.prebuilt.sources import identify
from orchestrator.packages.sysroot import install as sysroots
from orchestrator.run.vm import choice, hardware

_PROGRAMS = ("ccache", "make", "patchelf", "pkg-config")


def of_plan(plan: Plan, context: Context) -> tuple[Entry, ...]:
    """On this machine. The project need not have a lock."""
    found = [*libraries(plan, context), *tools(plan, machine.architecture(), context.lock)]
    user, roots = label(plan.target), [plan.toolchain.root]
    if plan.python:
        from orchestrator.lock import python  # noqa: PLC0415 - other projects are spared it

        chosen = python.of_plan(plan, context)
        found += (replace(each, targets=(user,)) for each in chosen)
        found += python.tools(plan, chosen, machine.architecture(), context.lock)
        roots.append(python.headers(plan, chosen))
    for root in filter(None, roots):
        found.append(replace(sysroots.identify(root, user, context), targets=(user,)))
    return tuple(found)


def libraries(plan: Plan, context: Context) -> list[Entry]:
    """The recipes, their sources and the prebuilts."""
    prebuilts = plan.manifest.prebuilts_for(plan.target)
    shared = ["crossarm-base"] if plan.requirements or prebuilts else []
    shared += ["prebuilt"] if prebuilts else []
    found = [_recipe(name, "", data_dir("recipes") / name, context) for name in shared]
    for each in plan.requirements:
        found.append(_recipe(each.name, each.version, each.recipe.folder, context))
        found += _sources(each, context)
    found += plan.conanfile.entries()
    for prebuilt in prebuilts:
        found += _prebuilt(prebuilt.for_target(plan.target, context.lock), plan, context)
    return [replace(entry, targets=(label(plan.target),)) for entry in found]


def tools(plan: Plan, host: str, lock: Lock) -> list[Entry]:
    """On a build machine of either architecture. What has no pin there comes from its PATH."""
    abi, toolchain = plan.contract.abi, plan.toolchain
    names = [*_PROGRAMS, *_of_build_system(plan)]
    qemu = pins.qemu_pin(lock, abi.arch, host)
    names += [qemu.name] if qemu and not plan.target.is_native else []
    compiler = f"{abi.compiler.name}-{abi.arch}"
    if toolchain.provider is Provider.ZIG:  # it borrows a GCC's binutils
        names += [
            pins.ZIG,
            *_default_gcc(Arch.AARCH64 if abi.arch is Arch.ARM else abi.arch, host, lock),
        ]
    elif toolchain.provider is not Provider.SYSTEM:
        names += [compiler, *[f"sysroot-{abi.libc_floor}-{abi.arch}"] * (toolchain.root is None)]
    found = [pins.entry(lock, name, host) for name in names]
    found += native_compiler(host, lock) if plan.builds_tools else []
    if toolchain.is_emulated and abi.arch != host:
        found.append(pins.entry(lock, compiler, abi.arch))
    return list(dict.fromkeys(filter(None, found)))


def native_compiler(host: str, lock: Lock) -> list[Entry]:
    names = [*_default_gcc(Arch(host), host, lock), f"sysroot-{USUAL_LIBC_FLOOR}-{host}"]
    return list(filter(None, (pins.entry(lock, name, host) for name in names)))


def virtual_board(target: Target, host: str, lock: Lock) -> list[Entry]:
    """With the compiler of its agent."""
    if not choice.exists_for(target):
        return []
    names = [pins.QEMU_SYSTEM, pins.DTC, pins.BUSYBOX, pins.KERNELS[hardware.page_size_for(target)]]
    names += [userland.name] if (userland := pins.userland_pin(lock, target, host)) else []
    names += _default_gcc(Arch.AARCH64, host, lock)
    names.append(f"sysroot-{USUAL_LIBC_FLOOR}-{Arch.AARCH64}")
    return list(filter(None, (pins.entry(lock, name, host) for name in names)))


def is_debians_tool(entry: Entry) -> bool:
    """The first release had none, and a lock that lacks one stays current."""
    return entry.kind is Kind.TOOL and any(each.sha1 for each in entry.files)


def glibcs(plan: Plan, host: str, lock: Lock) -> list[Entry]:
    """Every one on offer: which is used depends on a prebuilt's bytes, or on the machine's own."""
    architectures = [plan.target.arch] * (plan.target.libc is Libc.GLIBC)
    architectures += [Arch(host)] * plan.builds_tools
    return glibcs_for(architectures, host, lock)


def glibcs_for(architectures: Sequence[Arch], host: str, lock: Lock) -> list[Entry]:
    offered = (
        pin for arch in architectures for pin in pins.sysroot_pins(lock, arch, host).values()
    )
    return list(filter(None, (pins.entry(lock, pin.name, host) for pin in offered)))


def can_be_emulated(target: Target) -> bool:
    return target.arch is Arch.AARCH64 and target.libc is Libc.GLIBC


def _recipe(name: str, version: str, folder: Path, context: Context) -> Entry:
    return Entry(Kind.RECIPE, name, version, recipe_hash.of_folder(name, folder, context))


def _sources(requirement: Requirement, context: Context) -> Iterator[Entry]:
    name, version = requirement.name, requirement.version
    found = [(each.sha256, each.file_name) for each in derived.sources_of(requirement)]
    if origin := requirement.origin:
        found.insert(0, (origins.stored(origin, context), origins.locked_name(origin)))
    for number, (sha256, file_name) in enumerate(found):
        yield Entry(
            Kind.SOURCE, f"{name}/part-{number}" if number else name, version, sha256, file_name
        )
    for number, patch in enumerate(requirement.patches, 1):
        sha256 = contents.of_file(patch, context)
        yield Entry(Kind.SOURCE, f"{name}/patch-{number}", version, sha256)


def _prebuilt(prebuilt: Prebuilt, plan: Plan, context: Context) -> Iterator[Entry]:
    name, headers = prebuilt.name, prebuilt.headers
    parts = {name: prebuilt.source, f"{name}/headers": headers.source}
    parts |= {f"{name}/part-{n}": each for n, each in enumerate(prebuilt.companions, 1)}
    for title, source in parts.items():
        if source:
            file = identify(source, plan.target, context)
            yield Entry(
                Kind.PREBUILT, title, prebuilt.catalogue_version, file.sha256, file.file_name
            )
    more = next((each.more_headers for each in plan.prebuilts if each.name == name), None)
    for title, each in ((f"{name}/headers", headers), (f"{name}/internal-headers", more)):
        if each and each.recipe and each.version:
            archive = each.recipe.sources[each.version]
            yield Entry(Kind.PREBUILT, title, each.version, archive.sha256, archive.file_name)


def _default_gcc(arch: Arch, host: str, lock: Lock) -> list[str]:
    return [f"{each.name}-{arch}" for each in pins.available(lock, arch, host).compilers[:1]]


def _of_build_system(plan: Plan) -> list[str]:
    system = build_system(name) if (name := plan.manifest.build.system) else None
    with suppress(InputError):  # a project can be locked before it has a build file
        system = system or find_build_system(plan.manifest)[0]
    return [system.pinned_tool] if system and system.pinned_tool else []
