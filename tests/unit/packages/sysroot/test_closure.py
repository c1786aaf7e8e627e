"""Choosing packages, against a search of every combination."""

import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from orchestrator.host.errors import CrossarmError, InputError
from orchestrator.packages.sysroot.closure import closure
from orchestrator.packages.sysroot.index import Index
from tests.support.apt import Package
from tests.support.seeded import seeded


def package(name, version="1", **fields):
    return Package(name, version=version, fields=fields)


def chosen(wanted, *packages):
    index = Index("arm64")
    index.add("\n".join(each.stanza() for each in packages), 0)
    return {entry.name: entry.version for entry in closure(wanted, index)}


def test_the_newest_version_wins_in_debians_order():
    versions = ["1.10", "1:0.9~rc1", "1:0.9", "1.9"]
    assert chosen(["a"], *(package("a", each) for each in versions)) == {"a": "1:0.9"}


def test_an_exact_dependency_takes_back_the_newest_version():
    packages = package("lib", "2"), package("lib", "1"), package("tool", Depends="lib:any (= 1)")
    assert chosen(["lib", "tool"], *packages) == {"lib": "1", "tool": "1"}


def test_an_alternative_that_comes_anyway_is_preferred():
    packages = (
        package("app", Depends="blas | virtual-blas, other", Recommends="blas"),
        package("other", Depends="openblas"),
        package("blas"),
        package("openblas", Provides="virtual-blas"),
    )
    assert set(chosen(["app"], *packages)) == {"app", "other", "openblas"}
    assert set(chosen(["app"], package("app", Depends="blas | virtual-blas"), *packages[2:])) == {
        "app",
        "blas",
    }


def test_other_architectures_are_not_taken():
    with pytest.raises(InputError, match=r"a 1 needs b, and the repositories have none"):
        chosen(["a"], package("a", Depends="b"), package("b", Architecture="armhf"))


def test_a_dead_end_behind_many_free_choices_is_found_at_once():
    free = [package(f"{side}{n}") for n in range(40) for side in "xy"]
    depends = ", ".join([*(f"x{n} | y{n}" for n in range(40)), "p | q"])
    stuck = package("p", Depends="lib (>= 2)"), package("q", Depends="lib (>= 3)"), package("lib")
    with pytest.raises(InputError, match=r"p 1 needs lib \(>= 2\), and .* have only lib 1"):
        chosen(["a"], package("a", Depends=depends), *free, *stuck)


def test_a_misspelt_name_gets_the_nearest():
    with pytest.raises(InputError) as caught:
        chosen(["libopencv-deb"], package("libopencv-dev"))
    assert 'did you mean "libopencv-dev"' in caught.value.hint


NAMES = ("a", "b", "c", "d")
COMPARISONS = {"": lambda *_: True, "=": int.__eq__, ">=": int.__ge__, "<<": int.__lt__}
RELATIONS = st.tuples(
    st.sampled_from((*NAMES, "v")), st.sampled_from(["", "", *COMPARISONS]), st.integers(1, 2)
)
FACTS = st.tuples(
    st.lists(st.lists(RELATIONS, min_size=1, max_size=3), max_size=2),
    st.lists(RELATIONS, max_size=1),
    st.lists(st.sampled_from([("v", "", 0), ("v", "=", 1), ("b", "=", 2)]), max_size=1),
)
KEYS = st.tuples(st.sampled_from(NAMES), st.integers(1, 2))


def spelled(relations, separator=", "):
    return separator.join(f"{n} ({op} {v})" if op else n for n, op, v in relations)


def is_sound(keys, universe):
    def meets(key, relation):
        name, op, version = relation
        offers = [(key[0], "=", key[1]), *universe[key][2]]
        return any(
            n == name and (not op or (o and COMPARISONS[op](v, version))) for n, o, v in offers
        )

    needs = [[("a", "", 0)], *(clause for key in keys for clause in universe[key][0])]
    return all(any(meets(key, r) for key in keys for r in need) for need in needs) and not any(
        meets(other, r) for key, other in itertools.permutations(keys, 2) for r in universe[key][1]
    )


@seeded(200)
@given(FACTS, st.dictionaries(KEYS, FACTS, min_size=3))
def test_a_sound_choice_is_found_exactly_when_there_is_one(first, others):
    universe = {("a", 1): first} | others
    packages = [
        package(
            name,
            str(version),
            Depends=", ".join(spelled(clause, " | ") for clause in depends),
            Conflicts=spelled(conflicts),
            Provides=spelled(provides),
        )
        for (name, version), (depends, conflicts, provides) in universe.items()
    ]
    options = [[None, *(key for key in universe if key[0] == name)] for name in NAMES]
    if any(is_sound(list(filter(None, keys)), universe) for keys in itertools.product(*options)):
        found = chosen(["a"], *packages)
        assert is_sound([(name, int(version)) for name, version in found.items()], universe)
    else:
        with pytest.raises(InputError, match="cannot be installed together"):
            chosen(["a"], *packages)


@seeded(100)
@given(
    st.sampled_from(["Depends", "Provides", "Breaks", "Version", "Filename", "SHA256"]),
    st.text("ab1(),|<>=:~-. \n", max_size=12),
)
def test_a_damaged_entry_is_read_or_refused(field, text):
    try:
        found = chosen(["a"], package("a", **{field: text}), package("a", "0"), package("b"))
    except CrossarmError as error:
        found = {"a": error.hint}
    assert found["a"]
