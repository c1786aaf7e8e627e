"""The manifest's `abi` section."""

import re
from collections.abc import Callable
from enum import StrEnum
from typing import TypeVar

from orchestrator.config import pins
from orchestrator.config.document import Node
from orchestrator.contract.guards import MACRO_SETTINGS
from orchestrator.contract.inputs import RequestedAbi
from orchestrator.contract.model import Allocator, CxxRuntime, Defines, Sanitizer

KEYS = (
    *("allocator", "cxx11_abi", "cxx_runtime", "debug_containers"),
    *("sanitizer", "libc_floor", "compiler", "defines"),
)

T = TypeVar("T")
E = TypeVar("E", bound=StrEnum)


def read_abi(node: Node) -> RequestedAbi:
    fields = node.fields(KEYS)

    def wish(key: str, read: Callable[[Node], T]) -> T | None:
        if key not in fields or fields[key].text().casefold() == "auto":
            return None
        return read(fields[key])

    def member(kind: type[E]) -> Callable[[Node], E]:
        return lambda value: kind(value.choice(kind))

    return RequestedAbi(
        allocator=wish("allocator", member(Allocator)),
        cxx11_abi=wish("cxx11_abi", Node.switch),
        cxx_runtime=wish("cxx_runtime", member(CxxRuntime)),
        debug_containers=wish("debug_containers", Node.switch),
        sanitizer=wish("sanitizer", member(Sanitizer)),
        libc_floor=wish("libc_floor", Node.version),
        compiler=wish("compiler", lambda value: value.choice(pins.compiler_runtimes())),
        defines=_defines(fields["defines"]) if "defines" in fields else (),
    )


def _defines(node: Node) -> Defines:
    """A mapping, or a list of NAME and NAME=VALUE."""
    written: list[tuple[str, str, Node]] = []
    for item in node.items():
        if item.is_mapping:
            written += [
                (name, "1" if value.value is None else value.text(), value)
                for name, value in item.entries().items()
            ]
        else:
            name, equals, text = item.text().removeprefix("-D").partition("=")
            written.append((name, text if equals else "1", item))
    defines: dict[str, str] = {}
    for name, text, origin in written:
        if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
            raise origin.error(f'"{name}" cannot name a macro', "use letters, digits and _")
        if name in MACRO_SETTINGS:
            raise origin.error(
                f"{name} has a key of its own", f"set {MACRO_SETTINGS[name]} instead"
            )
        if name in defines:
            raise origin.error(f'duplicate define "{name}"', "remove one of the two")
        if re.search(r"[\r\n]", text):
            raise origin.error(f"the value of {name} has a line break", "write it on one line")
        defines[name] = text
    return tuple(sorted(defines.items()))
