"""The manifest's `toolchain`: which provider builds for a target."""

import re
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from orchestrator.config import json_schema
from orchestrator.config.declaration import (
    CheckedWhenUsed,
    Section,
    if_null,
    keys_of,
    parsed,
    with_schema,
)
from orchestrator.config.selectors import PerTarget
from orchestrator.config.values import MaybePath, Place, ToolPath, ValueOrList
from orchestrator.contract.target import Target
from orchestrator.host.errors import InputError

_NAMES_COMPILER = re.compile(r"[/\\~]|^\.|gcc|\+\+|clang|(^|-)cc$|^environment-setup")


class Provider(StrEnum):
    AUTO = "auto"
    CONDA = "conda"
    ZIG = "zig"
    SYSTEM = "system"
    EMULATED = "emulated"


@dataclass(frozen=True)
class RequestedToolchain:
    provider: Provider = Provider.AUTO
    path: ToolPath | None = None
    flags: tuple[str, ...] = ()
    place: Place | None = None

    def error(self, message: str, hint: str) -> InputError:
        return self.place.error(message, hint) if self.place else InputError(message, hint)


class ToolchainEntry(Section, frozen=True):
    provider: Provider = Provider.SYSTEM
    """Where the compiler comes from."""
    path: CheckedWhenUsed[ToolPath] | None = None
    """A compiler, a vendor's folder or an SDK's environment script."""
    flags: Annotated[tuple[str, ...], parsed(ValueOrList.arguments, ValueOrList[MaybePath])] = ()
    """Flags that this compiler always needs."""

    def check(self) -> None:
        others = [each for each in self.given if each[0] != "provider"]
        if self.provider is not Provider.SYSTEM and others:
            key, place = others[-1]
            raise place.error(
                f"the {self.provider} toolchain takes no {key}", "set provider to system"
            )


def _requested(written: ToolPath | ToolchainEntry) -> RequestedToolchain:
    if isinstance(written, ToolchainEntry):
        return RequestedToolchain(written.provider, written.path, written.flags, written.place)
    if _NAMES_COMPILER.search(written.text()):
        return RequestedToolchain(Provider.SYSTEM, written, place=written.place)
    return RequestedToolchain(Provider(written.choice(Provider)), place=written.place)


class _ProviderOrPath(ToolPath, frozen=True):
    def files(self) -> list[Path]:
        return super().files() if _NAMES_COMPILER.search(self.text()) else []


_Word = Annotated[_ProviderOrPath, with_schema(lambda: json_schema.suggesting(Provider))]
_Toolchain = Annotated[RequestedToolchain, parsed(_requested, _Word | ToolchainEntry)]
Toolchains = Annotated[
    PerTarget[RequestedToolchain] | None,
    PerTarget.form(_Toolchain, keys_of(ToolchainEntry)),
    if_null(None),
]


def toolchain_for(toolchains: Toolchains, target: Target) -> RequestedToolchain:
    return (toolchains and toolchains.get(target)) or RequestedToolchain()
