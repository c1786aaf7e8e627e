"""The links that packages' scripts would make with update-alternatives, such as libblas.so.3.

The scripts are read, never run.
"""

import re
import shlex
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from orchestrator.packages.sysroot.layout import Layout

_ASSIGNMENT = re.compile(r"""(?m)^[ \t]*(\w+)=["']?([\w./+-]+)["']?[ \t]*$""")
_VARIABLE = re.compile(r"\$(?:\{(\w+)\}|(\w+))")
_CALL = re.compile(r"(?m)^[^#\n]*?\bupdate-alternatives[ \t](.*--install.*)")


@dataclass(frozen=True)
class _Alternative:
    group: str
    priority: int
    links: tuple[tuple[str, str], ...]
    """Each link and its destination; the group's main link comes first."""


def add_links(scripts: Iterable[str], layout: Layout) -> None:
    alternatives = [each for script in scripts for each in _alternatives(script)]
    usable = [each for each in alternatives if layout.has(each.links[0][1])]
    best = {each.group: each for each in sorted(usable, key=lambda each: each.priority)}
    for alternative in best.values():
        for link, destination in alternative.links:
            if layout.has(destination):
                layout.add_link(link, destination)


def _alternatives(script: str) -> Iterator[_Alternative]:
    values = dict(_ASSIGNMENT.findall(script))
    script = _VARIABLE.sub(lambda found: values.get(found[1] or found[2], found[0]), script)
    for call in _CALL.findall(script.replace("\\\n", " ")):
        try:
            words = shlex.split(re.split("[;&|]", call)[0], comments=True)
            start = words.index("--install")
            link, group, destination, priority = words[start + 1 : start + 5]
            followers = [
                words[at + 1 : at + 4] for at, word in enumerate(words) if word == "--slave"
            ]
            links = [(link, destination), *((name, path) for name, _, path in followers)]
            if all(map(_is_plain, links[0])):
                kept = tuple(pair for pair in links if all(map(_is_plain, pair)))
                yield _Alternative(group, int(priority), kept)
        except ValueError:
            continue  # it takes a shell to work this call out


def _is_plain(path: str) -> bool:
    return bool(re.fullmatch(r"(/[\w+-][\w.+-]{0,200}){1,9}", path))
