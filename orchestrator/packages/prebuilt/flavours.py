"""Choosing among folders that hold the same libraries built in different ways."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from orchestrator.binary.elf.c_library import other_c_library
from orchestrator.binary.known_libraries import embedded_build
from orchestrator.config.values import Text, match_name
from orchestrator.contract.target import Target
from orchestrator.host.errors import WorkError, suggest
from orchestrator.packages.prebuilt.libraries import Library

# The features that a word in a flavour's name, or in ACL's `arch` option, stands for.
_FEATURES = {
    r"v8[._]?[1-9]|v9": ("atomics", "asimdrdm"),
    r"v8[._]?[2-9]|v9|fp16": ("asimdhp",),
    r"v8[._]?[4-9]|v9|dotprod": ("asimddp",),
    r"v8[._]?[6-9]|i8mm": ("i8mm",),
    r"v9|sve": ("sve",),
    r"v9|sve2": ("sve2",),
    r"sme": ("sme",),
    r"avx2": ("avx2",),
    r"avx512": ("avx512f",),
}
# Worst first.
_DRAWBACKS = {
    "debug": ("debug", "dbg"),
    "asserts": ("asserts", "logging"),
    "a GPU backend": ("cl", "opencl", "gles", "vulkan", "cuda", "gpu"),
}
_OTHER_SYSTEMS = ("android", "musl", "bare_metal", "qnx")
_ON = ("1", "true", "yes", "on")


@dataclass(frozen=True)
class Flavour:
    folder: Path
    library_count: int
    features: frozenset[str]
    drawbacks: tuple[str, ...]
    obstacle: str | None
    """Why the target cannot use it."""

    @property
    def rank(self) -> tuple[object, ...]:
        has_no_cpu_code = "no CPU kernels" in self.drawbacks
        drawbacks = tuple(name in self.drawbacks for name in _DRAWBACKS)
        return (
            has_no_cpu_code,
            drawbacks,
            -len(self.features),
            -self.library_count,
            str(self.folder),
        )


def choose(
    name: str, libraries: Sequence[Library], wanted: Text | None, target: Target
) -> tuple[list[Library], str | None]:
    """The libraries of one flavour, and why that one, if there was a choice."""
    places = Counter(library for library, _ in {(each.name, each.folder) for each in libraries})
    folders = sorted({each.folder for each in libraries if places[each.name] > 1 or wanted})
    if not folders:
        return list(libraries), None
    if wanted:
        chosen, reason = _named(wanted, folders), "the manifest names it"
    else:
        flavours = [
            _flavour(folder, [each for each in libraries if each.folder == folder], target)
            for folder in folders
        ]
        chosen, reason = _best(name, flavours, target)
    kept = [each for each in libraries if each.folder == chosen or each.folder not in folders]
    return kept, f"using the flavour {chosen}: {reason}"


def _named(wanted: Text, folders: Sequence[Path]) -> Path:
    matches = [each for each in folders if match_name(wanted.text(), (str(each), *each.parts))]
    if len(matches) != 1:
        raise wanted.error(
            f'"{wanted.text()}" names {len(matches) or "none"} of this architecture\'s flavours',
            suggest(wanted.text(), map(str, matches or folders)),
        )
    return matches[0]


def _best(name: str, flavours: Sequence[Flavour], target: Target) -> tuple[Path, str]:
    usable = sorted((each for each in flavours if not each.obstacle), key=lambda each: each.rank)
    if not usable:
        listing = "".join(f"\n  {each.folder}: {each.obstacle}" for each in flavours)
        raise WorkError(
            f"no flavour of prebuilt {name} suits {target.name}{listing}",
            "get a release for this board, or build the library from source",
        )
    best = usable[0]
    passed_over = Counter(
        each.obstacle
        or next((f"has {it}" for it in each.drawbacks if it not in best.drawbacks), None)
        or ("is for an older CPU" if len(each.features) < len(best.features) else "is no better")
        for each in flavours
        if each is not best
    )
    others = "; ".join(f"{why} ({count})" for why, count in passed_over.items())
    return best.folder, f"it is the best for {target.name}. Each other one {others}"


def _flavour(folder: Path, libraries: Sequence[Library], target: Target) -> Flavour:
    """What a library says of itself counts for more than what its folder is called."""
    text = str(folder).lower()
    build = embedded_build(each for library in libraries for each in library.objects)
    options = build.options if build else {}
    switches = {name: value.lower() in _ON for name, value in options.items()}
    words = set(re.split(r"[^a-z0-9]+", text)) | {name for name, on in switches.items() if on}
    cpu = options.get("arch", text).lower()
    features = frozenset(
        feature
        for pattern, implied in _FEATURES.items()
        if re.search(rf"(?:\b|_|arm)(?:{pattern})(?![b-z])", cpu)
        for feature in implied
    )
    drawbacks = [name for name, marks in _DRAWBACKS.items() if words.intersection(marks)]
    if not switches.get("neon", "a GPU backend" not in drawbacks or bool(words & {"neon", "cpu"})):
        drawbacks.append("no CPU kernels")
    marks = (other_c_library(elf, target.libc) for each in libraries for elf in each.objects)
    foreign = next(filter(None, marks), None)
    others = (name for name in _OTHER_SYSTEMS if name != target.libc)
    other_system = next((name for name in others if name in options.get("os", text)), None)
    obstacle = None
    if foreign or other_system:
        obstacle = f"is for {foreign.name if foreign else other_system}"
    elif missing := sorted(features - target.board.features):
        obstacle = f"needs {', '.join(missing)}"
    return Flavour(folder, len(libraries), features, tuple(drawbacks), obstacle)
