"""Filling the cache with all that a plan needs to work without a network."""

from collections.abc import Sequence

from orchestrator.build import install, plan
from orchestrator.build.inference.runtimes import compared, own_runtimes, reference_series
from orchestrator.build.plan import Plan
from orchestrator.build.python_packages import packages_of
from orchestrator.build.systems import find_build_system
from orchestrator.config import pins
from orchestrator.config.cells import Cell
from orchestrator.config.context import Context
from orchestrator.config.lock import Lock
from orchestrator.config.pins import Pin
from orchestrator.config.targets import find_target
from orchestrator.contract.inputs import RequestedAbi
from orchestrator.contract.resolve import resolve
from orchestrator.contract.target import NATIVE
from orchestrator.host import machine
from orchestrator.host.errors import InputError
from orchestrator.lock import inputs, python
from orchestrator.packages import archives, derived, origins
from orchestrator.packages.conanfile import install as conanfile
from orchestrator.python import interpreter
from orchestrator.python.application import choices
from orchestrator.run.launcher import launcher_for_build
from orchestrator.toolchain import emulated as emulation
from orchestrator.toolchain import pinned
from orchestrator.toolchain.providers import Request


def for_cells(cells: Sequence[Cell], context: Context, *, emulated: bool) -> None:
    for cell in cells:
        for_plan(planned := plan.make_plan(cell.manifest, cell.target, context), context)
        _for_build_system(planned, context)
        for_models(planned, context)
        if emulated and inputs.can_be_emulated(cell.target):
            planned = plan.make_plan(cell.manifest, cell.target, context, Request(emulated=True))
            for_plan(planned, context)


def native_pins(lock: Lock) -> list[Pin]:
    """The build machine's compiler, for generators, `profile` and QEMU's plugins."""
    native = find_target(NATIVE)
    abi = resolve(native, RequestedAbi(), pins.available(lock, native.arch)).contract.abi
    glibc = pins.sysroot_pins(lock, abi.arch)[abi.libc_floor]
    return [pins.compiler_pin(lock, abi.compiler.name, abi.arch), glibc]


def conda_pins(planned: Plan, lock: Lock) -> list[Pin]:
    host = machine.architecture()
    used = inputs.tools(planned, host, lock)
    if planned.python:
        used += python.tools(planned, choices.locked(lock, planned.target, host), host, lock)
    elif planned.manifest.tests_models and own_runtimes(planned, ()):
        name = interpreter.pin_name(reference_series(planned))
        used += filter(None, [pins.entry(lock, name, host)])
    found = [
        pins.pins_for_host(lock, each.host)[each.name] for each in used if each.name != pins.ZIG
    ]
    return [*found, *(pin for pin in native_pins(lock) if pin not in found)]


def for_plan(planned: Plan, context: Context) -> None:
    """Planning has brought the prebuilts and the sysroot. Tools are installed, too."""
    setup = install.toolchain_setup(planned, context)
    if planned.toolchain.is_emulated and planned.target.arch != machine.architecture():
        emulation.install(setup.toolchain, context)
    for pin in conda_pins(planned, context.lock):
        pinned.install(pin, context)
    launcher_for_build(setup, context)
    if planned.python:
        python.fetch(planned, context)
    conanfile.fetch_all(planned.conanfile, context)
    for requirement in planned.requirements:
        for source in derived.sources_of(requirement):
            archives.fetch(source, context)
        if requirement.origin:
            origins.fetch(requirement.origin, context)


def for_models(planned: Plan, context: Context) -> None:
    """The references that `test` compares their answers with."""
    if not planned.manifest.tests_models:
        return
    from orchestrator.build.inference import compiled, reference  # noqa: PLC0415 - slow to load

    staged = packages_of(planned, context).for_stage() if planned.python else ()
    for own in compared(planned, staged):
        if own.has_makers_wheel:
            reference.choose(own.runtime, planned, context).driver(context)
        else:
            version = compiled.reference_llama(own.runtime)
            for_plan(compiled.llama_plan(version, find_target(NATIVE), context), context)


def _for_build_system(planned: Plan, context: Context) -> None:
    try:
        system, source = find_build_system(planned.manifest)
    except InputError:  # a project can be locked before it has a build file
        return
    if system.fetch:
        system.fetch(planned, source, context)
