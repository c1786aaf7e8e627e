"""From a backend's wheel to one that stands alone, names no folder here, and has true tags."""

import os
import re
import shutil
import sys
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from packaging.specifiers import SpecifierSet

from orchestrator.binary.elf import search_path, stamps
from orchestrator.binary.elf.reader import read_elf
from orchestrator.binary.unpack import unpack
from orchestrator.contract import flags
from orchestrator.contract.target import Target
from orchestrator.host import atomic, environment, logged, process, tree
from orchestrator.host.errors import InputError, WorkError
from orchestrator.python.wheel import archive
from orchestrator.python.wheel.archive import Name
from orchestrator.python.wheel.backend import Backend
from orchestrator.python.wheel.libraries import Libraries
from orchestrator.toolchain import programs
from orchestrator.toolchain.stable_paths import CACHE_ALIAS

_MOST_FEATURES = 999


def repair(wheel: Path, folder: Path, found: Libraries, backend: Backend, output: Path) -> Path:
    """`folder` is the wheel unpacked, and `found` its libraries."""
    python, name = backend.workspace.python, Name.of(wheel)
    _check_python(wheel, backend)
    _without_own_folders(folder, backend)
    for path in found.own:
        _clean(path, backend)
    if found.own or name.platform != "any":
        name = replace(name, platform=f"linux_{python.machine}")
    if found.own and (found.vendored or backend.options.portable):
        folder, name = _with_auditwheel(folder, name, found, backend)
    if name.platform != "any" and not backend.options.portable:
        name = replace(name, build=build_tag(python.target))
    if name.tags.isdisjoint(python.tags):
        raise WorkError(
            f"the build made {name}, which the pip of {python} would not install",
            "leave out --portable, or the setting that chose this tag",
        )
    return archive.pack(folder, name, output)


def build_tag(target: Target) -> str:
    """It names the board. Of several wheels pip takes the highest number, so that goes to the one
    that asks least of the CPU."""
    name = target.board.name if target.is_native else target.folder_name
    return f"{_MOST_FEATURES - len(target.board.features)}_{re.sub('[^A-Za-z0-9]', '_', name)}"


def _check_python(wheel: Path, backend: Backend) -> None:
    python, wanted = backend.workspace.python, archive.metadata(wheel)["Requires-Python"]
    if wanted and python.markers["python_full_version"] not in SpecifierSet(wanted):
        raise InputError(
            f"{Name.of(wheel).release} needs Python {wanted}, so it cannot run with {python}",
            "choose another release, or another Python with --python",
        )


def _without_own_folders(folder: Path, backend: Backend) -> None:
    """Generated .pc, .cmake and configuration files name folders that no board has."""
    cache, scratch = backend.context.cache.folder(), backend.workspace.scratch
    ours = re.escape(os.fsencode(cache))
    temporary = re.compile(rb"(%b/tmp|/\.mesonpy-)[a-z0-9_]{8}" % re.escape(os.fsencode(scratch)))
    for path in tree.files_under(folder):
        if os.fsencode(cache) in (text := path.read_bytes()) and b"\0" not in text:
            path.write_bytes(re.sub(ours, bytes(CACHE_ALIAS), temporary.sub(rb"\1", text)))


def _clean(path: Path, backend: Backend) -> None:
    """A binary that came with the sources stays as it is."""
    elf, setup = read_elf(path), backend.setup
    if not (stamps.abi_stamps(elf) or stamps.link_stamp(elf)):
        return
    is_executable = os.access(path, os.X_OK)
    if search_path.is_padded(elf):
        atomic.write(path, bytes(search_path.without_padding(elf)), executable=is_executable)
    hint = f"check that {path.name} is a sound ELF file"
    has_debug_information = elf.section(".debug_info")
    # The interpreter has these symbols itself, and a board need not have the library.
    pythons = [n for n in elf.needed if n.startswith("libpython3") and _is_module(path)]
    if has_debug_information and not flags.keeps_debug_information(setup.build_type):
        strip = setup.toolchain.program("strip")
        process.check([strip, "--strip-debug", path], env=os.environ, hint=hint)
    for name in pythons:
        patchelf = programs.patchelf(backend.context)
        process.check([patchelf, "--remove-needed", name, path], env=os.environ, hint=hint)


def _is_module(path: Path) -> bool:
    return any(symbol.name.startswith("PyInit") for symbol in read_elf(path).exports)


def _with_auditwheel(
    folder: Path, name: Name, found: Libraries, backend: Backend
) -> tuple[Path, Name]:
    """It gives each copy a name of its own, so that no other wheel's takes its place."""
    workspace, context = backend.workspace, backend.context
    scratch, portable = workspace.folder / "repair", backend.options.portable
    (copies := scratch / "libraries").mkdir(parents=True)
    for soname, path in found.vendored.items():
        _clean(Path(shutil.copyfile(path, copies / soname)), backend)
    _add_licences(folder, found.vendored, backend)
    # manylinux promises to need no more of a system than its policy lists.
    boards = backend.setup.toolchain.board_folders if portable else ()
    inside = {path.name for path in found.own}
    excluded = sorted(inside if portable else inside | found.others)
    argv: list[str | Path] = [sys.executable, "-P", "-m", "auditwheel", "repair", "-z", "0"]
    argv += [f"--ldpaths={os.pathsep.join(map(str, (copies, *boards)))}", f"--wheel-dir={scratch}"]
    argv += [f"--exclude={each}" for each in excluded]
    argv += [] if portable else ["--no-update-tags", "--disable-isa-ext-check"]
    argv.append(archive.pack(folder, name, scratch / "given", compress=False))
    env = environment.for_builds([programs.patchelf(context).parent], {"PATH": os.defpath})
    log = workspace.log.with_stem(f"{workspace.log.stem}-auditwheel")
    with context.progress.step(f"Repairing the wheel of {workspace.title}") as step:
        logged.run("auditwheel", argv, env=env, log=log, step=step)
    repaired = next(scratch.glob("*.whl"))
    unpack(repaired, scratch / "unpacked")
    return scratch / "unpacked", Name.of(repaired)


def _add_licences(folder: Path, vendored: Mapping[str, Path], backend: Backend) -> None:
    for package in backend.setup.dependencies.packages:
        texts = package.folder / "licenses"
        if texts.is_dir() and any(p.is_relative_to(package.folder) for p in vendored.values()):
            place = archive.dist_info(folder) / "licenses" / package.name
            shutil.copytree(texts, place, dirs_exist_ok=True)
