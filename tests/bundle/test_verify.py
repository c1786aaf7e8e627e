"""build --verify-reproducible"""

import random

import pytest

from orchestrator.binary.elf import archive, difference
from orchestrator.bundle import reproducible
from tests.support.context import context
from tests.support.projects import CHECKOUT, copy_project, crossarm, shell, write_files
from tests.support.tools import require_tool

MAIN = "const char *volatile word = WORD;\nint main(void) { return !word[0]; }\n"


def cmake_project(folder, word):
    """In a repository, with a source from outside its own folder."""
    lists = f"""
        cmake_minimum_required(VERSION 3.21)
        project(app C)
        add_executable(app main.c ../common/extra.c)
        target_compile_definitions(app PRIVATE WORD="{word}")
    """
    write_files(folder, {"common/extra.c": "int extra;\n", ".git/HEAD": ""})
    files = {"crossarm.yaml": "name: app\ntargets: [rpi4]\n", "main.c": MAIN}
    return write_files(folder / "app", files | {"CMakeLists.txt": lists})


def test_a_sound_project_passes_and_nothing_is_left(tmp_path):
    project = cmake_project(tmp_path, "fixed")
    done = crossarm("-C", project, "build", "--verify-reproducible")
    assert "rpi4/debian12: reproducible: 1 file the same" in done.stdout
    assert " time," not in done.stdout  # the clock is not varied
    assert not list(project.glob("build/*/unreproducible"))


def test_it_is_the_real_stage_that_is_compared(tmp_path):
    project = cmake_project(tmp_path, "${word}")
    lists = project / "CMakeLists.txt"
    lists.write_text(lists.read_text().replace("add_exec", "file(READ word word)\nadd_exec"))
    crossarm("-C", write_files(project, {"word": "stale"}), "build")
    write_files(project, {"word": "fresh"})
    said = crossarm("-C", project, "build", "--verify-reproducible", status=1).stderr
    assert "rpi4/debian12 is not reproducible: bin/app differs in section .rodata" in said
    assert 'first build:  "stale"' in said
    assert 'second build: "fresh"' in said
    kept = project / "build/rpi4-debian12/unreproducible"
    assert (kept / "first/stage/bin/app").is_file()
    assert (kept / "second/stage/bin/app").is_file()


@pytest.mark.long
@pytest.mark.parametrize(
    "command", ["date +%s%N", "umask", "printenv USER", "stat -c %Y ${CMAKE_SOURCE_DIR}/main.c"]
)
def test_each_variation_is_felt(tmp_path, command):
    project = cmake_project(tmp_path, "${word}")
    lists = project / "CMakeLists.txt"
    ask = f'execute_process(COMMAND sh -c "{command}" OUTPUT_VARIABLE word)\n'
    ask += 'string(STRIP "${word}" word)\n'
    lists.write_text(lists.read_text().replace("add_executable", ask + "add_executable"))
    said = crossarm("-C", project, "build", "--verify-reproducible", status=1).stderr
    assert "bin/app differs in section .rodata" in said


@pytest.mark.long
@pytest.mark.parametrize("system", ["cmake", "scons", "meson", "make", "autotools", "bazel"])
def test_every_build_system(tmp_path, system):
    if system == "autotools":
        require_tool("automake")
    project = copy_project(CHECKOUT / "tests/build/threaded", tmp_path / "p")
    manifest = f"name: threaded\ntargets: rpi4\nbuild: {{system: {system}}}\n"
    write_files(project, {"crossarm.yaml": manifest})
    assert "reproducible: " in crossarm("-C", project, "build", "--verify-reproducible").stdout


@pytest.mark.long
@pytest.mark.parametrize(
    "settings",
    [
        "toolchain: system\nrequires: [high]",
        "sysroot: {packages: [zlib1g-dev]}",
        "abi: {allocator: mimalloc}\nrequires: [high, pthreadpool]",
        "abi: {sanitizer: undefined}\nbuild: {variables: {CMAKE_C_FLAGS: -flto}}",
    ],
)
def test_other_toolchains_recipes_and_flags(tmp_path, settings):
    require_tool("aarch64-linux-gnu-g++")
    project = copy_project(CHECKOUT / "tests/bundle/project", tmp_path / "p")
    needs = "" if "requires" in settings else "requires: [high]\n"
    write_files(project, {"crossarm.yaml": f"name: app\ntargets: [rpi4]\n{needs}{settings}\n"})
    assert "reproducible: " in crossarm("-C", project, "build", "--verify-reproducible").stdout
    assert crossarm("-C", project, "bundle").stdout


def test_a_copy_has_the_sources_and_the_neighbours_but_nothing_built(tmp_path):
    files = ("p/a.c", "p/build/own.mk", "p/build/x/.crossarm-build", "p/dist/old", "vendor/v.h")
    write_files(tmp_path / "in", dict.fromkeys(files, "text"))
    project = tmp_path / "in/p"
    copy = reproducible.fresh_project(project, project, (), tmp_path / "out", context().cache)
    assert copy.name != project.name
    assert {str(p.relative_to(copy)) for p in copy.rglob("*")} == {"a.c", "build", "build/own.mk"}
    assert (copy / "../vendor/v.h").read_text() == "text"
    assert (copy / "a.c").stat().st_mtime < (project / "a.c").stat().st_mtime


def test_the_first_differing_byte_is_found(tmp_path):
    dice = random.Random(7)
    for _ in range(100):
        data = dice.randbytes(dice.randrange(1, 300))
        at = dice.randrange(len(data))
        changed = dice.choice([data[:at], data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :]])
        (tmp_path / "a").write_bytes(data)
        (tmp_path / "b").write_bytes(changed)
        assert difference.between(tmp_path / "a", tmp_path / "b").offset == at
        assert difference.between(tmp_path / "a", tmp_path / "a") is None


def test_an_archives_member_is_named_and_its_times_are_not(tmp_path, arm_tools):
    for side, word in (("first", "one"), ("second", "two")):
        folder = write_files(tmp_path / side, {"a.c": f'const char *a = "made by {word}";'})
        (folder / "stage").mkdir()
        shell(arm_tools.cc, "-c", "a.c", "-o", "a-member-with-a-long-name.o", cwd=folder)
        for name, mode in (("stage/lib.a", "rcU"), ("fixed.a", "rcD")):
            shell(arm_tools.ar, mode, name, "a-member-with-a-long-name.o", cwd=folder)
    said = reproducible.first_difference(tmp_path / "first", tmp_path / "second")
    assert "lib.a(a-member-with-a-long-name.o) differs in section .rodata" in said
    assert '"made by two"' in said
    plain = [archive.without_owners_and_times(folder / n) for n in ("stage/lib.a", "fixed.a")]
    assert plain[0] == plain[1] != (folder / "stage/lib.a").read_bytes()


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda path: path.unlink(), "second build: absent"),
        (lambda path: path.chmod(0o755), "second build: an executable file"),
        (lambda path: (path.unlink(), path.symlink_to("b")), "second build: a link to b"),
    ],
)
def test_files_also_differ_by_kind(tmp_path, change, words):
    write_files(tmp_path, {"first/stage/a": "text", "second/stage/a": "text"})
    assert reproducible.first_difference(tmp_path / "first", tmp_path / "second") is None
    change(tmp_path / "second/stage/a")
    assert words in reproducible.first_difference(tmp_path / "first", tmp_path / "second")
