"""Every pair of allocator, string ABI, library kind, build system and architecture."""

from itertools import combinations
from pathlib import Path

import pytest

from tests.support.projects import copy_project, crossarm

CASES = [
    ("system", True, "shared", "cmake", "rpi4"),
    ("system", False, "static", "scons", "native"),
    ("jemalloc", True, "static", "scons", "rpi4"),
    ("jemalloc", False, "shared", "cmake", "native"),
    ("mimalloc", True, "shared", "scons", "native"),
    ("mimalloc", False, "static", "cmake", "rpi4"),
]


def run(folder, allocator, new_abi, kind, system, target, more_abi="", link_flags=""):
    copy_project(Path(__file__).parent / "boundary", folder)
    (folder / "crossarm.yaml").write_text(
        f"name: boundary\ntargets: {target}\n"
        f"abi: {{allocator: {allocator}, cxx11_abi: {new_abi}, {more_abi}}}\n"
        f"build: {{system: {system}, variables: {{KIND: {kind}, LINK: '{link_flags}'}}}}\n"
    )
    done = crossarm("-C", folder, "run")
    assert "warning" not in done.stderr
    return dict(line.split(": ") for line in done.stdout.splitlines())


def expected(allocator, new_abi):
    forms = ("malloc", "realloc", "aligned_alloc", "posix_memalign", "memalign", "strdup")
    forms += ("new", "new[]", "aligned new", "string", "container", "exception")
    return {"string ABI": str(int(new_abi))} | dict.fromkeys(forms, allocator)


def test_the_cases_cover_every_pair():
    for first, second in combinations(range(len(CASES[0])), 2):
        pairs = {(case[first], case[second]) for case in CASES}
        assert len(pairs) == len({a for a, _ in pairs}) * len({b for _, b in pairs})


def marked(case):
    """A build of jemalloc takes minutes, and CI has time for one of mimalloc."""
    is_long = case[0] == "jemalloc" or (case[0] == "mimalloc" and "native" in case)
    return pytest.param(case, marks=[pytest.mark.long] * is_long, id="-".join(map(str, case)))


@pytest.mark.parametrize("case", [*map(marked, CASES)])
def test_objects_cross_a_library_boundary_on_one_allocator(tmp_path, case):
    assert run(tmp_path, *case) == expected(*case[:2])


@pytest.mark.parametrize(
    ("allocator", "new_abi", "more_abi", "link_flags"),
    [
        pytest.param("jemalloc", True, "", "-static", marks=pytest.mark.long),
        ("mimalloc", False, "", "-static"),
        ("system", True, "cxx_runtime: static", ""),
    ],
)
def test_static_links_keep_the_whole_family(tmp_path, allocator, new_abi, more_abi, link_flags):
    found = run(tmp_path, allocator, new_abi, "static", "cmake", "rpi4", more_abi, link_flags)
    assert found == expected(allocator, new_abi)
    assert not (tmp_path / "build/rpi4-debian12/stage/lib").exists()
