"""What an SCons-built Arm Compute Library says of itself."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from orchestrator.binary.elf import ElfFile

_EMBEDDED = re.compile(rb"arm_compute_version=v?([\w.-]+) Build options: \{([^\0]*)\} Git hash=")
_OPTION = re.compile(r"'(\w+)': '([^']*)'")


@dataclass(frozen=True)
class AclBuild:
    version: str
    options: Mapping[str, str]

    def __str__(self) -> str:
        options = " ".join(f"{name}={value}" for name, value in self.options.items())
        return f"ACL v{self.version}, built with {options or 'no options'}"


def embedded_build(objects: Iterable[ElfFile]) -> AclBuild | None:
    for each in objects:
        for section in each.sections:
            if section.name.startswith(".rodata") and (
                match := _EMBEDDED.search(each.section_data(section))
            ):
                options = _OPTION.findall(match[2].decode(errors="replace"))
                return AclBuild(match[1].decode(), dict(options))
    return None
