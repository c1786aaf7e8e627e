"""Two builds of one inference runtime, of which a program would silently get the wrong one."""

import filecmp
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from orchestrator.binary.known_libraries import identify_runtime
from orchestrator.config.catalogue import catalogue
from orchestrator.contract.conflicts import RefusalError
from orchestrator.packages.prebuilt.inspection import Inspected


@dataclass(frozen=True)
class Built:
    """A library that is compiled from source."""

    name: str
    version: str
    listed_in: str


@dataclass(frozen=True)
class _Copy:
    runtime: str
    version: str
    entry: str
    staged_as: frozenset[str]
    linked_as: str | None
    """The file that -l looks for."""
    file: Path | None = None
    is_from_catalogue: bool = False


def check(prebuilts: Sequence[Inspected], built: Iterable[Built], *, links_by_name: bool) -> None:
    """A stage has one file of each name, and -l takes the first that it finds."""
    held = list(_in_prebuilts(prebuilts))
    others = [*held, *map(_from_source, built)]
    for one in sorted(held, key=lambda each: each.linked_as is not None):
        for other in others:
            if one.runtime != other.runtime or one.entry == other.entry:
                continue
            names = set(other.staged_as)
            # The catalogue's always has a way to one runtime, so its users are spared a second.
            if other.linked_as and (links_by_name or one.is_from_catalogue):
                names.add(other.linked_as)
            if (shared := one.staged_as & names) and not _is_same(one, other):
                raise _refusal(one, other, min(shared))


def _in_prebuilts(prebuilts: Sequence[Inspected]) -> Iterator[_Copy]:
    for each in prebuilts:
        for library in each.loaded:
            if each.runtime and any(map(identify_runtime, library.objects)):
                yield _Copy(
                    *each.runtime,
                    entry=f"prebuilt.{each.name}",
                    staged_as=frozenset(() if library.is_static else [library.file_name]),
                    linked_as=f"lib{library.name}.so" if library in each.linked else None,
                    file=library.path,
                    is_from_catalogue=bool(each.prebuilt.catalogue_version),
                )


def _from_source(built: Built) -> _Copy:
    plain, major = f"lib{built.name}.so", built.version.partition(".")[0]
    sonames = frozenset({f"{plain}.{major}", f"{plain}.{built.version}"})
    return _Copy(built.name, built.version, f"{built.name} in {built.listed_in}", sonames, plain)


def _is_same(one: _Copy, other: _Copy) -> bool:
    return bool(one.file and other.file and filecmp.cmp(one.file, other.file, shallow=False))


def _refusal(one: _Copy, other: _Copy, file_name: str) -> RefusalError:
    fix = "keep one of the two, or give them different targets with 'only'"
    if one.linked_as is None and other.linked_as:
        fix = f"remove {other.entry}, and add {one.runtime} to {one.entry}.libraries"
        if one.is_from_catalogue and one.version in catalogue()[one.runtime].releases:
            entry = f'{one.runtime}: {{release: "{one.version}"}}'
            fix = f"in place of {other.entry}, write `{entry}` under prebuilt: it is the same file"
    return RefusalError(
        "two-runtimes",
        f"the project has two builds of {one.runtime}, and a program could get the wrong one",
        [
            *(f"{each.entry} brings {each.runtime} {each.version}" for each in (one, other)),
            f"Both answer to the name {file_name}.",
        ],
        fix,
    )
