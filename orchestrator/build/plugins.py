"""The C++ runtime of libraries that somebody else's program will load.

That program has loaded the board's libstdc++ first, so a newer one in the stage is never used.
"""

from dataclasses import replace

from msgspec import structs

from orchestrator.binary.cxx.abi import has_cxx_interface
from orchestrator.binary.elf.reader import ElfFile, is_binary, read_elf
from orchestrator.binary.elf.records import Kind
from orchestrator.build import plan as planning
from orchestrator.build.plan import Plan
from orchestrator.build.stage import assemble
from orchestrator.build.workspace import Built, Workspace
from orchestrator.config.context import Context
from orchestrator.contract.conflicts import RefusalError
from orchestrator.contract.model import CxxRuntime
from orchestrator.host.errors import CrossarmError
from orchestrator.host.progress import Progress
from orchestrator.toolchain.providers import Request

_ENTRY_POINTS = ("PyInit_", "JNI_OnLoad", "napi_register_module", "luaopen_", "gst_plugin_")
"""By which an interpreter or a framework knows its plugins."""


def _hosted(built: Built) -> list[ElfFile]:
    """Where no program is staged, all but the libraries that are made to be linked to C++ code."""
    paths = (path for path in assemble.own_files(built).values() if not path.is_symlink())
    files = [read_elf(path) for path in paths if is_binary(path)]
    has_program = any(elf.kind is Kind.EXECUTABLE for elf in files)
    return [
        elf
        for elf in files
        if elf.kind is Kind.SHARED
        and (_has_entry_point(elf) or not (has_program or (elf.soname and _is_for_cxx(elf, built))))
    ]


def may_need_static_runtime(built: Built) -> bool:
    return bool(_hosted(built)) and not library_with_cxx_callers(built)


def need_static_runtime(workspace: Workspace, built: Built, context: Context) -> bool:
    """Refuses where they need one that cannot be had."""
    plan = workspace.plan
    if plan.contract.process.cxx_runtime is not CxxRuntime.AUTO or not (plugins := _hosted(built)):
        return False
    if not assemble.outgrow_runtime(plugins, built, workspace.setup):
        return False
    if obstacle := _obstacle(plan, built, context):
        raise RefusalError(
            "symbol-version",
            f"{plugins[0].name.rpartition('/')[2]} needs a newer libstdc++ than "
            f"{plan.target.name} has, and the program that loads it will have loaded that one",
            [f"It cannot have a copy of its own: {obstacle}"],
            "build with the board's own runtime, through sysroot; or, if you start that program "
            "with the stage's lib/ on LD_LIBRARY_PATH, set abi.cxx_runtime to bundled",
        )
    return True


def with_static_runtime(plan: Plan, context: Context) -> Plan:
    requested_abi = replace(plan.manifest.requested_abi, cxx_runtime=CxxRuntime.STATIC)
    manifest, request = (
        structs.replace(plan.manifest, requested_abi=requested_abi),
        Request(plan.toolchain.is_emulated),
    )
    again = planning.make_plan(manifest, plan.target, context.reporting_to(Progress()), request)
    reasons = {**again.contract.reasons, "cxx_runtime": "a plugin's host has the board's older one"}
    return replace(again, contract=replace(again.contract, reasons=reasons))


def library_with_cxx_callers(built: Built) -> str | None:
    """Through it, objects of one C++ runtime would reach another."""
    files = {path.name: read_elf(path) for path in built.binaries}
    linked = {name for elf in files.values() for name in elf.needed}
    for name, elf in files.items():
        is_linked = (elf.soname or name) in linked and has_cxx_interface(elf)
        if elf.kind is Kind.SHARED and (is_linked or _is_for_cxx(elf, built)):
            return name
    return None


def _obstacle(plan: Plan, built: Built, context: Context) -> str | None:
    try:
        with_static_runtime(plan, context)
    except CrossarmError as error:
        return error.message.partition("\n")[0]
    return (name := library_with_cxx_callers(built)) and f"{name} has a C++ interface"


def _is_for_cxx(elf: ElfFile, built: Built) -> bool:
    """Most plugins export C++ names by chance. They are entered by C's, and need no headers."""
    has_c = any(not symbol.name.startswith("_") for symbol in elf.exports)
    has_headers = any(place.parts[0] == "include" for place in built.installed)
    is_plugin = _has_entry_point(elf) or (has_c and not (has_headers and elf.soname))
    return has_cxx_interface(elf) and not is_plugin


def _has_entry_point(elf: ElfFile) -> bool:
    return any(symbol.name.startswith(_ENTRY_POINTS) for symbol in elf.exports)
