"""A prebuilt copied into the cache as include/ and lib/, the form that its recipe packages."""

import json
import os
import shutil
from pathlib import Path

from orchestrator.binary.contents import first_bytes
from orchestrator.binary.cxx.mangling import is_runtime_name
from orchestrator.binary.elf.reader import ElfFile
from orchestrator.binary.elf.records import SHT_INIT_ARRAY
from orchestrator.config.context import Context
from orchestrator.host import process
from orchestrator.host.digest import digest
from orchestrator.host.errors import InputError
from orchestrator.packages import contents
from orchestrator.packages.prebuilt.inspection import Inspected
from orchestrator.packages.prebuilt.libraries import Library

_LAYOUT = 1


def lay_out(prebuilt: Inspected, patchelf: Path, context: Context) -> Path:
    """The folder is named after its content, so a changed byte makes another package."""
    description = _description(prebuilt)
    sources = {Path("include", name): path for name, path in prebuilt.headers.files.items()}
    sources |= {Path("lib", library.file_name): library.path for library in prebuilt.loaded}
    hashes = {str(name): contents.of_file(path, context) for name, path in sources.items()}

    def fill(folder: Path) -> None:
        (folder / "include").mkdir()
        for name, path in sources.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, folder / name)
        for library in prebuilt.loaded:
            _finish(library, folder / "lib", patchelf, is_linked=library in prebuilt.linked)
        (folder / "prebuilt.json").write_text(json.dumps(description))

    folder = context.cache.folder("prebuilt", digest(_LAYOUT, description, hashes))
    return context.cache.filled(folder, prebuilt.name, context.progress, fill)


def _description(prebuilt: Inspected) -> dict[str, object]:
    archives = [library for library in prebuilt.linked if library.is_static]
    whole = prebuilt.prebuilt.whole_archive
    imports = {symbol.name for each in archives for elf in each.objects for symbol in elf.imports}
    system = {"m": bool(archives), "gomp": any(name.startswith("GOMP_") for name in imports)}
    system["stdc++"] = any(name.startswith(("_Z", "__cxa_", "__gxx_")) for name in imports)
    return {
        "name": prebuilt.name,
        "libraries": [library.name for library in prebuilt.linked],
        "system_libraries": [name for name, needed in system.items() if needed],
        "cmake_aliases": list(prebuilt.prebuilt.cmake_aliases),
        "always_linked": [each.file_name for each in prebuilt.always_linked if not each.is_static],
        "whole_archives": [
            each.file_name
            for each in archives
            if whole
            or each in prebuilt.always_linked
            or (whole is None and _registers_itself(each))
        ],
    }


def _finish(library: Library, folder: Path, patchelf: Path, *, is_linked: bool) -> None:
    """Make our copy find its neighbours, and answer to its plain name."""
    copy = folder / library.file_name
    if library.is_static:
        if first_bytes(copy, 7) == b"!<thin>":
            raise InputError(
                f"{library.shown} is a thin archive, which only lists its objects",
                "make it again without ar's T option",
            )
        return
    elf = library.objects[0]
    edits = [["--remove-rpath"]] if elf.runpath or elf.rpath else []
    if library.soname != copy.name and not library.opened_as:
        edits.append(["--set-soname", copy.name])  # or programs would record the cache's path
    for edit in edits:
        process.check([patchelf, *edit, copy], env=os.environ, hint=f"check {library.shown}")
    plain = folder / f"lib{library.name}.so"
    if is_linked and not plain.exists():
        plain.symlink_to(copy.name)


def _registers_itself(archive: Library) -> bool:
    """Whether a member has an initialiser that reaches out, though no other member refers to it."""
    wanted = {symbol.name for member in archive.objects for symbol in member.imports}
    return any(
        _has_initialiser(member)
        and wanted.isdisjoint(symbol.name for symbol in member.exports if not symbol.is_weak)
        and not all(map(_is_housekeeping, (symbol.name for symbol in member.imports)))
        for member in archive.objects
    )


def _has_initialiser(member: ElfFile) -> bool:
    return any(section.type == SHT_INIT_ARRAY for section in member.sections)


def _is_housekeeping(name: str) -> bool:
    """What including <iostream> alone makes a file import."""
    return is_runtime_name(name) or name.startswith(("__", "_GLOBAL_", "_Unwind_"))
