"""A staged library can be built on wherever the stage is put."""

import os
import shutil
from pathlib import Path

import pytest

from orchestrator.build.steps.destdir import relocate
from orchestrator.host import environment
from orchestrator.toolchain import programs
from tests.support.context import context
from tests.support.projects import crossarm, shell, stage_of, write_files

_LIBRARY = {
    "crossarm.yaml": "name: low\ntargets: rpi4\n",
    "low.c": "int low(void) { return 0; }",
    "low.h": "int low(void);",
    "low.pc.in": """
        prefix=@CMAKE_INSTALL_PREFIX@
        Name: low
        Description: low
        Version: 1
        Cflags: -I@CMAKE_INSTALL_FULL_INCLUDEDIR@
        Libs: -L${prefix}/lib -llow
    """,
    "low-config.cmake.in": """
        include("@CMAKE_INSTALL_FULL_LIBDIR@/cmake/low/targets.cmake")
        function(low_header result)
          set(${result} "@CMAKE_INSTALL_FULL_INCLUDEDIR@/low.h" PARENT_SCOPE)
        endfunction()
    """,
    "CMakeLists.txt": """
        cmake_minimum_required(VERSION 3.21)
        project(low C)
        include(GNUInstallDirs)
        add_library(low STATIC low.c)
        configure_file(low.pc.in low.pc @ONLY)
        configure_file(low-config.cmake.in low-config.cmake @ONLY)
        install(TARGETS low EXPORT targets DESTINATION ${CMAKE_INSTALL_FULL_LIBDIR})
        install(EXPORT targets DESTINATION ${CMAKE_INSTALL_FULL_LIBDIR}/cmake/low)
        install(FILES low.h TYPE INCLUDE)
        install(FILES ${PROJECT_BINARY_DIR}/low.pc DESTINATION lib/pkgconfig)
        install(FILES ${PROJECT_BINARY_DIR}/low-config.cmake DESTINATION lib/cmake/low)
    """,
}
_USER = """
    cmake_minimum_required(VERSION 3.21)
    project(user NONE)
    find_package(low REQUIRED)
    get_target_property(library low LOCATION)
    low_header(header)
    message(STATUS "found ${library} ${header}")
"""


@pytest.fixture(scope="module")
def moved(tmp_path_factory):
    """The stage of a project that makes only a static library. The project is gone."""
    folder = tmp_path_factory.mktemp("relocation")
    project = write_files(folder / "first (c++) place", _LIBRARY)
    crossarm("-C", project, "bundle")
    stage_of(project, "rpi4").rename(folder / "moved")
    shutil.rmtree(project)
    return folder / "moved"


def test_no_staged_file_names_the_build_folder(moved):
    files = [path for path in moved.rglob("*") if path.is_file()]
    assert moved / "lib/liblow.a" in files
    assert [path for path in files if b"first (c++)" in path.read_bytes()] == []


@pytest.mark.parametrize("name", ["CMAKE_INSTALL_PREFIX", "CMAKE_INSTALL_PREFIX:PATH"])
def test_a_prefix_of_the_projects_choice_is_what_scripts_name(tmp_path, name):
    files = {
        "crossarm.yaml": f"name: low\nbuild: {{variables: {{'{name}': /opt/low}}}}",
        "config.in": "@CMAKE_INSTALL_FULL_LIBDIR@",
        "CMakeLists.txt": _LIBRARY["CMakeLists.txt"]
        + """
        configure_file(config.in config @ONLY)
        install(FILES ${PROJECT_BINARY_DIR}/config DESTINATION ${CMAKE_INSTALL_FULL_DATADIR})
        """,
    }
    crossarm("-C", write_files(tmp_path, _LIBRARY | files), "build", "--target", "rpi4")
    stage = stage_of(tmp_path, "rpi4")
    assert sorted(path.name for path in stage.iterdir()) == ["include", "lib", "share"]
    assert (stage / "share/config").read_text().strip() == "/opt/low/lib"


@pytest.mark.parametrize("prefix", ["", "/"])
def test_no_prefix_changes_nothing(tmp_path, prefix):
    write_files(tmp_path, {"a.pc": (text := "Description: this / that . and more")})
    relocate({Path("lib/a.pc"): tmp_path / "a.pc"}, Path(prefix), is_private=False)
    assert (tmp_path / "a.pc").read_text() == text


def test_pkg_config_finds_the_moved_files(moved):
    env = os.environ | {"PKG_CONFIG_LIBDIR": str(moved / "lib/pkgconfig")}
    said = shell(programs.pkg_config(context()), "--cflags", "--libs-only-L", "low", env=env)
    folders = [Path(flag[2:]).resolve() for flag in said.stdout.split()]
    assert folders == [moved / "include", moved / "lib"]


def test_cmake_finds_the_moved_files(moved, tmp_path):
    write_files(tmp_path, {"CMakeLists.txt": _USER})
    ninja = f"-DCMAKE_MAKE_PROGRAM={environment.own_program('ninja')}"
    options = ("-B", "out", "-G", "Ninja", ninja, f"-DCMAKE_PREFIX_PATH={moved}")
    said = shell(environment.own_program("cmake"), *options, cwd=tmp_path)
    assert f"found {moved}/lib/liblow.a {moved}/include/low.h" in said.stdout


@pytest.mark.parametrize(
    ("name", "text", "wanted"),
    [
        ("a.pc", "prefix=/usr/local\n", "prefix=${pcfiledir}/../..\n"),
        ("a.pc", "Libs: -L/usr/local/lib -la", "Libs: -L${pcfiledir}/../../lib -la"),
        ("a.pc", 'libdir="/usr/local/lib/"', 'libdir="${pcfiledir}/../../lib/"'),
        ("a.pc", "Libs: -L/usr/local/cuda/lib", None),
        ("a.pc", "x=/usr/locale /board/usr/local ${root}/usr/local", None),
        ("a.cmake", "find_library(B b PATHS /usr/local/lib)", None),
        ("a.txt", "prefix=/usr/local", None),
    ],
)
def test_a_common_prefix_changes_only_where_it_means_the_stage(tmp_path, name, text, wanted):
    write_files(tmp_path, {name: text})
    relocate({Path("lib/pkgconfig", name): tmp_path / name}, Path("/usr/local"), is_private=False)
    assert (tmp_path / name).read_text() == (wanted or text)
