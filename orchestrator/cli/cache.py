"""crossarm cache"""

import json
from collections.abc import Mapping, Sequence
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from rich import filesize

from orchestrator.cache import inventory, prune, verify
from orchestrator.cache.inventory import Item, Kind
from orchestrator.cache.prune import Limits
from orchestrator.cli import options, output
from orchestrator.cli.context import make_context
from orchestrator.cli.options import Format
from orchestrator.config.context import Context
from orchestrator.host.errors import InputError, WorkError
from orchestrator.host.text import aligned


class Action(StrEnum):
    SHOW = "show"
    VERIFY = "verify"
    PRUNE = "prune"


def cache(
    action: Annotated[
        Action, typer.Argument(metavar="[show|verify|prune]", help="What to do with the cache.")
    ] = Action.SHOW,
    repair: Annotated[
        bool, typer.Option("--repair", help="verify: remove what is damaged, to be made again.")
    ] = False,
    older_than: Annotated[
        str | None,
        typer.Option(metavar="AGE", help="prune: also what is unused for this long, such as 30d."),
    ] = None,
    max_size: Annotated[
        str | None,
        typer.Option(metavar="SIZE", help="prune: also the oldest, down to a size such as 20G."),
    ] = None,
    everything: Annotated[bool, typer.Option("--all", help="prune: everything.")] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="prune: show what would go; remove nothing.")
    ] = False,
    no_wait: Annotated[
        bool, typer.Option("--no-wait", help="Fail, not wait, if another crossarm uses the cache.")
    ] = False,
    output_format: options.OutputFormat = Format.TEXT,
) -> None:
    """Show the cache's sizes, verify its content, or prune it.

    Without limits, prune removes only leftovers. Nothing is removed while another crossarm uses
    the cache.

    Example: crossarm cache prune --older-than 30d
    """
    for flag, is_given, owner in (
        ("--repair", repair, Action.VERIFY),
        ("--older-than", older_than is not None, Action.PRUNE),
        ("--max-size", max_size is not None, Action.PRUNE),
        ("--all", everything, Action.PRUNE),
        ("--dry-run", dry_run, Action.PRUNE),
    ):
        if is_given and action is not owner:
            raise InputError(f"{flag} is for {owner}", f"run `crossarm cache {owner} {flag}`")
    context = make_context()
    for link in inventory.links(context.cache):
        context.progress.note(f"{link} is a link, so what it leads to is left out")
    if action is Action.SHOW:
        _show(context, output_format)
    elif action is Action.VERIFY:
        _verify(context, output_format, repair=repair, wait=not no_wait)
    else:
        limits = prune.Limits(
            None if older_than is None else prune.seconds_in(older_than),
            None if max_size is None else prune.bytes_in(max_size),
            everything,
        )
        _prune(limits, context, output_format, dry_run=dry_run, wait=not no_wait)


def _show(context: Context, output_format: Format) -> None:
    with context.progress.step("Measuring the cache"):
        items = inventory.inventory(context.cache)
    lines = [*_table(items), f"{_size(items)} in {context.cache.home}"]
    if leftovers := [item for item in items if item.kind.is_leftover]:
        lines.append(f"`crossarm cache prune` would remove {_size(leftovers)} of leftovers")
    if own := context.settings.variables.get("CCACHE_DIR"):
        context.progress.note(
            f"CCACHE_DIR is set: {own} is yours, and is neither counted nor pruned"
        )
    _report(_totals(items), lines, output_format, context.cache.home)


def _verify(context: Context, output_format: Format, *, repair: bool, wait: bool) -> None:
    verdict = verify.verify(context)
    if repair:
        verify.repair(verdict, context, wait=wait)
    word = "removed" if repair else "damaged"
    lines = [f"{word}: {item.name}: {wrong}\n  in {item.path}" for item, wrong in verdict.damaged]
    lines += [f"not checked: {item.path} has no record of its files" for item in verdict.unrecorded]
    lines.append(
        f"{verdict.sound} sound, {len(verdict.damaged)} {word}, "
        f"{len(verdict.unrecorded)} not checked"
    )
    facts = {
        "sound": verdict.sound,
        "damaged": [_described(item) | {"damage": wrong} for item, wrong in verdict.damaged],
        "not_checked": list(map(_described, verdict.unrecorded)),
        "repaired": repair,
    }
    _report(facts, lines, output_format, context.cache.home)
    if verdict.damaged and not repair:
        raise WorkError("the cache is damaged", "run `crossarm cache verify --repair`")


def _prune(
    limits: "Limits", context: Context, output_format: Format, *, dry_run: bool, wait: bool
) -> None:
    gone, kept = (
        prune.preview(limits, context) if dry_run else prune.prune(limits, context, wait=wait)
    )
    verb = "would remove" if dry_run else "removed"
    lines = [
        *_table(gone),
        f"{verb} {_size(gone)}, leaving {filesize.decimal(kept)} in {context.cache.home}",
    ]
    facts = {"dry_run": dry_run, "removed": _totals(gone), "kept_bytes": kept}
    _report(facts, lines, output_format, context.cache.home)


def _report(
    facts: Mapping[str, object], lines: Sequence[str], output_format: Format, home: Path
) -> None:
    if output_format is Format.JSON:
        output.result(json.dumps({"version": 1, "home": str(home), **facts}, indent=2))
    else:
        output.result("\n".join(lines))


def _by_kind(items: Sequence["Item"]) -> "dict[Kind, list[Item]]":
    return {kind: own for kind in Kind if (own := [item for item in items if item.kind is kind])}


def _totals(items: Sequence["Item"]) -> dict[str, object]:
    kinds = [
        {"kind": kind, "items": len(own), "bytes": _bytes(own), "leftover": kind.is_leftover}
        for kind, own in _by_kind(items).items()
    ]
    return {"bytes": _bytes(items), "kinds": kinds}


def _table(items: Sequence["Item"]) -> list[str]:
    return aligned(
        [
            (
                kind,
                f"{_size(own):>10}",
                f"{len(own):>6} item{'s' * (len(own) > 1)}",
                "leftover" * kind.is_leftover,
            )
            for kind, own in _by_kind(items).items()
        ]
    )


def _described(item: "Item") -> dict[str, str]:
    return {"kind": item.kind, "name": item.name, "path": str(item.path)}


def _bytes(items: Sequence["Item"]) -> int:
    return sum(item.size for item in items)


def _size(items: Sequence["Item"]) -> str:
    return filesize.decimal(_bytes(items))
