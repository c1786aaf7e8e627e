"""Expanding the matrix, naming its cells and choosing some."""

import itertools
import json
import re
import threading
from dataclasses import replace
from functools import partial
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from orchestrator.config import matrix
from orchestrator.config.cells import as_word, cells_of, matching
from orchestrator.config.declaration import keys_of
from orchestrator.config.manifest import parse_manifest
from orchestrator.config.targets import find_target
from orchestrator.host import parallel
from orchestrator.host.errors import InputError
from tests.support.context import context
from tests.support.projects import CHECKOUT, write_files
from tests.support.seeded import seeded

VALUES = {
    "target": ["rpi4", "rpi5", "rpi3/debian12-armhf", "rpi3", "x86-64-v2"],
    "build_type": ["Release", "Debug", "MinSizeRel"],
    "allocator": ["system", "jemalloc", "mimalloc"],
    "shared": [True, False],
}
FOLDERS = {name: find_target(name) for name in VALUES["target"]}
WHOLE = """
requires: {kernels: {only: aarch64}}
matrix:
  target: [rpi4, x86-64-v2]
  build_type: [Release, Debug]
  options: {kernels: {shared: [true, false]}}
  exclude: [{target: aarch64, build_type: Debug, options: {kernels: {shared: false}}}]
  include: [{target: rpi5, allocator: jemalloc}]
"""


def manifest_of(text, folder=Path()):
    return parse_manifest(f"name: x\n{text}".encode(), folder)


def ids(text, targets=(), build_type=None, patterns=()):
    cells = cells_of(manifest_of(text), list(map(find_target, targets)), build_type)
    return [cell.id for cell in matching(cells, patterns)]


def written(grid):
    plain = {axis: values for axis, values in grid.items() if axis != "shared"}
    return plain | (
        {"options": {"kernels": {"shared": grid["shared"]}}} if "shared" in grid else {}
    )


def product(grid, targets):
    usual = {axis: values[:1] for axis, values in VALUES.items()} | {"target": targets}
    return set(itertools.product(*(usual | grid).values()))


def as_tuple(cell):
    """From the manifest that is built, not from what the cell says of itself."""
    manifest = cell.manifest
    name = next(name for name, target in FOLDERS.items() if target == cell.target)
    shared = manifest.requirements[0].is_on("shared")
    return name, manifest.build.type, manifest.requested_abi.allocator or "system", shared


AXES = {axis: st.lists(st.sampled_from(v), min_size=1, max_size=3) for axis, v in VALUES.items()}
ENTRIES = st.lists(st.fixed_dictionaries({}, optional=AXES).filter(bool), max_size=3)
GRIDS = st.fixed_dictionaries(
    {"target": AXES["target"]}, optional={k: v for k, v in AXES.items() if k != "target"}
)


@seeded(100)
@given(GRIDS, ENTRIES, ENTRIES)
def test_the_cells_are_the_product_less_exclude_plus_include(grid, include, exclude):
    def is_excluded(cell, entry):
        values = dict(zip(VALUES, cell, strict=True))
        board = values["target"].partition("/")[0]  # a board stands for all its systems
        return all(values[a] in v or (a == "target" and board in v) for a, v in entry.items())

    wanted = {c for c in product(grid, []) if not any(is_excluded(c, each) for each in exclude)}
    wanted.update(*(product(each, grid["target"]) for each in include))
    lists = {"include": list(map(written, include)), "exclude": list(map(written, exclude))}
    manifest = manifest_of(f"requires: kernels\nmatrix: {json.dumps(written(grid) | lists)}")
    if not wanted:
        with pytest.raises(InputError, match="leaves no cell"):
            cells_of(manifest)
        return
    cells = cells_of(manifest)
    assert sorted(map(as_tuple, cells)) == sorted(wanted)
    for cell in cells:  # an id depends on the cell alone
        target, kind, allocator, shared = as_tuple(cell)
        words = [kind.lower(), allocator, "" if shared else "kernels.shared-false"]
        differing = [word for word in words if word not in ("release", "system", "")]
        assert cell.id == "-".join([FOLDERS[target].folder_name, *differing])
        assert matching(cells, [cell.id]) == [cell]


@seeded()
@given(st.text(), st.text())
def test_any_value_makes_a_safe_word_of_its_own(one, other):
    assert re.fullmatch(r"[a-z0-9]+([._][a-z0-9]+)*", as_word(one))
    assert (as_word(one) == as_word(other)) == (one == other)


def test_an_option_of_an_unused_recipe_makes_no_further_cells():
    assert ids(WHOLE) == [
        *("rpi4-debian12", "rpi4-debian12-kernels.shared-false", "rpi4-debian12-debug"),
        *("x86-64-v2-debian12", "x86-64-v2-debian12-debug", "rpi5-debian12-jemalloc"),
    ]


def test_every_key_is_documented():
    page = (CHECKOUT / "docs/ci.md").read_text()
    assert [key for key in keys_of(matrix.MatrixSection) if f"`{key}`" not in page] == []


@pytest.mark.parametrize(
    "text", ["targets: {}", "matrix: {{target: [{}]}}", "matrix: {{include: {{target: {}}}}}"]
)
def test_a_target_file_may_have_spaces_and_commas(tmp_path, monkeypatch, text):
    monkeypatch.chdir(write_files(tmp_path, {"my pi, 2.yaml": "extends: rpi4"}))
    assert ids(text.format('"my pi, 2.yaml"')) == ["my-pi-2-debian12"]


def test_lists_and_free_text_as_options(tmp_path):
    write_files(tmp_path, {"recipes/mine/conanfile.py": 'class Mine:\n    version = "1.0"'})
    values = ["a b", "a/b", "A b", "x" * 300, "x" * 301]
    operators = "[[Activation, Conv2d], [conv2d, activation], all]"
    options = f"{{mine: {{mode: {values}}}, acl: {{operators: {operators}}}}}"
    text = f"requires: [mine, acl]\ntargets: rpi4\nmatrix: {{options: {options}}}"
    cells = cells_of(manifest_of(text, tmp_path))
    assert len({cell.id for cell in cells}) == 10
    assert all(re.fullmatch(r"[a-z0-9._-]{1,80}", cell.id) for cell in cells)
    assert [cell.manifest.requirements[0].options["mode"] for cell in cells[:5]] == values


@pytest.mark.parametrize(
    ("text", "choice", "wanted"),
    [
        ("targets: rpi4", {"build_type": "Debug"}, "rpi4-debian12"),
        ("targets: rpi4", {"targets": ["rpi5", "rpi3"]}, "rpi5-debian12 rpi3-debian12"),
        ("matrix: {include: [{target: rpi4}, {target: rpi5}]}", {}, "rpi4-debian12 rpi5-debian12"),
        (WHOLE, {"targets": ["rpi5"]}, "rpi5-debian12-jemalloc"),
        (WHOLE, {"targets": ["rpi3"], "build_type": "Debug"}, "rpi3-debian12-debug"),
        (WHOLE, {"build_type": "Debug"}, "rpi4-debian12-debug x86-64-v2-debian12-debug"),
        (
            WHOLE,
            {"patterns": ["RPI4-*-debug", "rpi4/debian12"]},
            "rpi4-debian12 rpi4-debian12-debug",
        ),
        (WHOLE, {"patterns": ["target=x86_64,build-type=release"]}, "x86-64-v2-debian12"),
        (WHOLE, {"patterns": ["kernels.shared=false"]}, "rpi4-debian12-kernels.shared-false"),
    ],
)
def test_choosing(text, choice, wanted):
    assert ids(text, **choice) == wanted.split()


@pytest.mark.parametrize(
    ("pattern", "said"),
    [
        ("rpi4-debian12-debgu", 'did you mean "rpi4-debian12-debug"'),
        ("alocator=system", 'did you mean "allocator"'),
        ("allocator=mimalloc", "--list"),
        ("[", "--list"),
    ],
)
def test_a_pattern_that_matches_nothing_is_refused(pattern, said):
    with pytest.raises(InputError) as raised:
        ids(WHOLE, patterns=["*", pattern])
    assert said in raised.value.hint


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("{build_types: [Debug]}", 'unknown key "build_types"'),
        ("{build_type: [Debgu]}", 'cannot be "Debgu"'),
        ("{allocator: []}", "matrix.allocator is empty"),
        ("{target: rpi5}", "listed twice"),
        ("{options: {acl: {neon: [true]}}}", "not listed under requires"),
        ("{options: {kernels: {shard: [true]}}}", 'unknown option "shard"'),
        ("{options: {kernels: {shared: [maybe]}}}", 'cannot be "maybe"'),
        ("{options: {kernels: [shared]}}", "must hold keys and values"),
        ("{options: {kernels: {shared: 1, SHARED: 0}}}", "given twice"),
        ("{exclude: [{}]}", "is empty"),
        ("{exclude: [{target: }]}", "is empty"),
        ("{exclude: [{target: rpi44}]}", 'target "rpi44"'),
        ("{exclude: [{target: rpi4}]}", "leaves no cell"),
        ("{include: [{include: []}]}", 'unknown key "include"'),
        pytest.param(f"{{exclude: [{'{target: arm},' * 1001}]}}", "1,000 entries", id="long"),
    ],
)
def test_mistakes_name_their_line(text, said):
    with pytest.raises(InputError, match=f"crossarm.yaml:4: .*{said}"):
        ids(f"targets: rpi4\nrequires: kernels\nmatrix: {text}")


def test_a_huge_matrix_is_refused_before_it_is_expanded(tmp_path):
    write_files(tmp_path, {"recipes/mine/conanfile.py": 'class Mine:\n    version = "1.0"'})
    options = json.dumps({f"o{number}": [1, 2] for number in range(100)})
    with pytest.raises(InputError, match="more than 4,096 combinations"):
        manifest_of(f"requires: mine\nmatrix: {{options: {{mine: {options}}}}}", tmp_path)


@seeded(60)
@given(st.integers(1, 12), st.integers(1, 12), st.integers(1, 12))
def test_pieces_never_exceed_the_budget_and_a_round_uses_all_of_it(jobs, count, at_once):
    running, totals, done, guard = {}, [], [], threading.Lock()

    def piece(number, share):
        with guard:
            running[number] = share
            totals.append((sum(running.values()), len(running)))
        return number

    def on_done(number):
        with guard:
            done.append(running.pop(number))

    parallel.side_by_side([partial(piece, n) for n in range(count)], jobs, at_once, on_done)
    assert all(used <= jobs and pieces <= at_once for used, pieces in totals)
    assert (len(done), sum(done)) == (count, jobs * -(-count // min(jobs, at_once)))


def test_a_share_limits_its_own_piece_only(monkeypatch):
    monkeypatch.setenv("CROSSARM_JOBS", "6")
    shares, settings = [], context().settings
    pieces = [lambda share: replace(settings, job_share=share).jobs()] * 3
    parallel.side_by_side(pieces, settings.jobs(), 2, shares.append)
    assert (sorted(shares), settings.jobs()) == ([3, 3, 6], 6)
