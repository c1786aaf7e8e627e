"""pkg-config's and CMake's files name the board's folders, which here would be this machine's.

They are rewritten because PKG_CONFIG_SYSROOT_DIR would also be put before the dependencies' paths,
and CMake has nothing like it.
"""

import os
import re
from pathlib import Path

SUFFIXES = (".pc", ".cmake")

_PATH = rb"[\w.+@/-]*"
_BOARD_PATHS = {
    ".pc": re.compile(
        rb"""(?:(?<=[\s="',])|(?<=-[IL])|(?<=-isystem))/(?:usr|opt|lib|lib64)\b""" + _PATH
    ),
    # In CMake, "/lib..." is as often the end of a path that is being put together.
    ".cmake": re.compile(
        rb"""(?:(?<=[\s";:(])|(?<=-[IL]))/(?:usr|opt|lib(?=/\S+\.so))\b""" + _PATH
    ),
}
_PROGRAM = re.compile(rb"/usr/(local/)?s?bin\b")


def point_into(root: Path, file: Path) -> None:
    def moved(match: re.Match[bytes]) -> bytes:
        # A program that is named outright is to run during the build, so the board's is no use.
        return match[0] if _PROGRAM.match(match[0]) else os.fsencode(root) + match[0]

    text = file.read_bytes()
    if (changed := _BOARD_PATHS[file.suffix].sub(moved, text)) != text:
        file.unlink()  # it may be a hard link
        file.write_bytes(changed)
