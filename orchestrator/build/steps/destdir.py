"""Installed text files that find the stage from where they lie, and name no build folder."""

import codecs
import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from orchestrator.host import atomic
from orchestrator.toolchain.wrappers import Setup

_LARGEST_TEXT = 1 << 18
_PATH_CHARACTER = r"[^\s\"';:,)>]"


def without_own_folders(files: Iterable[Path], setup: Setup, tools: Path, prefix: Path) -> None:
    """On the board the sysroot is the root, dependencies are staged, and tools are on PATH."""
    sysroot = setup.toolchain.sysroot
    is_cached = sysroot.is_relative_to(setup.cache.folder())
    moves = {str(each.folder): str(prefix) for each in setup.dependencies.packages}
    moves[f"{tools}/"] = ""
    for file in (each for each in files if _is_small_text(each)):
        new = old = os.fsdecode(file.read_bytes())
        root = "${CMAKE_SYSROOT}/" if file.suffix == ".cmake" else "/"
        for folder, replacement in (moves | ({f"{sysroot}/": root} if is_cached else {})).items():
            new = new.replace(folder, replacement)
        if new != old:
            atomic.write(file, os.fsencode(new), executable=os.access(file, os.X_OK))


def _is_small_text(file: Path) -> bool:
    is_small = file.is_file() and not file.is_symlink() and file.stat().st_size <= _LARGEST_TEXT
    return is_small and b"\0" not in file.read_bytes()


def relocate(installed: Mapping[Path, Path], prefix: Path, *, is_private: bool) -> None:
    """Rewrites the installed copies. A prefix that is not private, such as /usr/local, may also
    lead to other software: then only paths to installed files change, and no CMake code."""
    if prefix == prefix.parent:
        return  # an empty prefix, or /, cannot be told from other text
    held = {each for place in installed for each in (place, *place.parents)}
    # A flag such as -I may come right before it, but no other folder.
    start = r"(?:(?<![\w./}-])|(?<=-[IL]))"
    paths = re.compile(
        rf"{start}{re.escape(str(prefix))}(/{_PATH_CHARACTER}*)?(?!{_PATH_CHARACTER})"
    )

    def rewritten(text: str, root: str) -> str:
        def moved(match: re.Match[str]) -> str:
            rest = match[1] or ""
            return root + rest if is_private or Path(rest.lstrip("/")) in held else match[0]

        return paths.sub(moved, text)

    for place, file in installed.items():
        is_cmake = place.suffix == ".cmake"
        if file.is_symlink() or not (place.suffix == ".pc" or (is_cmake and is_private)):
            continue
        old = os.fsdecode(file.read_bytes().removeprefix(codecs.BOM_UTF8))
        up = "/.." * len(place.parent.parts)
        # In a function, CMAKE_CURRENT_LIST_DIR would be the caller's folder.
        variable = "_prefix_of_" + re.sub(r"[^A-Za-z0-9]", "_", str(place))
        new = rewritten(old, f"${{{variable}}}" if is_cmake else f"${{pcfiledir}}{up}")
        if new == old:
            continue
        if is_cmake:
            here = f"${{CMAKE_CURRENT_LIST_DIR}}{up}"
            new = f'get_filename_component({variable} "{here}" ABSOLUTE)\n{new}'
        atomic.write(file, os.fsencode(new))
