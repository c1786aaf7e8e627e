"""Filling the cache with all that a plan needs to work without a network."""

from collections.abc import Sequence

from orchestrator.build import install, plan
from orchestrator.build.plan import Plan
from orchestrator.config import pins
from orchestrator.config.cells import Cell
from orchestrator.config.emulation import needs_plugins
from orchestrator.config.pins import Pin
from orchestrator.config.targets import find_target
from orchestrator.contract.inputs import RequestedAbi
from orchestrator.contract.resolve import resolve
from orchestrator.contract.target import NATIVE
from orchestrator.host import machine
from orchestrator.host.progress import Progress
from orchestrator.lock import tools
from orchestrator.packages import archives, derived, origins
from orchestrator.run.launch import launcher_for_build
from orchestrator.toolchain import conda
from orchestrator.toolchain import emulated as emulation
from orchestrator.toolchain.providers import Request


def for_cells(cells: Sequence[Cell], progress: Progress, *, emulated: bool) -> None:
    for cell in cells:
        for_plan(plan.plan(cell.manifest, cell.target, progress), progress)
        if emulated and tools.can_be_emulated(cell.target):
            for_plan(
                plan.plan(cell.manifest, cell.target, progress, Request(emulated=True)), progress
            )
    for pin in native_pins():  # installed only where a target needs them
        for path, sha256 in pin.packages.items():
            conda.fetch(path, sha256, progress)


def native_pins() -> list[Pin]:
    """The build machine's compiler, for `profile`, `render` and QEMU's plugins."""
    native = find_target(NATIVE)
    abi = resolve(native, RequestedAbi(), pins.available(native.arch)).contract.abi
    glibc = pins.sysroot_pins(abi.arch)[abi.libc_floor]
    return [pins.compiler_pin(abi.compiler.name, abi.arch), glibc]


def conda_pins(planned: Plan) -> list[Pin]:
    used = tools.used(planned, machine.architecture())
    found = [pins.pins_for_host(each.host)[each.name] for each in used if each.name != pins.ZIG]
    extra = native_pins() if needs_plugins(planned.target) else []
    return [*found, *(pin for pin in extra if pin not in found)]


def for_plan(planned: Plan, progress: Progress) -> None:
    """Planning has brought the prebuilts and the sysroot. Tools are installed, too."""
    setup = install.toolchain_setup(planned, progress)
    if planned.toolchain.is_emulated and planned.target.arch != machine.architecture():
        emulation.install(setup.toolchain, progress)
    for pin in conda_pins(planned):
        conda.install(pin, progress)
    launcher_for_build(setup, progress)
    for requirement in planned.requirements:
        for source in derived.sources_of(requirement):
            archives.fetch(source, progress)
        if requirement.origin:
            origins.fetch(requirement.origin, progress)
