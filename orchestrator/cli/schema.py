"""crossarm schema"""

import json
from enum import StrEnum
from typing import Annotated

import typer

from orchestrator.cli import output
from orchestrator.config.declaration import Section, schema_of
from orchestrator.config.manifest import ManifestFile
from orchestrator.config.target_files import SystemFile, TargetFile


class Kind(StrEnum):
    MANIFEST = "manifest"
    TARGET = "target"
    SYSTEM = "system"


def schema(kind: Annotated[Kind, typer.Argument(case_sensitive=False)] = Kind.MANIFEST) -> None:
    """Print the JSON Schema of a kind of file, for an editor.

    Example: crossarm schema manifest > manifest.schema.json
    """
    output.result(schema_text(kind))


def schema_text(kind: Kind) -> str:
    declared: dict[Kind, type[Section]] = {
        Kind.MANIFEST: ManifestFile,
        Kind.TARGET: TargetFile,
        Kind.SYSTEM: SystemFile,
    }
    return json.dumps(schema_of(declared[kind], f"A crossarm {kind}"), indent=1)
