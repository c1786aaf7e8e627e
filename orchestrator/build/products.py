"""What the user's build made: whether it is as the build left it, and under the contract."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from orchestrator.binary.elf.reader import read_elf
from orchestrator.binary.elf.records import Kind
from orchestrator.binary.elf.stamps import abi_stamps, link_stamp
from orchestrator.build import plugins
from orchestrator.build.steps import ninja
from orchestrator.build.workspace import Built, Workspace
from orchestrator.config.context import Context
from orchestrator.contract.conflicts import RefusalError
from orchestrator.contract.model import Contract, CxxRuntime
from orchestrator.host import changes, records
from orchestrator.host.cache import empty_folder
from orchestrator.host.progress import Progress

_RECORD = ".crossarm-products.json"
_LINKED_LATER = (".o", ".os", ".a")


def kept_sound(
    workspace: Workspace, build: Callable[[Workspace, Context], Built], context: Context
) -> Built:
    """Build tools take an output that was overwritten for up to date, so it is removed first."""
    folder = workspace.folder
    before: changes.Signatures = records.read(folder / _RECORD).get("products", {})
    present = (name for name in before if (folder / name).is_file())
    if altered := {name for name in present if changes.signature(folder / name) != before[name]}:
        if (folder / ninja.RULES).exists():
            ninja.remove_outputs(folder, altered)
        else:
            empty_folder(folder)  # a file that a step downloaded might not be fetched again
    binaries = tuple(folder / name for name in before)
    try:
        built = build(workspace, context)
        binaries = built.binaries
    finally:
        with suppress(OSError):
            _record(folder, binaries)
    return built


def _record(folder: Path, binaries: Iterable[Path]) -> None:
    objects = (Path(path) for path in changes.tree(folder) if path.endswith(_LINKED_LATER))
    inside = (path for path in (*binaries, *objects) if path.is_relative_to(folder))
    states = {str(path.relative_to(folder)): changes.signature(path) for path in inside}
    records.write(folder / _RECORD, {"products": states})


def under_contract(built: Built, contract: Contract, progress: Progress) -> Built:
    """The build's products, less helper programs that it made for the build machine."""
    outsiders = [path for path in built.binaries if not _is_stamped(path)]
    installed = {path.name for path in built.installed.values()}
    for path in outsiders:
        is_alone = len(outsiders) == len(built.binaries)
        if is_alone or path.name in installed or _is_library(path):
            raise RefusalError(
                "abi-stamp",
                f"{path.name} was not compiled by crossarm's compiler",
                ["It carries no stamp, so it is outside the contract."],
                "stop the project from setting CC, CXX or CMAKE_<LANG>_COMPILER itself",
            )
        progress.warning(f"{path.name} was made by another compiler, so it is not staged")
    built = replace(built, binaries=tuple(p for p in built.binaries if p not in outsiders))
    if contract.process.cxx_runtime is CxxRuntime.STATIC:
        _refuse_second_runtime(built, contract)
    return built


def _refuse_second_runtime(built: Built, contract: Contract) -> None:
    if name := plugins.library_with_cxx_callers(built):
        raise RefusalError(
            "static-cxx-runtime",
            f"{name} has a C++ interface, and its own copy of the C++ runtime",
            ["abi.cxx_runtime is static, so its callers would have another copy."],
            f"make it a static library, or export only C from it, "
            f"or {contract.way_to_shared_runtime}",
        )


def _is_stamped(path: Path) -> bool:
    elf = read_elf(path)
    return bool(abi_stamps(elf) or link_stamp(elf))


def _is_library(path: Path) -> bool:
    return read_elf(path).kind is Kind.SHARED
