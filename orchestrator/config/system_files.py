"""An operating system, read from its file or from the `system` of a target file."""

import re
from collections.abc import Callable
from dataclasses import replace

from orchestrator.config.document import Node, spelled
from orchestrator.contract.target import NO_GLIBC, Arch, Libc, System
from orchestrator.contract.version import Version

FORMAT = 1
KEYS = (
    *("format", "extends", "name", "description", "libc", "glibc", "glibcxx", "cxxabi"),
    *("userland", "aarch64_page_size", "unconfirmed", "notes"),
)
PAGE_SIZES = (4096, 16384, 65536)
NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}")
ARCH_NAMES = {str(arch): arch for arch in Arch} | {
    "arm64": Arch.AARCH64,
    "amd64": Arch.X86_64,
    "armhf": Arch.ARM,
}

_BLANK = System("custom", "", NO_GLIBC, None, None)
# Both tags rise with GCC's releases. Each GLIBCXX_3.4.N here came with CXXABI_1.3.M.
_CXXABI_SINCE = {19: 7, 20: 8, 21: 9, 22: 10, 23: 11, 26: 12, 29: 13, 31: 14, 33: 15}


def read_system(node: Node, name: str | None, find: Callable[[Node], System]) -> System:
    """`find` gives the system that a value of `extends` names."""
    node.check_format(FORMAT)
    fields = node.fields(KEYS)
    system = find(fields["extends"]) if "extends" in fields else _BLANK
    system = _with_libraries(system, node, fields)
    name = name or (_name(fields["name"]) if "name" in fields else system.name)
    system = replace(system, name=name, description=system.description or name)
    if value := fields.get("description"):
        system = replace(system, description=value.text())
    if value := fields.get("userland"):
        system = replace(system, userland=read_arch(value))
    if value := fields.get("aarch64_page_size"):
        system = replace(system, aarch64_page_size=read_page_size(value))
    return replace(
        system,
        unconfirmed=read_unconfirmed(system.unconfirmed, fields, KEYS),
        notes=fields["notes"].texts() if "notes" in fields else system.notes,
    )


def read_arch(node: Node) -> Arch:
    return ARCH_NAMES[node.choice(ARCH_NAMES)]


def read_page_size(node: Node) -> int:
    if node.size() not in PAGE_SIZES:
        raise node.error(f'{node.label} cannot be "{node.text()}"', "write 4K, 16K or 64K")
    return node.size()


def read_unconfirmed(
    inherited: tuple[str, ...], fields: dict[str, Node], keys: tuple[str, ...]
) -> tuple[str, ...]:
    """A value that is given anew is no longer in doubt."""
    words = fields["unconfirmed"].words() if "unconfirmed" in fields else ()
    kept = (key for key in inherited if key not in fields)
    return tuple(dict.fromkeys((*kept, *(word.choice(keys) for word in words))))


def _with_libraries(system: System, node: Node, fields: dict[str, Node]) -> System:
    if value := fields.get("libc"):
        system = replace(system, libc=Libc(value.choice(Libc)))
    if system.libc is not Libc.GLIBC:
        if value := fields.get("glibc"):
            raise value.error(f"a system with {system.libc} has no glibc", "remove one of the two")
        system = replace(system, glibc=NO_GLIBC)
    elif value := fields.get("glibc"):
        system = replace(system, glibc=_version(value, "2.36"))
    elif not system.glibc:
        raise node.error(
            f'{node.label} has no "glibc"',
            "give its version, or 'libc: musl', or 'extends: SYSTEM'",
        )
    if value := fields.get("glibcxx"):
        glibcxx = _tag(value, "3.4.30")
        system = replace(system, glibcxx=glibcxx, cxxabi=glibcxx and cxxabi_of(glibcxx))
    if value := fields.get("cxxabi"):
        system = replace(system, cxxabi=_tag(value, "1.3.13"))
    return system


def _tag(node: Node, example: str) -> Version | None:
    is_absent = node.value is None or spelled(node.text(), ["none"])
    return None if is_absent else _version(node, example)


def _version(node: Node, example: str) -> Version:
    """Of the same series as the example, so that 6.0.30 from a file's name is refused."""
    version, series = node.version(), Version.parse(example)[:-1]
    if version[: len(series)] != series:
        raise node.error(f'{node.label} cannot be "{version}"', f"write one such as {example}")
    return version


def cxxabi_of(glibcxx: Version) -> Version:
    reached = (abi for tag, abi in _CXXABI_SINCE.items() if glibcxx >= (3, 4, tag))
    return Version((1, 3, max(reached, default=0)))


def _name(node: Node) -> str:
    if not NAME.fullmatch(node.text()):
        raise node.error(
            f'{node.label} cannot be "{node.text()}"', "use letters, digits, '.', '-' and '_'"
        )
    return node.text()
