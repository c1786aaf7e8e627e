"""crossarm recipes"""

import json
import textwrap
from collections.abc import Iterable
from itertools import starmap
from pathlib import Path
from typing import Annotated

import typer

from orchestrator.cli import completion, options, output
from orchestrator.cli.tables import table
from orchestrator.config.catalogue import Entry, catalogue
from orchestrator.config.location import find_manifest
from orchestrator.config.recipes import Option, Recipe, RecipeIndex
from orchestrator.config.values import match_name
from orchestrator.host.errors import InputError, suggest

_WIDTH = 100


@completion.completer
def _complete_recipes(folder: Path, _typed: str) -> Iterable[str]:
    manifest = find_manifest(folder)
    return sorted({*RecipeIndex(manifest.parent if manifest else None).names(), *catalogue()})


def recipes(
    name: Annotated[
        str | None,
        typer.Argument(
            metavar="[NAME]", help="One library to describe.", autocompletion=_complete_recipes
        ),
    ] = None,
    output_format: options.OutputFormat = options.Format.TEXT,
) -> None:
    """List what can be built from source or taken prebuilt, with versions and options.

    Example: crossarm recipes onnxruntime
    """
    manifest = find_manifest(Path.cwd())
    index = RecipeIndex(manifest.parent if manifest else None)
    names = sorted({*index.names(), *catalogue()})
    if name is not None:
        if (chosen := match_name(name, names)) is None:
            raise InputError(f'unknown recipe "{name}"', suggest(name, names))
        names = [chosen]
    built = [index[each] for each in names if each in index.names()]
    prebuilt = {each: catalogue()[each] for each in names if each in catalogue()}
    if output_format is options.Format.JSON:
        lists = {
            "recipes": [*map(_facts, built)],
            "prebuilt": [*starmap(_prebuilt_facts, prebuilt.items())],
        }
        output.result(json.dumps({"version": 1, **lists}, indent=2))
        return
    lines = [line for each in built for line in _described(each)] if name else _listing(built)
    rows = [(key, " ".join(each.releases), each.description) for key, each in prebuilt.items()]
    if rows:
        lines += [*[""] * bool(lines), "From their makers, under prebuilt:", *table(rows, "  ")]
    output.result("\n".join(lines))


def _listing(listed: list[Recipe]) -> list[str]:
    rows = [(r.name, " ".join(r.versions), _cpu(r), " ".join(r.options)) for r in listed]
    return ["From source:", *table([("name", "versions", "built for", "options"), *rows], "  ")]


def _described(recipe: Recipe) -> list[str]:
    rows = [
        ("versions", " ".join(recipe.versions)),
        ("built for", f"{_cpu(recipe)}, on {', '.join(recipe.architectures)}"),
        *(("program", program) for program in recipe.ships),
    ]
    for need in recipe.needs:
        tested = need.preferred(recipe.versions[0])
        when = f" when {need.when} is true" if need.when else ""
        rows.append(("requires", f"{need.name} {' or '.join(tested)}".strip() + when))
    for name, option in recipe.options.items():
        values = "true, false" if option.type == "boolean" else ", ".join(option.values)
        text = f"{name}: {'any of ' * (option.type == 'list')}{values} (default {_default(option)})"
        first, *rest = textwrap.wrap(text, _WIDTH - 13, subsequent_indent="  ")
        rows += [("option", first), *(("", line) for line in rest)]
    return [f"{recipe.name}: {recipe.description}", *table(rows, "  ")]


def _cpu(recipe: Recipe) -> str:
    if recipe.is_tool:
        return "the build machine"
    return "the baseline CPU" if recipe.dispatches else "the exact CPU"


def _default(option: Option) -> str:
    return option.default.lower() if option.type == "boolean" else option.default


def _facts(recipe: Recipe) -> dict[str, object]:
    return {
        "name": recipe.name,
        "description": recipe.description,
        "versions": recipe.versions,
        "kind": recipe.kind,
        "cpu": recipe.cpu,
        "architectures": recipe.architectures,
        "programs": recipe.ships,
        "requires": [
            {"name": need.name, "when": need.when, "tested": need.tested} for need in recipe.needs
        ],
        "options": {
            name: {
                "type": option.type,
                "values": option.values,
                "default": option.default == "True" if option.type == "boolean" else option.default,
            }
            for name, option in recipe.options.items()
        },
    }


def _prebuilt_facts(name: str, entry: Entry) -> dict[str, object]:
    releases = {version: list(builds) for version, builds in entry.releases.items()}
    return {"name": name, "description": entry.description, "releases": releases}
