"""Wheels and installed packages as one site-packages, and one process."""

import shutil
import subprocess
import sys
from dataclasses import replace

import pytest

from orchestrator.audit.engine import audit_paths
from orchestrator.audit.report import as_text
from orchestrator.audit.subject import open_subject
from orchestrator.config.python import choose
from orchestrator.config.targets import find_target
from orchestrator.contract.version import Version
from orchestrator.host.errors import InputError
from tests.support.fixtures import TARGET, audit, build
from tests.support.projects import write_files
from tests.support.python_packages import SHELL, SOURCES, SUFFIX, TAG, install, wheel

_SOURCES = SOURCES | {
    "core.c": "int decode(void) { return 1; }",
    "more.c": "int encode(void) { return 1; }",
    "use.c": "int decode(void); int use(void) { return decode(); }",
    "tls.c": "static __thread char bytes[1000]; char *scratch(void) { return bytes; }",
    "omp.c": "void GOMP_parallel(void) {} void GOMP_barrier(void) {} void OWN(void) {}",
    "team.c": "void GOMP_parallel(void); void team(void) { GOMP_parallel(); }",
    "new.c": "int getentropy(void *, long); int seed(void *p) { return getentropy(p, 1); }",
    "dot.c": """
        __attribute__((constructor)) static void start(void) { __asm__(".inst 0x4e829420"); }
        """,
    "host.c": "#include <dlfcn.h>\nint main(int n, char **v) { return !dlopen(v[1], 2); }",
    "pybind.c": 'const char *names[] = {"_ARRAY_API", "numpy.core.multiarray", MORE};',
    "cython.c": """
        void *PyImport_ImportModule(const char *);
        void *import_type(void *, const char *, const char *, long);
        void types(void) {
            void *numpy = PyImport_ImportModule("numpy");
            import_type(numpy, "numpy", "dtype", SIZE);
            import_type(numpy, "numpy", "flatiter", 2632);
        }
        """,
}
_SCRIPT = """
module fast.so module.c
module seeded/fast.so module.c new.c
library libtalk.so core.c
mkdir $OUT/other; library other/libtalk.so core.c more.c
module origin/_talk.so module.c use.c -ltalk -Wl,-rpath,'$ORIGIN:$ORIGIN/../../..'
module bare/_talk.so module.c use.c -ltalk
module tls/_core.so module.c tls.c -ftls-model=initial-exec
for n in 1 2; do
    library libgomp-$n.so omp.c -DOWN=$(test $n = 1 && echo gnu || echo __kmpc_fork_call)
    module omp$n/_core.so module.c team.c -lgomp-$n -Wl,-rpath,'$ORIGIN'
done
library libdot.so dot.c
program app host.c -ldl
module numpy1/fast.so numpy.c
module optional/fast.so numpy.c -DOPTIONAL
module numpy2/fast.so numpy.c -DOLDEST='"1.25"'
module pybind11.2.11/fast.so module.c pybind.c -DMORE=0
module pybind11.2.12/fast.so module.c pybind.c -DMORE='"NumpyVersion"'
module cython1/fast.so module.c cython.c -DSIZE=96
module cython2/fast.so module.c cython.c -DSIZE=32
"""
PURE = "py3-none-any"


@pytest.fixture(scope="module")
def built(arm_tools, tmp_path_factory):
    return build(tmp_path_factory.mktemp("python"), arm_tools, _SOURCES, SHELL + _SCRIPT)


@pytest.fixture(params=["wheels", "installed"])
def together(request, tmp_path):
    """Audits wheels as they are, or after installing them."""

    def run(*wheels):
        if request.param == "installed":
            install(tmp_path / "prefix", *wheels)
            return audit(tmp_path / "prefix", strict=True)
        return audit(*wheels, strict=True)

    return run


def verdicts(report):
    return [f"{finding.severity} {finding.rule}" for finding in report.findings]


@pytest.mark.parametrize(
    ("place", "expected"),
    [
        ("talk/libtalk.so", []),
        ("core-1.0.data/platlib/talk/libtalk.so", []),
        ("core-1.0.data/data/lib/libtalk.so", []),
        ("core/libtalk.so", ["warning missing-library"]),
    ],
)
def test_a_library_is_found_where_pip_puts_it(built, tmp_path, together, place, expected):
    user = {"talk/_talk.so": built / "origin/_talk.so"}
    talk = wheel(tmp_path, "talk", user, "Requires-Dist: core")
    core = wheel(tmp_path, "core", {place: built / "libtalk.so"})
    assert verdicts(together(talk, core)) == expected


@pytest.mark.parametrize("name", ["app", "vision"])
@pytest.mark.parametrize("requires", ["", "Requires-Dist: Core>=1"])
def test_only_a_required_package_loads_a_library_first(built, tmp_path, together, name, requires):
    files = {"core/_talk.so": built / "origin/_talk.so", "core/libtalk.so": built / "libtalk.so"}
    user = wheel(tmp_path, name, {f"{name}/_talk.so": built / "bare/_talk.so"}, requires)
    report = together(user, wheel(tmp_path, "core", files))
    assert verdicts(report) == ([] if requires else ["warning missing-library"])


def test_a_library_is_surely_missing_once_all_requirements_are_there(built, tmp_path, together):
    talk = wheel(tmp_path, "talk", {"_talk.so": built / "bare/_talk.so"}, "Requires-Dist: six")
    assert verdicts(together(talk)) == ["warning missing-library"]
    assert verdicts(together(talk, wheel(tmp_path, "six", tag=PURE))) == ["error missing-library"]


def test_packages_share_static_tls_though_their_modules_share_a_name(built, tmp_path, together):
    wheels = [wheel(tmp_path, n, {f"{n}/_core.so": built / "tls/_core.so"}) for n in "ab"]
    assert verdicts(together(wheels[0])) == []
    assert verdicts(together(*wheels)) == ["warning static-tls"]


def test_two_packages_with_their_own_openmp(built, tmp_path, together):
    def package(n):
        files = (built / f"omp{n}/_core.so", built / f"libgomp-{n}.so")
        return wheel(tmp_path, f"p{n}", {f"p{n}/{file.name}": file for file in files})

    assert verdicts(together(package(1), package(2))) == ["warning two-openmp"]


def test_two_libraries_with_one_soname(built, tmp_path, together):
    def package(name, library):
        files = (built / "origin/_talk.so", built / library)
        return wheel(tmp_path, name, {f"{name}/{file.name}": file for file in files})

    first = package("a", "libtalk.so")
    assert verdicts(together(first, package("b", "libtalk.so"))) == []
    assert verdicts(together(first, package("b", "other/libtalk.so"))) == [
        "warning package-conflict"
    ]


def test_another_package_does_not_excuse_a_crash(built, tmp_path, together):
    crashing = wheel(tmp_path, "dot", {"dot/libdot.so": built / "libdot.so"})
    other = wheel(tmp_path, "fast", {"fast.so": built / "fast.so"})
    assert verdicts(together(other, crashing)) == ["error instruction-set"]


@pytest.mark.parametrize(
    ("place", "second", "expected"),
    [
        ("cv/fast.so", "seeded/fast.so", ["warning package-conflict"]),
        ("cv/fast.so", "fast.so", []),
        ("tests/fast.so", "seeded/fast.so", ["note package-conflict"]),
    ],
)
def test_two_files_for_one_path(built, tmp_path, together, place, second, expected):
    first = wheel(tmp_path, "cv", {place: built / "fast.so"})
    assert verdicts(together(first, wheel(tmp_path, "cv2", {place: built / second}))) == expected


def test_a_file_cannot_replace_a_folder(tmp_path):
    wheels = wheel(tmp_path, "a", {"x": "text"}), wheel(tmp_path, "b", {"x/y": "text"})
    with pytest.raises(InputError, match="its file x would replace a folder"):
        audit(*wheels)


def test_findings_name_each_file_as_its_wheel_does(built, tmp_path):
    member = "dot-1.0.data/platlib/dot/libdot.so"
    dot, six = wheel(tmp_path, "dot", {member: built / "libdot.so"}), wheel(tmp_path, "six")
    assert [each.files for each in audit(dot).findings] == [(member,)]
    assert [each.files for each in audit(six, dot).findings] == [(f"{dot}/{member}",)]
    with open_subject([six, dot], find_target(TARGET)) as subject:
        assert str(subject.distribution_of(f"{dot}/{member}")) == "dot 1.0"
        assert subject.inventory.file_of(f"{dot}/{member}") == dot


def test_two_releases_clash_and_two_builds_do_not(built, tmp_path):
    def package(**options):
        return wheel(tmp_path, "a", {"a/_core.so": built / "tls/_core.so"}, **options)

    assert verdicts(audit(package(), package(version="2.0"))) == ["error package-conflict"]
    assert verdicts(audit(package(), package(tag="cp39-abi3-linux_aarch64"))) == []
    others = [package(tag=t) for t in ("cp312-cp312-linux_aarch64", "cp313-cp313-linux_x86_64")]
    assert verdicts(audit(*others, package(), strict=True)) == ["note wheel-tag"] * 2
    assert verdicts(audit(*others)) == ["error wheel-tag"] * 2


@pytest.mark.parametrize(
    ("second", "clashes"),
    [
        ("core>=2", True),
        ("core>=1.5", False),
        ("core>=2; python_version < '3.13'", False),
        ("core>=2; platform_machine == 'aarch64'", True),
        ("core>=2; extra == 'all'", False),
    ],
)
def test_requirements_that_no_release_meets(tmp_path, second, clashes):
    first = wheel(tmp_path, "a", {}, "Requires-Dist: Core (<2)", tag=PURE)
    report = audit(first, wheel(tmp_path, "b", {}, f"Requires-Dist: {second}", tag=PURE))
    assert verdicts(report) == ["error package-conflict"] * clashes


@pytest.mark.parametrize(
    ("tag", "header", "says"),
    [
        (PURE, "Requires-Python: >=3.13.5", ""),
        (PURE, "Requires-Python: >=3.14", "--python 3.14"),
        ("cp39-abi3-manylinux2014_aarch64", "", ""),
        ("cp313-cp313-manylinux_2_41_aarch64", "", ""),
        ("cp313-cp313-manylinux_2_42_aarch64", "", "manylinux_2_41_aarch64"),
        ("cp313-cp313t-manylinux_2_28_aarch64", "", "cp313t"),
        ("cp312-cp312-manylinux_2_28_aarch64", "", "--python 3.12"),
        ("cp313-cp313-musllinux_1_2_aarch64", "", "manylinux*_aarch64"),
        ("cp313-cp313-macosx_11_0_arm64", "", "manylinux*_aarch64"),
    ],
)
def test_tags_against_the_pip_of_the_board(tmp_path, tag, header, says):
    report = audit(wheel(tmp_path, "a", {}, header, tag=tag), strict=True)
    assert verdicts(report) == ["error wheel-tag"] * bool(says)
    assert says in as_text(report)
    assert report.file_count == 1


def test_an_installed_package_is_judged_by_its_binaries_more_than_its_tag(built, tmp_path):
    path = wheel(tmp_path, "fast", {"fast.so": built / "fast.so"}, stated_tag="py3-none-linux_sbsa")
    assert verdicts(audit(install(tmp_path, path))) == ["warning wheel-tag"]


def test_a_wheel_for_another_python_has_one_finding_until_that_is_named(built, tmp_path):
    files = {"fast.cpython-312-aarch64-linux-gnu.so": built / "fast.so"}
    path = wheel(tmp_path, "fast", files, tag="cp312-cp312-linux_aarch64")
    assert verdicts(audit(path)) == ["error wheel-tag"]
    assert verdicts(audit(path, python=choose(find_target(TARGET), "3.12"))) == []


def test_a_python_that_is_not_known_is_no_pass(built, tmp_path):
    known = find_target(TARGET)
    target = replace(known, system=replace(known.system, python=None))
    path = wheel(tmp_path, "fast", {f"fast{SUFFIX}": built / "fast.so"})
    loose = shutil.copy(built / "fast.so", tmp_path / f"fast{SUFFIX}")
    for each in (path, loose):
        report = audit_paths([each], target, strict=True)
        assert verdicts(report) == ["warning not-checked"]
        assert "could not tell" in as_text(report)
    assert verdicts(audit_paths([wheel(tmp_path, "six", tag=PURE)], target, strict=True)) == []
    foreign = wheel(tmp_path, "x", tag="cp313-cp313-linux_x86_64")
    assert verdicts(audit_paths([foreign], target)) == ["error wheel-tag"]


@pytest.mark.parametrize(
    ("member", "options", "expected"),
    [
        ("fast.cpython-39-aarch64-linux-gnu.so", {}, "error module-name"),
        ("fast.cpython-313-aarch64-linux-musl.so", {}, "error module-name"),
        (f"quick{SUFFIX}", {}, "error module-name"),
        ("libfast.so", {}, "warning module-name"),
        (f"fast/__init__{SUFFIX}", {}, None),
        (f"fast{SUFFIX}", {"tag": "cp39-abi3-linux_aarch64"}, "warning wheel-contents"),
        ("fast.abi3.so", {"tag": "cp39-abi3-linux_aarch64"}, None),
        ("fast.so", {"tag": PURE}, "warning wheel-contents"),
        ("fast.so", {"stated_tag": "cp39-cp39-linux_aarch64"}, "warning wheel-contents"),
        ("fast.so", {"stated_tag": "cp313-cp313-linux_aarch64"}, None),
    ],
)
def test_names_against_contents(built, tmp_path, member, options, expected):
    path = wheel(tmp_path, "fast", {member: built / "fast.so"}, **options)
    assert verdicts(audit(path)) == [expected] * bool(expected)


def test_a_module_with_its_source_beside_it_is_only_slow(built, tmp_path, together):
    files = {"fast.cpython-39-aarch64-linux-gnu.so": built / "fast.so", "fast.py": "pass"}
    assert verdicts(together(wheel(tmp_path, "fast", files))) == ["warning module-name"]


def test_files_that_pip_refuses_by_name(built, tmp_path):
    path = wheel(tmp_path, "fast")
    assert verdicts(audit(shutil.copy(path, tmp_path / "fast.whl"))) == ["warning wheel-tag"]
    other = shutil.copy(path, tmp_path / f"slow-1.0-{TAG}.whl")
    assert verdicts(audit(other)) == ["error wheel-contents"]
    shutil.move(shutil.make_archive(tmp_path / "plain", "zip", built / "seeded"), path)
    assert verdicts(audit(path)) == ["error wheel-contents"]


def test_a_manylinux_tag_that_is_too_old(built, tmp_path):
    files, tag = {"fast.so": built / "seeded/fast.so"}, "py3-none-manylinux2014_aarch64"
    path, known = wheel(tmp_path, "fast", files, tag=tag), find_target(TARGET)
    assert verdicts(audit(path)) == ["note wheel-contents"]
    old = replace(known, system=replace(known.system, name="old", glibc=Version((2, 24))))
    assert "error wheel-contents" in verdicts(audit_paths([path], old))


@pytest.mark.parametrize("folder", ["", "py{}/"])
def test_a_module_may_be_there_for_several_pythons_and_platforms(built, tmp_path, folder):
    tree = tmp_path / "tree"
    write_files(tree, {f"{folder.format(313)}fast.cpython-313-darwin.so": "not ELF"})
    for series in (312, 313):
        place = tree / folder.format(series)
        place.mkdir(exist_ok=True)
        right = place / f"fast.cpython-{series}-aarch64-linux-gnu.so"
        shutil.copy(built / "fast.so", right)
        shutil.copy(sys.executable, place / f"fast.cpython-{series}-x86_64-linux-gnu.so")
    assert verdicts(audit(tree, strict=True)) == ["note module-name"]
    right.unlink()
    assert "error module-name" in verdicts(audit(tree))


@pytest.mark.parametrize(
    ("kind", "requires", "numpy", "expected"),
    [
        ("numpy1", "", "2.0.0rc1", "error"),
        ("numpy1", "", "1.23.0", None),
        ("numpy1", "", "1.22.4", "error"),
        ("optional", "", "2.3.0", "warning"),
        ("optional", "numpy", "2.3.0", "error"),
        ("numpy2", "", "2.3.0", None),
        ("numpy2", "", "1.25.0", None),
        ("numpy2", "", "1.24.4", "error"),
        ("pybind11.2.11", "numpy", "2.3.0", "warning"),
        ("pybind11.2.11", "numpy", "1.26.4", None),
        ("pybind11.2.12", "numpy", "2.3.0", None),
        ("cython1", "", "2.3.0", "error"),
        ("cython2", "", "2.3.0", None),
        ("numpy1", "numpy>=1.21", None, "warning"),
        ("numpy1", "numpy<2", None, None),
        ("numpy1", "", None, "note"),
    ],
)
def test_the_numpy_abi(built, tmp_path, kind, requires, numpy, expected):
    header = requires and f"Requires-Dist: {requires}"
    wheels = [wheel(tmp_path, "fast", {"fast.so": built / kind / "fast.so"}, header)]
    wheels += [wheel(tmp_path, "numpy", version=numpy)] if numpy else []
    found = [each for each in verdicts(audit(*wheels)) if each.endswith("numpy-abi")]
    assert found == [f"{expected} numpy-abi"] * bool(expected)


@pytest.mark.parametrize("series", ["3.13", "3.12"])
@pytest.mark.parametrize("is_packed", [False, True])
def test_a_copied_virtual_environment(built, tmp_path, series, is_packed):
    venv, abi = tmp_path / "venv", series.replace(".", "")
    files = {f"fast.cpython-{abi}-aarch64-linux-gnu.so": built / "fast.so"}
    files["fast/_vendor/six-1.0.dist-info/WHEEL"] = "Tag: py2-none-any"
    tag = f"cp{abi}-cp{abi}-linux_aarch64"
    install(venv, wheel(tmp_path, "fast", files, tag=tag), series=series)
    write_files(venv, {"pyvenv.cfg": f"home = /usr/bin\nversion = {series}.1\n", "bin/pip": ""})
    (venv / "bin/python").symlink_to(sys.executable)
    (venv / "bin/python3").symlink_to("/nowhere/python3")
    shutil.copy(sys.executable, venv / f"bin/python{series}")
    (venv / "lib64").symlink_to("lib")
    path = tmp_path / shutil.make_archive(venv, "tar", venv) if is_packed else venv
    assert verdicts(audit(path, strict=True)) == ["error python-version"] * (series != "3.13")
    assert verdicts(audit(path, strict=True, python=choose(find_target(TARGET), series))) == []


def test_a_stage_keeps_its_programs_and_its_python_apart(built, tmp_path):
    stage = tmp_path / "stage"
    files = {"a/_core.so": built / "tls/_core.so", "a/libtalk.so": built / "libtalk.so"}
    site = install(stage, wheel(tmp_path, "a", files))
    write_files(stage, {"bin/python": "#!/bin/sh\n"})
    shutil.copy(built / "app", stage / "bin")
    shutil.copy(built / "tls/_core.so", site)
    with open_subject([stage], find_target(TARGET)) as subject:
        names = [[module.path.name for module in each.modules] for each in subject.processes]
        assert subject.distribution_of(f"{site.relative_to(stage)}/_core.so") is None
    assert names == [["app"], ["_core.so", "libtalk.so", "_core.so"]]
    assert verdicts(audit(stage)) == ["warning static-tls"]


def test_samples_in_a_package_are_not_judged_and_its_other_data_is(tmp_path, together):
    samples = {"a/datasets/m.onnx": "", "a/tests/data/cut.npz": "PK", "a/t64.exe": "MZ"}
    assert verdicts(together(wheel(tmp_path, "a", samples, tag=PURE))) == []
    own = wheel(tmp_path, "datasets", {"datasets/m.onnx": ""}, tag=PURE)
    assert verdicts(together(own)) == ["error damaged-file"]


@pytest.mark.long
def test_published_wheels(tmp_path):
    def download(requirement):
        platforms = [f"--platform=manylinux{each}_aarch64" for each in ("_2_28", "2014")]
        options = ["--no-deps", "--only-binary=:all:", "--python-version=3.11", *platforms]
        command = [sys.executable, "-m", "pip", "download", *options, requirement]
        subprocess.run([*command, "-d", tmp_path / requirement], check=True)
        return next((tmp_path / requirement).iterdir())

    old, new = download("onnxruntime==1.16.3"), download("onnxruntime==1.21.1")
    first, second = download("numpy==1.26.4"), download("numpy==2.0.2")
    assert "error numpy-abi" in verdicts(audit(old, second, target="rpi4"))
    for pair in ((old, first), (new, first), (new, second)):
        assert not audit(*pair, target="rpi4").failed(strict=True)
