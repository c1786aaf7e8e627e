"""The first difference between two builds of a cell, in words."""

from pathlib import Path

from orchestrator.binary.elf import difference
from orchestrator.binary.elf.difference import Difference
from orchestrator.build.stage import debug_files
from orchestrator.host.tree import leaves_under

_NAMED = 5


def first_difference(first: Path, second: Path) -> str | None:
    """Each folder holds a stage, and its debug files."""
    stages = first / "stage", second / "stage"
    names = sorted({path.relative_to(stage) for stage in stages for path in leaves_under(stage)})
    debug = debug_files.of_stage(stages[0]) | debug_files.of_stage(stages[1])
    told = {name: _compared(name, stages[0] / name, stages[1] / name, debug) for name in names}
    found = {str(name): lines for name, lines in told.items() if lines}
    if not found:
        return None
    name, *others = found
    return "\n  ".join([*found[name], *([f"other files: {_listed(others)}"] if others else [])])


def _compared(name: Path, one: Path, other: Path, debug: dict[Path, Path]) -> list[str]:
    if _kind(one) != _kind(other):
        return [f"{name} differs", *_sides(_kind(one), _kind(other))]
    if one.is_symlink() or one.is_dir():
        return []
    found = difference.between(one, other)
    is_unexplained = found is None or found.section == difference.BUILD_ID
    has_debug = is_unexplained and one in debug and other in debug
    if has_debug and (deeper := difference.between(debug[one], debug[other])):
        return _described(f"the debug file of {name}", deeper)
    return _described(str(name), found) if found else []


def _kind(path: Path) -> str:
    if path.is_symlink():
        return f"a link to {path.readlink()}"
    if not path.is_file():
        return "a folder" if path.is_dir() else "absent"
    return "an executable file" if path.stat().st_mode & 0o100 else "a plain file"


def _described(name: str, found: Difference) -> list[str]:
    member = f"({found.member})" if found.member else ""
    section = f" in section {found.section}," if found.section else ""
    others = [f"other sections: {_listed([*found.other_sections])}"] * bool(found.other_sections)
    return [
        f"{name}{member} differs{section} at byte {found.offset}",
        *_sides(*found.sides),
        *others,
    ]


def _sides(one: str, other: str) -> list[str]:
    return [f"first build:  {one}", f"second build: {other}"]


def _listed(names: list[str]) -> str:
    rest = f" and {len(names) - _NAMED} more" if names[_NAMED:] else ""
    return ", ".join(names[:_NAMED]) + rest
