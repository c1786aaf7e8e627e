"""What an SCons-built Arm Compute Library says of itself."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from orchestrator.binary.elf.reader import ElfFile

_EMBEDDED = re.compile(
    rb"arm_compute_version=v?([\w.-]{1,32})(?: Build options: \{([^\0]{0,8192})\} Git hash=)?"
)
_OPTION = re.compile(r"'(\w+)': '([^']*)'")


@dataclass(frozen=True)
class AclBuild:
    version: str
    options: Mapping[str, str]

    def __str__(self) -> str:
        options = " ".join(f"{name}={value}" for name, value in self.options.items())
        return f"ACL v{self.version}, built with {options or 'no options'}"


def embedded_build(objects: Iterable[ElfFile]) -> AclBuild | None:
    constants = (block for each in objects for block in each.constants)
    if (match := next(filter(None, map(_EMBEDDED.search, constants)), None)) is None:
        return None
    options = _OPTION.findall((match[2] or b"").decode(errors="replace"))
    return AclBuild(match[1].decode(), dict(options))
