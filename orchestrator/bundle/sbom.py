"""A CycloneDX bill of materials.

It is written here, not by a library, as a bundle's bytes must not follow that library's version.
"""

import json
import os
import re
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import quote

from orchestrator.host import credentials

SPECIFICATION = "1.6"
BUNDLED, LINKED_IN, ON_THE_BOARD = "bundled", "linked in", "on the board"

_SPDX_NAME = r"\(*(MIT|MIT-0|ISC|Zlib|Unlicense|[A-Za-z0-9-]+-\d[\w.-]*|LLVM-exception)\)*"
_SPDX = re.compile(f"{_SPDX_NAME}( (AND|OR|WITH) {_SPDX_NAME})*")


@dataclass(frozen=True)
class Component:
    name: str
    version: str = ""
    type: str = "library"
    group: str = ""
    """What sets it apart from another of its name: recipe, prebuilt, toolchain or sysroot."""
    description: str = ""
    licence: str = ""
    sha256: str = ""
    purl: str = ""
    is_only_for_building: bool = False
    is_direct: bool = True
    """False for what only another component needs, or nothing does."""
    properties: Mapping[str, str] = field(default_factory=dict)
    parts: tuple["Component", ...] = ()
    needs: tuple[str, ...] = ()
    """Other components' references."""
    staged: tuple[str, ...] = ()
    """Its files, by their place in the stage."""
    licence_files: Mapping[str, Path] = field(default_factory=dict)

    @property
    def reference(self) -> str:
        return f"{self.group or self.type}:{self.name}"

    @property
    def provided_by(self) -> str:
        if self.is_only_for_building:
            return "build machine"
        return "board" if self.properties.get("linkage") == ON_THE_BOARD else "bundle"


def purl(kind: str, name: str, version: str, **qualifiers: str) -> str:
    """`kind` may end in a namespace, as deb/debian does."""
    pairs = (
        f"{key}={quote(value, safe=':')}" for key, value in sorted(qualifiers.items()) if value
    )
    query = "&".join(pairs)
    at = f"@{quote(version, safe=':')}" if version else ""
    return f"pkg:{kind}/{quote(name, safe='')}{at}" + (f"?{query}" if query else "")


def as_json(
    project: Component,
    components: Sequence[Component],
    tools: Sequence[Component],
    hashes: Mapping[str, str],
    epoch: int | None,
) -> str:
    """`hashes` has each staged file's SHA-256. The serial number stands for the content."""
    metadata: dict[str, object] = {
        "lifecycles": [{"phase": "build"}],
        "tools": {"components": [_component(each, hashes) for each in tools]},
        "component": _component(project, hashes),
    }
    if epoch is not None:
        metadata["timestamp"] = datetime.fromtimestamp(epoch, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    content = {
        "version": 1,
        "metadata": metadata,
        "components": [_component(_with_provider(each), hashes) for each in components],
        "dependencies": [
            {"ref": each.reference, "dependsOn": sorted(set(each.needs))}
            for each in (project, *components)
        ],
    }
    content = credentials.with_names_throughout(content)
    serial = uuid.uuid5(uuid.NAMESPACE_OID, json.dumps(content))
    head = {"bomFormat": "CycloneDX", "specVersion": SPECIFICATION, "serialNumber": serial.urn}
    return json.dumps(head | content, indent=2) + "\n"


def _with_provider(one: Component) -> Component:
    return replace(one, properties={**one.properties, "provided-by": one.provided_by})


def _component(one: Component, hashes: Mapping[str, str], within: str = "") -> dict[str, object]:
    files = (Component(_as_text(name), type="file", sha256=hashes[name]) for name in one.staged)
    reference = within + one.reference
    fields = {
        "type": one.type,
        "bom-ref": reference,
        "name": one.name,
        "version": one.version,
        "description": one.description,
        "scope": "excluded" if one.is_only_for_building else "",
        "hashes": [{"alg": "SHA-256", "content": one.sha256}] if one.sha256 else [],
        "licenses": [_licence(one.licence)] if one.licence else [],
        "purl": one.purl,
        "properties": [{"name": f"crossarm:{k}", "value": v} for k, v in one.properties.items()],
        "components": [_component(each, hashes, f"{reference}/") for each in (*one.parts, *files)],
    }
    return {key: value for key, value in fields.items() if value}


def _as_text(name: str) -> str:
    """A file's name may hold bytes that are not UTF-8, for which strict readers refuse JSON."""
    return os.fsencode(name).decode(errors="backslashreplace")


def _licence(text: str) -> dict[str, object]:
    """A recipe may name its licence in words of its own."""
    return {"expression": text} if _SPDX.fullmatch(text) else {"license": {"name": text}}
