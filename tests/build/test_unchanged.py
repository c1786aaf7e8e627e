"""A build skips what is done, and nothing that is needed.

Edits here are the hardest kind to see: they keep a file's size and modification time."""

import json
import os
import shutil
import sys
import textwrap
import time
import uuid
from dataclasses import dataclass, field
from pathlib import Path

import pytest

from orchestrator.build import inputs, unchanged
from orchestrator.build.steps.mirror import mirror
from orchestrator.host import changes
from tests.support import models
from tests.support.context import context
from tests.support.locks import plans
from tests.support.projects import CHECKOUT, crossarm, shell, stage_of, write_files
from tests.support.vendor import vendor_built

CMAKE = "cmake_minimum_required(VERSION 3.21)\nproject(app C)\n"
SAYS = 'const char *{0}(void) {{ return "{0}-A"; }}\n'
PLAIN = {
    "app/crossarm.yaml": """
        name: app
        targets: rpi4
        abi: {defines: {MANIFEST: '"manifest-A"', SETTING: '"${SETTING}"'}}
        data: ['etc/*/deep/table.txt']
        models: [net.onnx]
    """,
    "app/CMakeLists.txt": CMAKE
    + """
        file(GLOB parts CONFIGURE_DEPENDS parts/*.c)
        add_executable(app main.c ${parts})
        target_include_directories(app PRIVATE ../outside)
        target_compile_definitions(app PRIVATE FLAG="flag-A")
        install(TARGETS app)
        install(DIRECTORY ../notes DESTINATION share)
    """,
    "app/main.c": """
        #include <stdio.h>
        #include "header.h"
        int main(void) { return puts("source-A " HEADER FLAG MANIFEST SETTING); }
    """,
    "app/parts/one.c": SAYS.format("one"),
    "app/etc/one/deep/table.txt": "data-A",
    "app/etc/two/deep/other.txt": "",
    "outside/header.h": '#define HEADER "header-A"\n',
    "notes/read.txt": "installed-A",
}
RECIPE = """
    from conan import ConanFile
    from conan.tools.files import copy

    class Answer(ConanFile):
        name = "answer"
        package_type = "header-library"
        python_requires = "crossarm-base/1.0"
        python_requires_extend = "crossarm-base.Recipe"

        def package(self):
            copy(self, "*.h", self.source_folder, f"{self.package_folder}/include")
            with open(f"{self.package_folder}/include/answer.h", "a") as header:
                header.write('#define RECIPE "recipe-A"\\n')
"""
ABOUT = {"description": "Words", "versions": ["1.0"], "cpu": "baseline"}
WITH_PACKAGES = {
    "app/crossarm.yaml": """
        name: app
        targets: rpi4
        requires: {answer: {version: "1.0", source: ../answer, patches: [answer.patch]}}
        prebuilt: {vendor: {path: ../vendor}}
    """,
    "app/recipes/answer/conanfile.py": RECIPE,
    "app/recipes/answer/conandata.yml": json.dumps(
        {"sources": {"1.0": {"url": "unused", "sha256": "0" * 64}}, "crossarm": ABOUT}
    ),
    "app/answer.patch": '--- a/p.h\n+++ b/p.h\n@@ -1 +1 @@\n-//\n+#define PATCH "patch-A"\n',
    "app/CMakeLists.txt": CMAKE
    + """
        find_package(vendor REQUIRED)
        add_executable(app main.c)
        target_link_libraries(app vendor::vendor)
    """,
    "app/main.c": """
        #include <stdio.h>
        #include <answer.h>
        #include <p.h>
        #include <vendor.h>
        int main(void) { return printf(CHECKOUT RECIPE PATCH "%s", prebuilt()); }
    """,
    "answer/p.h": "//\n",
}
VENDOR = {"include/vendor.h": "const char *prebuilt(void);\n", "v.c": SAYS.format("prebuilt")}


def replace_unseen(path, old, new):
    before, content = path.stat(), path.read_bytes()
    assert len(old) == len(new)
    assert old.encode() in content
    path.write_bytes(content.replace(old.encode(), new.encode()))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


@dataclass
class Project:
    root: Path
    env: dict = field(default_factory=dict)

    @property
    def folder(self):
        return self.root / "app"

    @property
    def stage(self):
        return stage_of(self.folder, "rpi4")

    def build(self, *options, status=0):
        return crossarm("build", *options, cwd=self.folder, env=self.env, status=status)

    def settle(self, *options):
        """Until a build skips everything. A first one may not, if it warns or files are new."""
        assert any(not did_work(self.build(*options)) for _ in range(3))

    def holds(self, text):
        files = (path for path in self.stage.rglob("*") if path.is_file())
        return any(text.encode() in path.read_bytes() for path in files)


def did_work(done):
    return "Compiling" in done.stderr


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """A crossarm that the tests may change."""
    folder = tmp_path_factory.mktemp("crossarm")
    for name in ("orchestrator", "recipes", "templates", "toolchains"):
        shutil.copytree(CHECKOUT / name, folder / name)
    return folder


def project_in(root, files, installed, **env):
    fixed = {"PYTHONPATH": str(installed), "PYTEST_CURRENT_TEST": ""}
    return Project(write_files(root, files), fixed | env)


@pytest.fixture(scope="module")
def plain(tmp_path_factory, installed):
    project = project_in(tmp_path_factory.mktemp("a b"), PLAIN, installed, SETTING="setting-A")
    (project.folder / "net.onnx").write_bytes(
        models.onnx(nodes=[models.node("Relu", "", ["model-A"])])
    )
    return project


@pytest.fixture(scope="module")
def packaged(tmp_path_factory, installed, arm_tools):
    source = {"answer/answer.h": f'// {uuid.uuid4()}\n#define CHECKOUT "checkout-A"\n'}
    project = project_in(tmp_path_factory.mktemp("packaged"), WITH_PACKAGES | source, installed)
    shell("git", "init", "--quiet", project.root / "answer")
    vendor_built(arm_tools, project.root / "vendor", VENDOR, "libvendor.so")
    return project


def test_a_build_with_nothing_to_do_says_the_same_and_loads_no_planner(plain):
    first = plain.build()
    plain.settle()
    before = changes.under(plain.stage.parent)
    again = plain.build()
    assert again.stdout == first.stdout
    assert changes.under(plain.stage.parent) == before
    env = os.environ | plain.env
    argv = (sys.executable, "-X", "importtime", "-m", "orchestrator", "build")
    imports = shell(*argv, cwd=plain.folder, env=env).stderr
    assert "orchestrator.build.unchanged" in imports
    assert not any(f" {name}\n" in imports for name in ("typer", "yaml", "jinja2", "numpy"))


def test_a_build_with_nothing_to_do_and_nowhere_to_say_so_fails_plainly(plain):
    plain.settle()
    argv = ("/bin/sh", "-c", 'exec "$0" -m orchestrator build >/dev/full', sys.executable)
    done = shell(*argv, cwd=plain.folder, env=os.environ | plain.env, status=None)
    assert done.returncode != 0
    assert "error: No space left" in done.stderr
    assert "Traceback" not in done.stderr


def test_a_shell_left_in_a_replaced_stage_is_told_so(tmp_path):
    script = 'mkdir stage && cd stage && rmdir ../stage && exec "$0" -m orchestrator build'
    done = shell("sh", "-c", script, sys.executable, cwd=tmp_path, status=2)
    assert "has been removed" in done.stderr


@pytest.mark.parametrize(
    ("word", "file"),
    [
        ("source", "app/main.c"),
        ("header", "outside/header.h"),
        ("flag", "app/CMakeLists.txt"),
        ("manifest", "app/crossarm.yaml"),
        ("data", "app/etc/one/deep/table.txt"),
        ("model", "app/net.onnx"),
        ("installed", "notes/read.txt"),
    ],
)
def test_an_edited_input_reaches_the_stage(plain, word, file):
    plain.settle()
    replace_unseen(plain.root / file, f"{word}-A", f"{word}-B")
    plain.build()
    assert plain.holds(f"{word}-B")
    assert not plain.holds(f"{word}-A")


@pytest.mark.long
@pytest.mark.parametrize("file", ["app/parts/two.c", "app/etc/two/deep/table.txt", "notes/new.txt"])
def test_a_file_that_a_pattern_now_matches_reaches_the_stage(plain, file):
    plain.settle()
    name = f"new{uuid.uuid4().hex}"
    (plain.root / file).write_text(SAYS.format(name))
    plain.build()
    assert plain.holds(name)


def test_an_edit_to_the_users_own_file_in_the_build_folder_reaches_the_stage(tmp_path, installed):
    files = {
        "app/crossarm.yaml": "name: app\ntargets: rpi4\ndata: [build/made/table.txt]\n",
        "app/CMakeLists.txt": f"{CMAKE}add_executable(app main.c)\n",
        "app/main.c": "int main(void) { return 0; }\n",
        "app/build/made/table.txt": "table-A",
    }
    project = project_in(tmp_path, files, installed)
    project.settle()
    replace_unseen(project.folder / "build/made/table.txt", "table-A", "table-B")
    project.build()
    assert project.holds("table-B")


def test_the_editors_commands_follow_the_last_build_even_if_it_had_nothing_to_do(plain):
    plain.settle()
    commands = plain.folder / "build/compile_commands.json"
    own = commands.read_text()
    plain.build("--target", "rpi5")
    assert commands.read_text() != own
    plain.build()
    assert commands.read_text() == own
    plain.settle()
    commands.unlink()
    plain.build()
    assert commands.read_text() == own


def test_a_link_to_the_source_that_is_moved_is_followed(tmp_path, installed):
    files = {"app/crossarm.yaml": "name: app\ntargets: rpi4\nbuild: {source: chosen/src}\n"}
    for name in ("old", "new"):
        files[f"{name}/src/CMakeLists.txt"] = f"{CMAKE}add_executable(app main.c)\n"
        files[f"{name}/src/main.c"] = SAYS.format(name) + "int main(void) { return 0; }\n"
    project = project_in(tmp_path, files, installed)
    (project.folder / "chosen").symlink_to("../latest")
    (latest := tmp_path / "latest").symlink_to("old")
    project.settle()
    latest.unlink()
    latest.symlink_to("new")
    project.build()
    assert project.holds("new-A")


def test_a_changed_setting_reaches_the_stage_and_no_value_is_recorded(plain):
    plain.settle()
    plain.env |= {"SETTING": "setting-B", "TOKEN": "hunter2"}
    plain.build()
    assert plain.holds("setting-B")
    records = list(plain.folder.glob("build/.unchanged/*.json"))  # one for each command line
    assert records
    assert not any("hunter2" in record.read_text() for record in records)


@pytest.mark.parametrize(
    ("output", "word"),
    [
        ("stage/bin/app", None),
        ("stage/bin/app", "one-A"),
        ("stage/net.onnx", "Relu"),
        ("cmake/app", "one-A"),
        ("cmake/CMakeFiles/app.dir/parts/one.c.o", "one-A"),
    ],
)
def test_a_deleted_or_altered_output_is_made_again(plain, output, word):
    plain.settle()
    path = plain.stage.parent / output
    content = path.read_bytes()
    if word:
        replace_unseen(path, word, word.upper())
    else:
        path.unlink()
    plain.build()
    assert path.read_bytes() == content


@pytest.mark.long
def test_the_audit_and_unchanged_data_are_kept_as_far_as_they_hold(plain):
    plain.settle()
    program, model = plain.stage / "bin/app", plain.stage / "net.onnx"
    before = changes.under(plain.stage)
    assert did_work(plain.build("--verbose"))
    assert changes.under(plain.stage) == before
    inodes = program.stat().st_ino, model.stat().st_ino
    (plain.folder / "parts/one.c").write_text(SAYS.format("one") + "int more;\n")
    plain.build()
    assert program.stat().st_ino != inodes[0]
    assert model.stat().st_ino == inodes[1]


def test_a_changed_crossarm_audits_again(plain, installed):
    plain.settle()
    rule = installed / "orchestrator/audit/rules/objection.py"
    rule.write_text(
        "from orchestrator.audit.findings import Severity\n"
        "from orchestrator.audit.rule import Rule\n"
        "RULE = Rule('objection', Severity.WARNING, '', '',"
        " lambda _: [RULE.finding([], 'a new rule objects', fix='')])\n"
    )
    try:
        assert "a new rule objects" in plain.build().stderr
        plain.settle()
        assert "a new rule objects" in plain.build().stderr
    finally:
        rule.unlink()


def test_a_changed_toolchain_compiles_again(plain, installed):
    plain.settle()
    template = installed / "templates/toolchain/stamp.h.j2"
    text = template.read_text()
    marker = '#ifndef __ASSEMBLER__\n__asm__(".ident \\"toolchain-B\\"");\n#endif\n'
    template.write_text(text + marker)
    try:
        plain.build()
    finally:
        template.write_text(text)
    assert b"toolchain-B" in (plain.stage.parent / "cmake/app").read_bytes()


def test_a_lock_that_appears_or_changes_is_heeded(plain):
    plain.settle()
    lock = plain.folder / "crossarm.lock"
    try:
        lock.write_text("[")
        assert "crossarm.lock" in plain.build(status=2).stderr
        lock.unlink()
        crossarm("lock", cwd=plain.folder, env=plain.env)
        plain.settle("--locked")
        replace_unseen(lock, "rpi4", "rpi5")
        assert "crossarm.lock" in plain.build("--locked", status=1).stderr
    finally:
        lock.unlink(missing_ok=True)


@pytest.mark.long
@pytest.mark.parametrize(
    "rule",
    [
        "add_custom_target(always ALL ${CMAKE_COMMAND} -E copy ${CMAKE_SOURCE_DIR}/word word)\n"
        "install(FILES ${CMAKE_BINARY_DIR}/word DESTINATION share)\n",
        'install(CODE "file(INSTALL ${CMAKE_SOURCE_DIR}/word DESTINATION /share)")\n',
    ],
    ids=["target", "script"],
)
def test_a_step_with_undeclared_inputs_runs_every_time(tmp_path, installed, rule):
    files = {
        "app/crossarm.yaml": "name: app\ntargets: rpi4\n",
        "app/CMakeLists.txt": f"{CMAKE}add_executable(app main.c)\n{rule}",
        "app/main.c": "int main(void) { return 0; }\n",
        "app/word": "word-A",
    }
    project = project_in(tmp_path, files, installed)
    project.build()
    (project.folder / "word").write_text("word-BB")
    project.build()
    assert project.holds("word-BB")


@pytest.mark.parametrize(
    ("word", "file"),
    [
        ("recipe", "app/recipes/answer/conanfile.py"),
        ("patch", "app/answer.patch"),
        ("checkout", "answer/answer.h"),
        ("prebuilt", "vendor/lib/libvendor.so"),
    ],
)
def test_an_edited_dependency_reaches_the_stage(packaged, word, file):
    packaged.settle()
    replace_unseen(packaged.root / file, f"{word}-A", f"{word}-B")
    packaged.build()
    assert packaged.holds(f"{word}-B")


WATCHER = """
    import atexit, json, os, sys
    from orchestrator.cli.main import main

    def on_event(event, arguments):
        is_read = event == "open" and arguments[2] & os.O_ACCMODE == os.O_RDONLY
        if not (is_read or event in ("os.listdir", "os.scandir")) or isinstance(arguments[0], int):
            return
        if "rmtree" not in sys._getframe(1).f_code.co_name:  # whose paths start from a descriptor
            read.add(os.path.abspath(os.fsdecode(arguments[0] or ".")))

    read = set()
    atexit.register(lambda: print(json.dumps(list(read))))
    sys.addaudithook(on_event)
    main()
"""


def undeclared(project, *options):
    """The user's files and folders that a whole build reads, and the next would not look at."""
    shutil.rmtree(project.folder / "build", ignore_errors=True)
    argv = (sys.executable, "-P", "-c", textwrap.dedent(WATCHER), "build", *options)
    said = shell(*argv, cwd=project.folder, env=os.environ | project.env).stdout
    read = {path for path in json.loads(said.splitlines()[-1]) if str(project.root) in path}
    assert str(project.folder / "crossarm.yaml") in read
    (memo,) = project.folder.glob("build/.unchanged/*.json")
    declared = {os.path.normpath(path) for path in json.loads(memo.read_text())["files"]}
    return {path for path in read - declared if not path.startswith(f"{project.folder}/build")}


@pytest.mark.parametrize("name", ["plain", "packaged"])
def test_a_build_declares_all_that_it_reads(request, name):
    assert undeclared(request.getfixturevalue(name)) == set()


def test_a_build_declares_the_files_that_describe_its_target(tmp_path, installed):
    files = {
        "app/crossarm.yaml": "name: app\ntargets: rpi5\ndata: [../tables, '*.txt', 'a/**/*.bin']\n",
        "app/CMakeLists.txt": f"{CMAKE}add_executable(app main.c)\n",
        "app/main.c": "int main(void) { return 0; }\n",
        "app/words.txt": "",
        "app/a/b/c/weights.bin": "",
        "app/a/other/notes": "",
        "app/targets/systems/ours.yaml": "extends: debian12\n",
        "boards/camera.yaml": "extends: ../family/base.yaml\n",
        "family/base.yaml": "extends: rpi4\n",
        "elsewhere/table": "",
        "tables/table": "",
    }
    project = project_in(tmp_path, files, installed)
    (tmp_path / "tables/linked").symlink_to("../elsewhere")
    assert undeclared(project, "--target", "../boards/camera.yaml") == set()


def test_a_fresh_checkout_starts_no_conan_unless_a_generator_changed(packaged, installed):
    packaged.settle()
    generated = packaged.stage.parent / "packages"
    fresh = Project(packaged.root / "fresh", packaged.env)
    for name in ("app", "answer", "vendor"):
        ignored = shutil.ignore_patterns("build")
        shutil.copytree(packaged.root / name, fresh.root / name, ignore=ignored)
    assert "Building" not in fresh.build().stderr
    assert fresh.holds("recipe-")
    assert not any(str(generated) in path.read_text() for path in generated.iterdir())
    with (installed / "templates/conan/generator.py.j2").open("a") as template:
        template.write(f"# {uuid.uuid4()}\n")
    assert "Building" in fresh.build().stderr


def test_a_finding_between_an_edited_file_and_an_unchanged_one_is_not_lost(tmp_path, installed):
    files = {
        "app/crossarm.yaml": "name: app\ntargets: rpi4\n",
        "app/CMakeLists.txt": CMAKE
        + """
            add_library(dot SHARED dot.c)
            target_compile_options(dot PRIVATE -march=armv8.2-a+dotprod)
            add_executable(app main.c)
            target_link_libraries(app dot)
        """,
        "app/dot.c": """
            #include <sys/auxv.h>
            void fast(void) { __asm__ volatile("sdot v0.4s, v1.16b, v2.16b"); }
            void safe(void) { if (getauxval(AT_HWCAP) & 1 << 20) fast(); }
        """,
        "app/main.c": "void fast(void), safe(void);\nint main(void) { safe(); }\n",
    }
    project = project_in(tmp_path, files, installed)
    project.build()
    assert json.loads((project.stage.parent / "staged.json").read_text())["value"]["clean_results"]
    replace_unseen(project.folder / "main.c", "safe();", "fast();")
    for _ in range(2):
        assert "error[instruction-set]: lib/libdot.so" in project.build(status=1).stderr
    assert not project.stage.exists()


@pytest.mark.long
@pytest.mark.parametrize(
    "build_file",
    [
        {"app/meson.build": "project('app', 'c')\nexecutable('app', 'main.c')\n"},
        {"app/SConstruct": "Program('app', 'main.c')\n"},
        {"app/Makefile": "app: main.c\n\t$(CC) -o app main.c\n"},
    ],
    ids=["meson", "scons", "make"],
)
def test_other_build_systems_miss_no_edit_and_no_altered_output(tmp_path, installed, build_file):
    main = '#include <stdio.h>\nint main(void) { return puts("source-A"); }\n'
    files = {"app/crossarm.yaml": "name: app\ntargets: rpi4\n", "app/main.c": main}
    project = project_in(tmp_path, files | build_file, installed)
    project.build()
    replace_unseen(project.folder / "main.c", "source-A", "source-B")
    project.build()
    assert project.holds("source-B")
    (program,) = project.stage.parent.glob("*/app")
    replace_unseen(program, "source-B", "source-C")
    project.build()
    assert project.holds("source-B")


@pytest.mark.parametrize("by_times", [False, True])
def test_a_copy_of_the_sources_follows_an_edit_that_keeps_size_and_time(tmp_path, by_times):
    source, copy = write_files(tmp_path / "source", {"main.c": "source-A"}), tmp_path / "copy"
    copy.mkdir()
    mirror(source, copy, context().cache, by_times=by_times)
    (copy / "main.o").touch()
    (source / "main.c").chmod(0o600)
    mirror(source, copy, context().cache, by_times=by_times)
    assert (copy / "main.o").exists()
    replace_unseen(source / "main.c", "source-A", "source-B")
    mirror(source, copy, context().cache, by_times=by_times)
    assert (copy / "main.c").read_text() == "source-B"
    assert not (copy / "main.o").exists()


def test_a_copy_of_the_sources_leaves_out_what_crossarm_writes_among_them(tmp_path):
    theirs = {"build/rules.mk", "dist/app.spec"}
    ours = {"build/.rpi4-debian12.lock", "build/compile_commands.json", "dist/app.tar.gz"}
    source, copy = (
        write_files(tmp_path / "source", dict.fromkeys(theirs | ours, "")),
        tmp_path / "copy",
    )
    copy.mkdir()
    mirror(source, copy, context().cache)
    assert {str(path.relative_to(copy)) for path in copy.glob("*/*")} == theirs


def test_an_edit_during_a_build_is_seen_even_with_the_project_inside_the_home(
    tmp_path, monkeypatch
):
    monkeypatch.setenv("CROSSARM_HOME", str(tmp_path))
    files = {"crossarm.yaml": "name: before\ntargets: rpi4\n", "CMakeLists.txt": ""}
    folder = write_files(tmp_path / "app", files)
    planned = plans(folder)
    for is_edited in (False, True):
        time.sleep(0.03)
        last = unchanged.last_build(["build"], folder)
        if is_edited:
            replace_unseen(folder / "crossarm.yaml", "before", "latter")
        before = inputs.before_building(planned, (), last.started, context())
        last.keep(unchanged.Printed(["passed"], []), unchanged.Inputs(before))
        assert (last.recall() is None) == is_edited


def test_a_file_written_in_the_tick_of_its_reading_never_counts_as_unchanged(tmp_path):
    (file := tmp_path / "main.c").write_text("source-A")
    seen = changes.snapshot([file], since=file.stat().st_ctime_ns)
    assert list(changes.changed(seen)) == [str(file)]
