"""The manifest's `toolchain`: which provider builds for a target."""

import re
from dataclasses import dataclass
from enum import StrEnum

from orchestrator.config import selectors
from orchestrator.config.document import Node, spelled
from orchestrator.contract.target import Target
from orchestrator.host.errors import InputError

KEYS = ("provider", "path", "flags")

_NAMES_COMPILER = re.compile(r"[/\\~]|^\.|gcc|\+\+|clang|(^|-)cc$|^environment-setup")


class Provider(StrEnum):
    AUTO = "auto"
    CONDA = "conda"
    ZIG = "zig"
    SYSTEM = "system"
    EMULATED = "emulated"


@dataclass(frozen=True)
class Choice:
    provider: Provider = Provider.AUTO
    path: Node | None = None
    """A compiler, a vendor's folder or an SDK's environment script."""
    flags: tuple[str, ...] = ()
    node: Node | None = None

    def error(self, message: str, hint: str) -> InputError:
        return self.node.error(message, hint) if self.node else InputError(message, hint)


Choices = tuple[tuple[str | None, Choice], ...]
"""By target, board or architecture. None stands for every target."""


def read_choices(node: Node) -> Choices:
    if node.value is None:
        return ()
    if not node.is_mapping or _is_entry(node):
        return ((None, _choice(node)),)
    entries = selectors.read_per_target(node).values
    return tuple((selector, _choice(entry)) for selector, entry in entries)


def choice_for(choices: Choices, target: Target) -> Choice:
    return selectors.most_specific(choices, target) or Choice()


def _is_entry(node: Node) -> bool:
    return any(spelled(key, KEYS) for key in node.entries())


def _choice(node: Node) -> Choice:
    if not node.is_mapping:
        if _NAMES_COMPILER.search(node.text()):
            return Choice(Provider.SYSTEM, node, node=node)
        return Choice(Provider(node.choice(Provider)), node=node)
    fields = node.fields(KEYS)
    named = fields.pop("provider", None)
    provider = Provider(named.choice(Provider)) if named else Provider.SYSTEM
    if provider is not Provider.SYSTEM and fields:
        key, value = fields.popitem()
        raise value.error(f"the {provider} toolchain takes no {key}", "set provider to system")
    flags = fields["flags"].arguments() if "flags" in fields else ()
    path = selectors.read_plain(fields["path"]) if "path" in fields else None
    return Choice(provider, path, flags, node)
