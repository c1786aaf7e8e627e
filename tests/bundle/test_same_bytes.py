"""The same sources give the same bundle, wherever and however they are built."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from orchestrator.binary.elf.reader import read_elf
from orchestrator.bundle.reproducible import fresh_cache
from tests.support.bundles import assert_same, bundled, contents, home_with_downloads
from tests.support.context import context
from tests.support.projects import (
    CHECKOUT,
    Staged,
    copy_project,
    crossarm,
    shell,
    stage_of,
    write_files,
)
from tests.support.tools import require_tool

PROJECT = Path(__file__).with_name("project")
ODD_FOLDER = "a longer/path é & more/app"
ELSEWHERE = {"LANG": "de_DE.UTF-8", "TZ": "XXX-9", "USER": "other", "CROSSARM_JOBS": "3"}
NO_CCACHE = {"CCACHE_DISABLE": "1"}


def ccache_results(log):
    """Whether each source file was a hit."""
    entries = (entry.split("\n", 1) for entry in log.read_text().split("# ")[1:])
    return {Path(name).name: "_cache_hit" in lines for name, lines in entries}


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    """Every compile of the project's is a miss."""
    top = tmp_path_factory.mktemp("first")
    project = copy_project(PROJECT, top / "p")
    bundled(project, env={"CCACHE_DIR": str(top / "ccache")})
    return project


def test_another_folder_cache_and_umask_and_no_ccache(first, tmp_path):
    project = copy_project(PROJECT, tmp_path / ODD_FOLDER)
    home = fresh_cache(tmp_path / "h", context().cache)
    second = bundled(project, home=home, env=ELSEWHERE | NO_CCACHE, umask=0o077)
    assert_same(first / "dist" / second.name, second)


def test_another_checkout_compiles_nothing(first, tmp_path):
    project, log = copy_project(PROJECT, tmp_path / ODD_FOLDER), tmp_path / "log"
    env = {"CCACHE_DIR": str(first.parent / "ccache"), "CCACHE_STATSLOG": str(log)}
    second = bundled(project, env=ELSEWHERE | env | {"CCACHE_BASEDIR": "/"})
    results = ccache_results(log)
    assert [results[name] for name in ("main.c", "data.S")] == [True, True]
    assert_same(first / "dist" / second.name, second)


def test_files_are_named_from_the_project_and_the_time_is_fixed(first):
    assert Staged(stage_of(first, "rpi4"), "rpi4").run().stdout.decode().split() == [
        *("src/main.c", "src/../include/own.h", "generated.c", "Jan", "1", "1980", "00:00:00"),
        *("/crossarm/packages/high/include/high.h", "/crossarm/recipes/low/p/include/low.h"),
        *("/crossarm/recipes/low/b/low.c", "Jan", "1", "1980"),
    ]


def test_no_file_holds_a_folder_of_this_machine(first):
    (bundle,) = first.glob("dist/*.tar.gz")
    folders = (bytes(first.parent), os.fsencode(os.environ["CROSSARM_HOME"]), b"crossarm-padding")
    files = contents(bundle).items()
    assert [name for name, data in files if any(each in data for each in folders)] == []
    assert read_elf(stage_of(first, "rpi4") / "bin/app").rpath == ("$ORIGIN/../lib",)


def test_the_users_date_reaches_the_project_but_no_shared_package(tmp_path):
    project = copy_project(PROJECT, tmp_path)
    bundle = bundled(project, env={"SOURCE_DATE_EPOCH": "1700000000"})
    said = Staged(stage_of(project, "rpi4"), "rpi4").run().stdout.decode()
    assert "generated.c Nov 14 2023 22:13:20" in said
    assert "low.c Jan  1 1980" in said
    assert b'"timestamp": "2023-11-14T22:13:20Z"' in contents(bundle)["sbom.cdx.json"]


def test_a_date_that_is_no_number_is_refused(tmp_path):
    env = {"SOURCE_DATE_EPOCH": "yesterday"}
    done = crossarm("-C", copy_project(PROJECT, tmp_path), "build", env=env, status=2)
    assert 'SOURCE_DATE_EPOCH cannot be "yesterday"' in done.stderr


def test_the_build_system_and_the_user_still_get_whole_paths(tmp_path):
    """Or Ninja would not see that a header among the sources is about to be generated again."""
    files = {
        "crossarm.yaml": "name: app\ntargets: [rpi4]\n",
        "CMakeLists.txt": """
            cmake_minimum_required(VERSION 3.21)
            project(app C)
            set(made ${CMAKE_SOURCE_DIR}/made.h)
            add_custom_command(OUTPUT ${made} DEPENDS made.in VERBATIM
                COMMAND ${CMAKE_COMMAND} -E copy ${CMAKE_SOURCE_DIR}/made.in ${made})
            add_executable(app main.c ${made})
        """,
        "main.c": '#include "made.h"\nint main(void) { return STATUS; }\n',
    }
    project = write_files(tmp_path / ODD_FOLDER, files)
    for status in (3, 4):
        write_files(project, {"made.in": f"#define STATUS {status}\n"})
        crossarm("-C", project, "build")
        assert Staged(stage_of(project, "rpi4"), "rpi4").run().returncode == status
    write_files(project, {"made.in": "\n"})
    assert f"{project}/main.c:2:" in crossarm("-C", project, "build", status=1).stderr


@pytest.mark.system
def test_gdb_finds_the_debug_files_and_the_sources(first, tmp_path):
    gdb, folder = require_tool("gdb-multiarch"), stage_of(first, "rpi4").parent
    argv = (gdb, "-batch", "-ix", folder / "toolchain/gdbinit", folder / "stage/bin/app")
    shown = shell(*argv, "-ex", "list main.c:8", "-ex", "list high.h:1", cwd=tmp_path).stdout
    assert "high_file(), high_date()" in shown
    assert "const char *high_date(void);" in shown


def test_the_default_project(tmp_path):
    one, other = tmp_path / "a" / "demo", tmp_path / ODD_FOLDER
    crossarm("init", one)
    shutil.copytree(one, other)
    first = bundled(one, "-t", "rpi4")
    home = fresh_cache(tmp_path / "h", context().cache)
    assert_same(first, bundled(other, "-t", "rpi4", home=home, env=ELSEWHERE | NO_CCACHE))


@pytest.mark.long
@pytest.mark.parametrize("target", ["rpi4", "native"])
def test_with_the_compilers_installed_elsewhere(tmp_path, target):
    first = bundled(copy_project(PROJECT, tmp_path / "p"), "-t", target)
    home = home_with_downloads(tmp_path / "a-cache-with-a-longer-path")
    other = copy_project(PROJECT, tmp_path / ODD_FOLDER)
    assert_same(first, bundled(other, "-t", target, home=home, env=NO_CCACHE, umask=0o077))


@pytest.mark.long
def test_the_compute_library(tmp_path):
    example = CHECKOUT / "examples" / "acl-relu"
    home = home_with_downloads(tmp_path / "a-cache-with-a-longer-path")
    other = copy_project(example, tmp_path / ODD_FOLDER)
    with ThreadPoolExecutor() as pool:
        first = pool.submit(bundled, copy_project(example, tmp_path / "p"))
        second = bundled(other, home=home, env=ELSEWHERE | NO_CCACHE, umask=0o077)
    assert_same(first.result(), second)
    assert any(name.startswith("licenses/recipe/acl/") for name in contents(second))
