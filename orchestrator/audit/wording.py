"""Phrases that rules share."""

from collections.abc import Collection, Iterable, Sequence

from orchestrator.binary.cxx.mangling import demangle
from orchestrator.binary.loader.modules import Provider
from orchestrator.contract.target import Arch, Libc, Target
from orchestrator.host.text import aligned

NAME_A_SYSROOT = "name the board's files with `audit --sysroot`, or under sysroot in crossarm.yaml"

_LONGEST_SYMBOL = 160


def another_wheel(target: Target) -> str:
    family = "manylinux" if target.libc is Libc.GLIBC else "musllinux"
    machine = "armv7l" if target.arch is Arch.ARM else target.arch
    return (
        f"get the wheel that is tagged {family}*_{machine}: without --platform, "
        "`pip download` takes this machine's"
    )


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(names: Iterable[str], limit: int = 3) -> str:
    """`a`, `a and b`, `a, b, c and 4 more`."""
    shown = list(dict.fromkeys(names))
    if len(shown) > limit + 1:
        shown[limit:] = [f"{len(shown) - limit:,} more"]
    return " and ".join(filter(None, (", ".join(shown[:-1]), *shown[-1:])))


def files(modules: Iterable[Provider]) -> str:
    return listed(module.name for module in modules)


def verb(subjects: Collection[object], one: str, several: str) -> str:
    return one if len(subjects) == 1 else several


def files_that(modules: Iterable[Provider], one: str, several: str) -> str:
    """`a is`, `a and b are`."""
    names = dict.fromkeys(module.name for module in modules)
    return f"{listed(names)} {verb(names, one, several)}"


def symbol(name: str) -> str:
    text = demangle(name)
    return text if len(text) <= _LONGEST_SYMBOL else text[: _LONGEST_SYMBOL - 3] + "..."


def symbols(names: Iterable[str], limit: int = 3) -> str:
    """The shortest, which read best. Only those that are shown get demangled."""
    ordered = sorted(set(names), key=lambda name: (len(name), name))
    return listed([*map(symbol, ordered[: limit + 1]), *ordered[limit + 1 :]], limit)


def columns(rows: Sequence[Sequence[str]], limit: int = 8) -> list[str]:
    """Aligned lines of evidence."""
    lines = aligned(rows[:limit])
    return [*lines, f"and {len(rows) - limit:,} more"] if len(rows) > limit else lines
