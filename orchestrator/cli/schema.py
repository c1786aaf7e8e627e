"""crossarm schema"""

import json
from enum import StrEnum
from typing import Annotated

import typer

from orchestrator.cli import output
from orchestrator.config.schema.manifest import manifest_schema
from orchestrator.config.schema.target import system_schema, target_schema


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
    makers = {
        Kind.MANIFEST: manifest_schema,
        Kind.TARGET: target_schema,
        Kind.SYSTEM: system_schema,
    }
    return json.dumps(makers[kind](), indent=1)
