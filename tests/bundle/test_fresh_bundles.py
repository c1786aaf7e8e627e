"""A bundle holds nothing that an earlier build left, whoever's build that was."""

import pytest

from orchestrator.build.steps import beside
from tests.support.bundles import bundled, contents
from tests.support.projects import committed, crossarm, shell, write_files
from tests.support.tools import require_tool

MANIFEST = "name: app\ntargets: rpi4\n"
MAIN = '#include "word.h"\nconst char *word = WORD;\nint main(void) {}\n'


def holds(project, *words):
    program = contents(bundled(project))["stage/bin/app"]
    return all(word.encode() in program for word in words)


def test_objects_beside_the_build_tree_go_and_the_users_files_stay(tmp_path):
    rules = "app: ../.obj/main.o\n\t$(CC) -o $@ $^\n"
    rules += "../.obj/main.o: main.c\n\tmkdir -p ../.obj\n\t$(CC) -c -o $@ $<\n"
    manifest = MANIFEST + "build: {source: src}\n"
    write_files(tmp_path, {"crossarm.yaml": manifest, "src/Makefile": rules, "src/main.c": MAIN})
    assert holds(write_files(tmp_path, {"src/word.h": '#define WORD "first-word"\n'}), "first-word")
    mine = {"notes.txt": "mine", "results/run.csv": "mine too"}
    cell = write_files(tmp_path / "build/rpi4-debian12", mine)
    assert holds(write_files(tmp_path, {"src/word.h": '#define WORD "next-word"\n'}), "next-word")
    assert {name: (cell / name).read_text() for name in mine} == mine


def test_what_appears_after_a_killed_step_is_set_aside_once(tmp_path):
    write_files(tmp_path, {"notes.txt": "mine"})
    with beside.noting(tmp_path):
        write_files(tmp_path, {"obj/a.o": ""})
    (killed := beside.noting(tmp_path)).__enter__()
    aside = beside.recover(write_files(tmp_path, {"whose.txt": "unknown"}))
    assert beside.recover(write_files(tmp_path, {"later.txt": "mine"})) is None
    beside.clear(tmp_path)
    assert {path.name for path in tmp_path.glob("[!.]*")} == {"notes.txt", "later.txt"}
    assert (aside / "whose.txt").read_text() == "unknown"
    del killed


def test_sconss_own_cache(tmp_path):
    script = f"CacheDir('{tmp_path}/cache')\nEnvironment().Program('app', 'main.c')\n"
    main = 'asm(".data\\n.incbin \\"weights\\"\\n.text");\nint main(void) {}\n'
    files = {"crossarm.yaml": MANIFEST, "SConstruct": script, "main.c": main}
    for word in ("first-word", "second-word"):
        assert holds(write_files(tmp_path / "app", files | {"weights": word}), word)


@pytest.mark.long
def test_what_the_users_own_autotools_left(tmp_path):
    require_tool("automake")
    files = {
        "crossarm.yaml": MANIFEST,
        "main.c": MAIN + "const char *version = VERSION;\n",
        "configure.ac": """
            AC_INIT([app], m4_esyscmd([cat version]))
            AM_INIT_AUTOMAKE([foreign])
            AC_PROG_CC
            AC_CONFIG_FILES([Makefile])
            AC_OUTPUT
        """,
        "Makefile.am": "bin_PROGRAMS = app\napp_SOURCES = main.c\nBUILT_SOURCES = word.h\n"
        "word.h:\n\techo '#define WORD \"new-word\"' >$@\n",
        "version": "old-version",
    }
    committed(write_files(tmp_path, files))
    shell("autoreconf", "--install", cwd=tmp_path)
    left = {"word.h": '#define WORD "old"\n', "version": "new-version", ".gitignore": "*\n"}
    assert holds(write_files(tmp_path, left), "new-word", "new-version")


def test_a_submodule_may_be_checked_out_while_configuring_and_in_a_worktree(tmp_path):
    git = ("git", "-c", "protocol.file.allow=always")
    lists = f"""
        cmake_minimum_required(VERSION 3.20)
        project(app C)
        execute_process(COMMAND {" ".join(git)} submodule update --init COMMAND_ERROR_IS_FATAL ANY
                        WORKING_DIRECTORY ${{CMAKE_SOURCE_DIR}})
        configure_file(inner/word.in ${{CMAKE_SOURCE_DIR}}/word.h)
        add_executable(app main.c)
        install(TARGETS app DESTINATION ${{CMAKE_SOURCE_DIR}}/bin)
    """
    committed(write_files(tmp_path / "inner", {"word.in": '#define WORD "inner-word"\n'}))
    files = {"crossarm.yaml": MANIFEST, "CMakeLists.txt": lists, "main.c": MAIN}
    shell(*git, "init", outer := write_files(tmp_path / "outer", files))
    shell(*git, "submodule", "add", tmp_path / "inner", cwd=outer)
    committed(outer)
    shell(*git, "worktree", "add", tmp_path / "tree", cwd=outer)
    assert holds(tmp_path / "tree", "inner-word")
    assert not (tmp_path / "tree/word.h").exists()


def test_what_is_read_while_configuring(tmp_path):
    lists = """
        cmake_minimum_required(VERSION 3.20)
        project(app C)
        file(GLOB sources *.c)
        add_executable(app ${sources})
    """
    files = {"crossarm.yaml": MANIFEST, "CMakeLists.txt": lists, "main.c": "int main() {}\n"}
    crossarm("-C", write_files(tmp_path, files), "build")
    assert holds(write_files(tmp_path, {"new.c": 'const char *a = "new-word";\n'}), "new-word")
