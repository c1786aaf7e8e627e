"""The packages that some packages need, with one version of each and no two in conflict."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from orchestrator.host.errors import InputError, nearest
from orchestrator.packages.sysroot.index import Alternatives, Entry, Index, Relation

_MOST_DEAD_ENDS = 10_000


@dataclass(frozen=True)
class _Need:
    alternatives: Alternatives
    candidates: tuple[Entry, ...]
    of: Entry | None

    @property
    def is_open(self) -> bool:
        """Whether different packages would do. These wait, as another need may settle them."""
        return any(each.name != self.candidates[0].name for each in self.candidates)


@dataclass
class _Choice:
    need: _Need
    pending: list[_Need]
    untried: Iterator[Entry]
    culprits: set[Entry]
    """The earlier picks that ruled candidates out."""
    pick: Entry | None = None


def closure(wanted: Sequence[str], index: Index) -> list[Entry]:
    """Each of `wanted` is NAME or NAME=VERSION. Recommends are left out."""
    search = _Search(index)
    needs = [search.need((_wanted(text, index),), None) for text in wanted]
    return sorted(search.run(needs), key=lambda entry: entry.name)


def _wanted(text: str, index: Index) -> Relation:
    name, _, version = text.partition("=")
    if not index.meeting(Relation(name)):
        similar = (other for other in index.names if other != name and name[:4] in other)
        near = nearest(name, similar, cutoff=0.75)
        raise InputError(
            f'no repository has a package "{name}" for {index.architecture}',
            (f'did you mean "{near}"? Otherwise ' if near else "")
            + "add its repository under sysroot.repositories",
        )
    return Relation(name, "=", version) if version else Relation(name)


class _Search:
    """Takes the preferred candidate for each need. At a dead end it goes back to the latest pick
    that had a part in it, so unrelated choices are not tried in every combination."""

    def __init__(self, index: Index) -> None:
        self.index = index
        self.choices: list[_Choice] = []
        self.picked: dict[str, Entry] = {}
        self.dead_ends: list[str] = []

    def need(self, alternatives: Alternatives, of: Entry | None) -> _Need:
        found = (entry for relation in alternatives for entry in self.index.meeting(relation))
        return _Need(alternatives, tuple(dict.fromkeys(found)), of)

    def run(self, pending: list[_Need]) -> list[Entry]:
        while pending := [need for need in pending if not self._is_met(need)]:
            need = next((each for each in pending if not each.is_open), pending[0])
            culprits = {need.of} if need.of else set()
            self.choices.append(_Choice(need, pending, iter(need.candidates), culprits))
            while (pick := self._next_pick(self.choices[-1])) is None:
                self._go_back()
            pending = [*self.choices[-1].pending, *(self.need(each, pick) for each in pick.depends)]
        return list(self.picked.values())

    def _is_met(self, need: _Need) -> bool:
        return any(self.picked.get(each.name) is each for each in need.candidates)

    def _next_pick(self, choice: _Choice) -> Entry | None:
        for candidate in choice.untried:
            if (rival := self._rival(candidate)) is None:
                choice.pick = self.picked[candidate.name] = candidate
                return candidate
            choice.culprits.add(rival)
        return None

    def _rival(self, entry: Entry) -> Entry | None:
        names = {entry.name, *(provided.name for provided in entry.provides)}
        for other in self.picked.values():
            if (
                other.name == entry.name
                or any(map(other.meets, entry.conflicts))
                or any(entry.meets(each) for each in other.conflicts if each.name in names)
            ):
                return other
        return None

    def _go_back(self) -> None:
        failed = self.choices.pop()
        self.dead_ends.append(self._explained(failed.need))
        while self.choices and len(self.dead_ends) < _MOST_DEAD_ENDS:
            choice = self.choices[-1]
            assert choice.pick
            del self.picked[choice.pick.name]
            if choice.pick in failed.culprits:
                choice.culprits |= failed.culprits - {choice.pick}
                return
            self.choices.pop()
        raise InputError(
            f"the sysroot's packages cannot be installed together: {self.dead_ends[0]}",
            "change sysroot.packages, or check that each repository's suite is the board's",
        )

    def _explained(self, need: _Need) -> str:
        asked = f"{need.of or 'crossarm.yaml'} needs {' | '.join(map(str, need.alternatives))}"
        if need.candidates:
            first = need.candidates[0]
            return f"{asked}, and {first} cannot be installed beside {self._rival(first)}"
        known = [str(e) for each in need.alternatives for e in self.index.versions(each.name)]
        return (
            f"{asked}, and the repositories have {'only ' + ', '.join(known) if known else 'none'}"
        )
