"""What a project installs, less the keys and hidden files that rode along in a folder."""

import re
from collections.abc import Container
from dataclasses import replace
from functools import cache
from pathlib import Path

from orchestrator.binary.elf.reader import is_elf
from orchestrator.build.workspace import Built
from orchestrator.host import private_files, tree
from orchestrator.host.progress import Progress

_BUILD_FILE = re.compile(
    r"CMakeLists\.txt|meson\.build|(GNU)?[Mm]akefile(\.am|\.in)?|[Ss][Cc]ons(truct|cript)(\.py)?"
    r"|.*\.(cmake|mk)"
)
_INSTALL_RULE = re.compile(r"(?im)install\w*\s*\([^)]*|^.*(?:DESTDIR|_DATA\s*\+?=).*")


def sifted(built: Built, source: Path, listed: Container[Path], progress: Progress) -> Built:
    """A key that an install rule names by itself was asked for, as the `listed` files were."""

    @cache
    def named() -> set[str]:
        files = (source / name for name in tree.walk(source) if _BUILD_FILE.fullmatch(name.name))
        texts = (file.read_text(errors="replace") for file in files if file.is_file())
        code = (re.sub(r"#.*", "", text).replace("\\\n", " ") for text in texts)
        rules = " ".join(rule for text in code for rule in _INSTALL_RULE.findall(text))
        return set(re.findall(r"[\w.*+-]+", rules))

    kept, left_out = {}, {}
    for place, file in built.installed.items():
        if place in listed or is_elf(file):
            kept[place] = file
        elif hidden := private_files.hidden_part(place):
            left_out[hidden] = private_files.HIDDEN
        elif (reason := private_files.secret_in(file)) and place.name not in named():
            left_out[place] = reason
        else:
            kept[place] = file
    remedy = "to ship one, list it by itself under data"
    private_files.report(left_out, "what the project installs", progress, remedy)
    # A folder may have been installed for its own sake, with a file that only keeps it in git.
    emptied = {
        place.parent: file.parent
        for place, file in built.installed.items()
        if place in left_out and not any(each.is_relative_to(place.parent) for each in kept)
    }
    return replace(built, installed=kept | emptied)
