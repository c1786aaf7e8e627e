"""Each rendered file is used by its own tool, with no crossarm in the way."""

import json
import os
import sys

import pytest

from orchestrator.host import environment
from orchestrator.toolchain import programs
from tests.support.context import context
from tests.support.projects import crossarm, shell, write_files
from tests.support.tools import require_tool

# Every character that means something to the shell, CMake, Python, JSON, Jinja or Conan.
AWKWARD = '"a b;$(touch x) `y` ${z} {{ 1 }} {% q %} # it\'s ]=] \\\\ é"'
MANIFEST = {
    "name": "$(touch x); {{ 2 }} \"'\n# ]]",
    "abi": {"cxx11_abi": False, "defines": {"TEXT": AWKWARD.replace("${", "$${")}},
}
EXPECTED = "abi=0 dotprod=1 " + AWKWARD[1:-1].replace("\\\\", "\\") + "\n"
PROJECT = {
    "main.cpp": """
        #include <iostream>
        int main() {
            std::cout << "abi=" << _GLIBCXX_USE_CXX11_ABI << " dotprod=" << __ARM_FEATURE_DOTPROD
                      << " " << TEXT << "\\n";
        }
    """,
    "CMakeLists.txt": """
        cmake_minimum_required(VERSION 3.23)
        project(app CXX)
        set(CMAKE_CXX_FLAGS "")
        add_executable(app main.cpp)
    """,
    "SConstruct": "Program('app', 'main.cpp', CCFLAGS=['-O1'])\n",
    "Makefile": "app: main.cpp\n\t$(CXX) -o $@ $<\n",
    "meson.build": "project('app', 'cpp')\nexecutable('app', 'main.cpp')\n",
    "conanfile.py": """
        from conan import ConanFile
        from conan.tools.cmake import CMake

        class App(ConanFile):
            settings = "os", "arch", "compiler", "build_type"
            generators = "CMakeToolchain"

            def build(self):
                cmake = CMake(self)
                cmake.configure()
                cmake.build()
    """,
}


@pytest.fixture(scope="module")
def rendered(tmp_path_factory):
    project = tmp_path_factory.mktemp("render")
    (project / "crossarm.yaml").write_text(json.dumps(MANIFEST))
    done = crossarm("-C", project, "render", "--target", "rpi5", "--output", "tôol chain")
    assert all((project / line).exists() for line in done.stdout.splitlines())
    return project / "tôol chain"


@pytest.fixture
def build(tmp_path, rendered):
    """Runs a shell command in a small project, then the program that it made."""
    write_files(tmp_path, PROJECT)
    env = environment.for_builds() | {"T": str(rendered), "CONAN_HOME": str(tmp_path / "conan")}

    def run(command, program="app"):
        shell("sh", "-ec", command, cwd=tmp_path, env=env)
        assert not (tmp_path / "x").exists()
        return shell(rendered / "bin/crossarm-run", tmp_path / program).stdout

    return run


def test_the_cmake_toolchain_file(build):
    assert build('cmake -GNinja --toolchain "$T/toolchain.cmake" .; cmake --build .') == EXPECTED


def test_the_cmake_presets(build, rendered, tmp_path):
    presets = {"version": 4, "include": [str(rendered / "CMakePresets.json")]}
    (tmp_path / "CMakeUserPresets.json").write_text(json.dumps(presets))
    command = "cmake -GNinja --preset rpi5-debian12; cmake --build --preset rpi5-debian12"
    assert build(command, "build/rpi5-debian12/preset/app") == EXPECTED


def test_the_scons_site_folder(build):
    assert build('scons --site-dir="$T/site_scons"') == EXPECTED


def test_the_scons_tool(build, tmp_path):
    (tmp_path / "SConstruct").write_text(
        "import os\ntoolpath = [os.environ['T'] + '/site_scons/site_tools']\n"
        "Environment(tools=['default', 'crossarm'], toolpath=toolpath).Program('app', 'main.cpp')\n"
    )
    assert build("scons") == EXPECTED


def test_the_shell_environment(build):
    assert build('. "$T/env.sh"; make') == EXPECTED


def test_the_meson_file(build):
    assert build('meson setup --cross-file "$T/meson.ini" b; ninja -C b', "b/app") == EXPECTED


def test_the_make_file_outranks_every_makefile(build, tmp_path):
    inner = "CXX = false\napp: ../main.cpp\n\t$(CXX) -o $@ $<\n"
    write_files(tmp_path, {"Makefile": "CXX = false\nall:\n\t$(MAKE) -C a\n", "a/Makefile": inner})
    assert build('make -f "$T/toolchain.mk" -f Makefile', "a/app") == EXPECTED


@pytest.mark.toolchains
def test_the_autoconf_site_file(build, tmp_path):
    require_tool("autoconf")
    script = """
        AC_INIT([app], [1])
        AC_CANONICAL_HOST
        AC_PROG_CXX
        test "$host_cpu $cross_compiling" = "aarch64 yes" || exit 1
        AC_CONFIG_FILES([Makefile])
        AC_OUTPUT
    """
    rule = "app: main.cpp\n\t@CXX@ @CXXFLAGS@ -o $@ $<\n"
    write_files(tmp_path, {"configure.ac": script, "Makefile.in": rule})
    configure = 'autoreconf -i; ln -s "$T" t; CONFIG_SITE=t/config.site ./configure'
    assert build(f'{configure}; PATH="$T/bin:$PATH" make') == EXPECTED


@pytest.mark.toolchains
def test_the_bazel_settings(tmp_path):
    rule = "cc_binary(name = 'app', srcs = ['main.cpp'])"
    files = {"crossarm.yaml": json.dumps(MANIFEST), "WORKSPACE": "", "BUILD": rule}
    write_files(tmp_path, PROJECT | files)
    crossarm("-C", tmp_path, "render", "--target", "rpi5", "--output", "toolchain")
    bazel = programs.bazel(context())
    env = environment.for_builds() | {"JAVA_HOME": str(bazel.parents[1] / "lib/jvm")}
    start = [bazel, "--batch", "--bazelrc=toolchain/bazelrc", f"--output_base={tmp_path}-output"]
    done = shell(*start, "run", "--config=crossarm-offline", "//:app", cwd=tmp_path, env=env)
    assert done.stdout == EXPECTED


def test_the_conan_profiles(build):
    profiles = '-pr:h "$T/conan/host.profile" -pr:b "$T/conan/build.profile"'
    assert build(f"{sys.executable} -m conans.conan build . --no-remote {profiles}") == EXPECTED


def test_the_conan_build_profile_compiles_for_this_machine(tmp_path, rendered):
    write_files(
        tmp_path, PROJECT | {"main.cpp": "#include <iostream>\nint main() {std::cout << 7;}"}
    )
    env = environment.for_builds() | {"CONAN_HOME": str(tmp_path / "conan")}
    profile = f"--profile:all={rendered}/conan/build.profile"
    shell(sys.executable, "-m", "conans.conan", "build", tmp_path, "-nr", profile, env=env)
    assert shell(tmp_path / "app").stdout == "7"


def test_cmake_finds_nothing_on_the_build_machine(build, tmp_path):
    write_files(tmp_path.parent / "host", {"include/leak.h": "", "lib/libleak.a": ""})
    with (tmp_path / "CMakeLists.txt").open("a") as file:
        file.write(
            "find_path(HEADER leak.h)\nfind_library(LIBRARY leak)\nfind_library(MATHS m REQUIRED)\n"
            'if(HEADER OR LIBRARY)\nmessage(FATAL_ERROR "leaked")\nendif()\n'
        )
    configure = (
        f'cmake -GNinja --toolchain "$T/toolchain.cmake" -DCMAKE_PREFIX_PATH={tmp_path}/../host'
    )
    assert build(f"{configure} .; ninja") == EXPECTED


def test_rendering_needs_no_project_and_keeps_other_files(tmp_path):
    write_files(tmp_path, {"out/mine.txt": "mine"})
    crossarm("render", "--target", "rpi4/debian11", "--output", "out", cwd=tmp_path)
    assert (tmp_path / "out/mine.txt").read_text() == "mine"
    assert os.access(tmp_path / "out/bin/aarch64-linux-gnu-g++", os.X_OK)
    assert [path.name for path in tmp_path.iterdir()] == ["out"]
    crossarm("render", "--target", "rpi5", "--output", "out", cwd=tmp_path)
    assert "rpi5" in (tmp_path / "out/env.sh").read_text()


@pytest.mark.parametrize("name", ["CMakePresets.json", "bin/aarch64-linux-gnu-ar"])
def test_a_file_of_the_users_is_never_overwritten(tmp_path, name):
    write_files(tmp_path, {name: "mine"})
    done = crossarm("render", "--target", "rpi4", "--output", tmp_path, cwd=tmp_path, status=2)
    assert name in done.stderr
    assert [path.read_text() for path in tmp_path.rglob("*") if path.is_file()] == ["mine"]
