"""Requirements completed with their needs, and versions that belong together."""

import json
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from orchestrator.config import graph
from orchestrator.config.manifest import load_manifest
from orchestrator.config.recipes import Dependency, Recipe, RecipeIndex, VersionRange, recipes
from orchestrator.config.requirements import Requirement
from orchestrator.contract.conflicts import RefusalError
from orchestrator.contract.target import Arch
from orchestrator.host import machine
from orchestrator.host.errors import InputError
from tests.support.context import context
from tests.support.projects import crossarm, write_files
from tests.support.seeded import seeded
from tests.support.vendor import vendor_built

ELSEWHERE = {"url": "https://example.invalid/source.tar.gz", "sha256": "0" * 64}
WITH_ACL = {"options": {"acl": True}}


@pytest.fixture
def project(tmp_path):
    def requiring(requires, **more):
        manifest = {"name": "app", "targets": ["rpi4"], "requires": requires, **more}
        return write_files(tmp_path, {"crossarm.yaml": json.dumps(manifest), "CMakeLists.txt": ""})

    return requiring


def completed(folder, prebuilt=None, arch=Arch.AARCH64):
    listed = load_manifest(folder).requirements
    return graph.complete(listed, prebuilt or {}, RecipeIndex(folder), arch)


def release(version):
    return {"version": version, "source": ELSEWHERE}


def test_what_two_backends_share_is_there_once(project):
    whole = completed(project({"onnxruntime": WITH_ACL, "xnnpack": {}, "llama.cpp": {}}))
    names = [each.name for each in whole.requirements]
    assert {"acl", "cpuinfo", "ggml", "protoc", "pthreadpool"} < set(names)
    assert len(names) == len(set(names))
    assert whole.warnings == ()


def test_an_option_that_is_off_brings_nothing(project):
    names = {each.name for each in completed(project({"onnxruntime": {}})).requirements}
    assert not names & {"acl", "flatc"}


@pytest.mark.parametrize(
    ("requires", "arch", "expected"),
    [
        ({"llama.cpp": {}}, Arch.AARCH64, True),
        ({"llama.cpp": {}}, Arch.X86_64, False),
        ({"ggml": {}}, Arch.X86_64, False),
        ({"whisper.cpp": {}, "ggml": {"options": {"kleidiai": False}}}, Arch.AARCH64, False),
        ({"ggml": release("0.9.4")}, Arch.AARCH64, False),
        ({"ggml": release("1.1.0") | {"options": {"kleidiai": True}}}, Arch.AARCH64, True),
    ],
)
def test_a_default_brings_a_recipe_only_where_that_is_known_to_work(
    project, requires, arch, expected
):
    found = {each.name: each for each in completed(project(requires), arch=arch).requirements}
    assert ("kleidiai" in found) == found["ggml"].is_on("kleidiai") == expected


def test_a_listed_dependency_keeps_the_projects_options(project):
    requires = {"onnxruntime": WITH_ACL, "acl": {"options": {"asserts": True}}, "protobuf": {}}
    options = {each.name: each.options for each in completed(project(requires)).requirements}
    assert (options["acl"], options["protobuf"]) == ({"asserts": "True"}, {})


@pytest.mark.parametrize(
    ("requires", "said"),
    [
        ({"onnxruntime": WITH_ACL, "acl": release("20.02")}, "takes acl 24.07 on"),
        ({"onnxruntime": WITH_ACL | release("1.4.0")}, "1.3 to 1.4    takes acl 19.02 to 19.08"),
        ({"protobuf": {}, "protoc": release("25.1")}, "protobuf 3.21.12 with protoc 3.21.12"),
        ({"flatbuffers": {}, "flatc": release("24.3.25")}, "exactly the version"),
        ({"onnxruntime": {}, "flatbuffers": release("24.3.25")}, "takes flatbuffers 23.5.26"),
    ],
)
def test_a_wrong_pair_is_refused_with_those_that_work(project, requires, said):
    folder = project(requires)
    text = crossarm("-C", folder, "build", status=1).stderr
    assert "error[version-pair]" in text
    assert said in text
    assert not (folder / "build").exists()


@pytest.mark.parametrize("version", ["25.02", "main"])
def test_an_untested_pair_warns(project, version):
    folder = project({"onnxruntime": WITH_ACL, "acl": release(version)})
    warned = crossarm("-C", folder, "build", "--dry-run").stderr
    assert f"has not been tested with acl {version}" in warned
    assert "onnxruntime 1.21.0 with acl 24.11" in warned


def test_a_prebuilt_stands_in_for_its_recipe_and_is_paired_too(project):
    folder = project({"onnxruntime": WITH_ACL})
    assert "acl" not in [each.name for each in completed(folder, {"acl": "24.11"}).requirements]
    assert "unknown version" in completed(folder, {"acl": None}).warnings[0]
    with pytest.raises(RefusalError, match=r"does not work with acl 24\.04"):
        completed(folder, {"acl": "24.04"})


@pytest.mark.parametrize(("library", "tool"), [("protobuf", "protoc"), ("flatbuffers", "flatc")])
def test_a_generator_follows_its_librarys_source(project, library, tool):
    found = {r.name: r for r in completed(project({library: release("25.1")})).requirements}
    assert (found[tool].version, found[tool].origin) == ("25.1", found[library].origin)


@pytest.mark.parametrize(
    ("requires", "more", "said"),
    [
        ({"xnnpack": {}, "cpuinfo": {"options": {"shared": False}}}, {}, "in the process twice"),
        ({"onnxruntime": {}}, {"abi": {"cxx_runtime": "static"}}, "only as a shared library"),
        ({"acl": {"source": ELSEWHERE}}, {}, "add its 'version'"),
        ({"acl": {"version": "25.02"}}, {}, "needs its 'source'"),
        ({"acl": {"version": "1.0", "source": {"url": "x"}}}, {}, "has no sha256"),
        ({"acl": {"version": "1.0", "source": {"git": "x", "commit": "main"}}}, {}, "rev-parse"),
        ({"acl": {"version": "1.0", "source": "nowhere"}}, {}, "there is no nowhere"),
        ({"acl": {"version": "1 $(x)", "source": "."}}, {}, "write a version"),
        ({"acl": {"version": "1.0", "source": {"path": ".", "folder": "../x"}}}, {}, "leaves"),
        ({"acl": {"patches": "absent.patch"}}, {}, "no file absent.patch"),
        ({"kernels": {"patches": "crossarm.yaml"}}, {}, "declares no source"),
        ({"onnxruntime": {"programs": "perf_test"}}, {}, 'mean "onnxruntime_perf_test"'),
        ({"mine": {}}, {}, "recipes/mine/conanfile.py"),
    ],
)
def test_bad_requirements_name_the_next_step(project, requires, more, said):
    assert said in crossarm("-C", project(requires, **more), "build", status=2).stderr


@seeded()
@given(st.lists(st.sets(st.integers(0, 6), max_size=2), min_size=7, max_size=7), st.integers(0, 6))
def test_any_graph_is_ordered_or_named_as_a_cycle(edges, root):
    class Index(dict):
        names = dict.keys

    index = Index(
        (
            f"r{n}",
            Recipe(
                name=f"r{n}",
                folder=None,
                description="",
                versions=("1",),
                cpu="exact",
                needs=tuple(Dependency(f"r{m}") for m in needed),
            ),
        )
        for n, needed in enumerate(edges)
    )

    def below(start):
        found, waiting = set(), set(edges[start])
        while waiting:
            found |= waiting
            waiting = set().union(*(edges[n] for n in waiting)) - found
        return found

    listed, reached = [Requirement(index[f"r{root}"], "1", {})], below(root) | {root}
    if any(n in below(n) for n in reached):
        with pytest.raises(InputError, match="need each other"):
            graph.complete(listed, {}, index, Arch.AARCH64)
        return
    whole = graph.complete(listed, {}, index, Arch.AARCH64)
    order = [int(each.name[1:]) for each in whole.requirements]
    assert sorted(order) == sorted(reached)
    assert all(order.index(m) < order.index(n) for n in order for m in edges[n])


@seeded()
@given(*[st.tuples(st.integers(0, 12), st.integers(0, 12))] * 3, st.sampled_from(["", ".3", "-rc"]))
def test_a_range_holds_its_ends_and_their_patch_releases(first, last, version, suffix):
    def dotted(numbers):
        return f"{numbers[0]}.{numbers[1]:02}"

    held = VersionRange(dotted(first), dotted(last)).holds(dotted(version) + suffix)
    assert held == (first <= version <= last)


@pytest.mark.parametrize(("gibibytes", "jobs"), [(1, 1), (5, 2), (9, 4), (500, 16)])
def test_jobs_follow_free_memory(monkeypatch, gibibytes, jobs):
    monkeypatch.delenv("CROSSARM_JOBS", raising=False)
    monkeypatch.setattr(machine, "usable_cpus", lambda: 16)
    monkeypatch.setattr(machine, "available_memory", lambda: gibibytes << 30)
    assert context().settings.jobs(recipes()["onnxruntime"].gibibytes_per_job) == jobs


def test_the_recipes_command_lists_versions_and_options(project):
    folder = write_files(
        project({}), {"recipes/mine/conanfile.py": 'class Mine:\n    version = "2.5"'}
    )
    listed = json.loads(crossarm("-C", folder, "recipes", "--format", "json").stdout)["recipes"]
    by_name = {each["name"]: each for each in listed}
    assert set(by_name) == {*recipes(), "mine"}
    assert by_name["mine"]["versions"] == ["2.5"]
    assert by_name["onnxruntime"]["options"]["acl"]["default"] is False
    assert "acl 24.11 when acl is true" in crossarm("recipes", "onnxruntime").stdout
    assert 'mean "ncnn"' in crossarm("recipes", "ncn", status=2).stderr


def own_recipe(folder, name, about, rest=""):
    data = f"{rest}crossarm:\n  description: Mine\n  cpu: exact\n  {about}\n"
    files = {f"recipes/{name}/conanfile.py": "", f"recipes/{name}/conandata.yml": data}
    return write_files(folder, files)


@pytest.mark.parametrize("change", [release("25.1"), {"patches": "crossarm.yaml"}])
def test_a_generator_follows_its_library_whoever_asks_first(project, change):
    folder = project({"mine": {}, "protobuf": change})
    own_recipe(folder, "mine", 'versions: ["1.0"]\n  requires: [protoc, protobuf]')
    found = {r.name: (r.version, r.origin, r.patches) for r in completed(folder).requirements}
    assert found["protoc"] == found["protobuf"]


def test_a_generator_is_paired_with_a_library_that_did_not_ask_for_it(project):
    with pytest.raises(RefusalError, match=r"23\.5\.26 does not work with flatc 24\.3"):
        completed(project({"onnxruntime": {}, "flatc": release("24.3")}))
    folder = project({"protoc": {}})
    with pytest.raises(RefusalError, match=r"25\.1 does not work with protoc"):
        completed(folder, {"protobuf": "25.1"})
    assert "protoc needs it to be 3.21.12" in completed(folder, {"protobuf": None}).warnings[0]


@pytest.mark.parametrize("names", [["mine", "onnxruntime"], ["onnxruntime", "mine"]])
def test_order_does_not_decide_the_options_of_what_two_recipes_need(project, names):
    folder = own_recipe(project(names), "mine", 'versions: ["1.0"]\n  requires: [protobuf]')
    with pytest.raises(InputError, match="want protobuf with different options: lite"):
        completed(folder)
    assert completed(project([*names, "protobuf"])).warnings == ()


def test_versions_are_compared_as_releases(project):
    *_, runtime = completed(project({"onnxruntime": release("1.21")})).requirements
    assert runtime.version == "1.21.0"  # or it would go without its patch
    assert VersionRange("1.20.0", None).holds("1.20")
    at_a_commit = completed(project({"onnxruntime": WITH_ACL, "acl": release("3fa9c01")}))
    assert "has not been tested" in at_a_commit.warnings[0]


@pytest.mark.parametrize(
    "source",
    [
        "https://me:hunter2@example.invalid/a.tgz",
        ELSEWHERE | {"url": "https://me:hunter2/x@example.invalid/a.tgz"},
        ELSEWHERE | {"url": "https://me:hunter2@[example.invalid/a.tgz"},
        {"git": "https://me:hunter2#x@example.invalid/a.git", "commit": "1" * 40},
    ],
)
def test_a_bad_address_is_refused_without_its_password(project, source):
    with pytest.raises(InputError, match="address") as refused:
        load_manifest(project({"acl": {"version": "25.02", "source": source}}))
    assert "hunter2" not in refused.value.message + refused.value.hint


@pytest.mark.parametrize(
    ("about", "rest", "said"),
    [
        ("versions: [2.0]", "", "as text"),
        ('versions: ["2.0"]', f"sources: {{2.0: {json.dumps(ELSEWHERE)}}}\n", "as text"),
        ('versions: ["2.0"]', "patches: {2.0: [{patch_file: patches/a}]}\n", "as text"),
        ('versions: ["2.0"]', "patches:\n", "patches is empty"),
        ('versions: ["2.0"]', f"sources: {{'1.0': {json.dumps(ELSEWHERE)}}}\n", "no version 2.0"),
        ('versions: "2.0"', "", "single value"),
        ("versions: []\n  requires: [cpuinfo]", "", "lists no version"),
        ('versions: ["2.0"]\n  requires: cpuinfo', "", "single value"),
        ('versions: ["2.0"]\n  Requires: [cpuinfo]', "", "does not know the key"),
        ('versions:\t["2.0"]', "", "Conan cannot read"),
        ('versions: ["2.0"]\n  requires: {cpuinfo: {when: fast}}', "", "no boolean option"),
    ],
)
def test_what_conan_would_misread_in_a_recipe_is_refused_at_its_line(tmp_path, about, rest, said):
    with pytest.raises(InputError, match=rf"conandata\.yml:\d+: .*{said}"):
        RecipeIndex(own_recipe(tmp_path, "mine", about, rest))["mine"]


@pytest.mark.parametrize("name", recipes())
def test_a_copy_of_a_shipped_recipe_is_taken(tmp_path, name):
    shutil.copytree(recipes()[name].folder, tmp_path / "recipes" / name)
    assert RecipeIndex(tmp_path)[name].versions == recipes()[name].versions


@pytest.mark.parametrize(("operators", "count"), [("Activation", 1), ("all", 0)])
def test_a_tailored_dependency_warns_before_the_long_build(project, operators, count):
    folder = project({"onnxruntime": WITH_ACL, "acl": {"options": {"operators": operators}}})
    warned = ["all the operators of acl" in each for each in completed(folder).warnings]
    assert warned == [True] * count


@pytest.mark.parametrize(
    ("library", "tool", "header", "text"),
    [
        ("protobuf", "protoc", "common.h", "#define GOOGLE_PROTOBUF_VERSION 3012004"),
        (
            "flatbuffers",
            "flatc",
            "base.h",
            "#define FLATBUFFERS_VERSION_MAJOR 3\n#define FLATBUFFERS_VERSION_MINOR 12\n"
            "#define FLATBUFFERS_VERSION_REVISION 4",
        ),
    ],
)
def test_a_prebuilt_is_paired_by_the_version_in_its_headers(
    project, arm_tools, library, tool, header, text
):
    folder = project([tool], prebuilt={library: "vendor"})
    sources = {f"include/{header}": text, "a.c": "int a(void) { return 0; }"}
    vendor_built(arm_tools, folder / "vendor", sources, f"lib{library}.so")
    said = crossarm("-C", folder, "build", status=1).stderr
    assert f"{library} 3.12.4 does not work with {tool}" in said
