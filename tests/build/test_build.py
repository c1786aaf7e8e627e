"""Users' own projects: what is staged, what is rebuilt, and what a failure shows."""

import re
from pathlib import Path

import pytest

from orchestrator.binary.elf.reader import read_elf
from orchestrator.contract.version import Version
from tests.support.projects import crossarm, stage_of, write_files

CMAKE = "cmake_minimum_required(VERSION 3.21)\nproject(app C CXX)\n"
GREETER = {
    "crossarm.yaml": "name: app\ntargets: rpi4\n",
    "greet.c": "int greet(void) { return 42; }\n",
    "main.cpp": """
        #include <iostream>
        extern "C" int greet();
        int main(int argc, char **argv) {
            for (int i = 1; i < argc; ++i) std::cout << '[' << argv[i] << ']';
            return argc > 1 ? greet() : 0;
        }
    """,
    "CMakeLists.txt": CMAKE
    + "add_library(greet SHARED greet.c)\nset_target_properties(greet PROPERTIES SOVERSION 3)\n"
    + "add_executable(app main.cpp)\ntarget_link_libraries(app greet)\n",
}


def staged_files(project, target="rpi4"):
    stage = stage_of(project, target)
    return {str(path.relative_to(stage)) for path in stage.rglob("*") if not path.is_dir()}


def append(path, text):
    path.write_text(path.read_text() + text)


def test_the_cxx_runtime_ships_only_to_a_board_that_lacks_it(tmp_path):
    write_files(tmp_path, GREETER)
    crossarm("-C", tmp_path, "build", "--target", "rpi4", "--target", "rpi4/debian13")
    own = {"bin/app", "lib/libgreet.so.3"}
    assert staged_files(tmp_path, "rpi4/debian13") == own
    assert staged_files(tmp_path) == own | {"lib/libstdc++.so.6", "lib/libgcc_s.so.1"}
    runtime = read_elf(stage_of(tmp_path, "rpi4") / "lib/libstdc++.so.6")
    assert runtime.is_stripped
    assert not runtime.rpath + runtime.runpath

    done = crossarm("-C", tmp_path, "run", "--", "a b", "$HOME", "--help", "--", status=42)
    assert done.stdout == "[a b][$HOME][--help][--]"

    append(tmp_path / "crossarm.yaml", "abi: {cxx_runtime: system}\n")
    assert "GLIBCXX_3.4.32" in crossarm("-C", tmp_path, "run", status=1).stderr
    assert not stage_of(tmp_path, "rpi4").exists()


def test_what_is_installed_is_staged_with_its_libraries_and_the_listed_data(tmp_path):
    outside = tmp_path / "outside"
    project = write_files(
        tmp_path / "app",
        GREETER | {"etc/a.json": "", "etc/deep/b.json": "", "etc/c.txt": "", "nets/m [1].bin": ""},
    )
    append(project / "crossarm.yaml", "data: ['etc/**/*.json', 'nets\\m [1].bin']\n")
    append(
        project / "CMakeLists.txt",
        "add_executable(helper main.cpp greet.c)\ninstall(TARGETS app DESTINATION libexec/app)\n"
        f"install(FILES etc/c.txt DESTINATION {outside})\n",
    )
    crossarm("-C", project, "run", "--", "x", status=42)
    assert staged_files(project) == {
        *("libexec/app/app", "lib/libgreet.so.3", "lib/libstdc++.so.6", "lib/libgcc_s.so.1"),
        *("etc/a.json", "etc/deep/b.json", "nets/m [1].bin", str(outside / "c.txt")[1:]),
    }
    assert not outside.exists()


def test_an_scons_project_is_staged_by_its_install_rules(tmp_path):
    write_files(
        tmp_path,
        {name: text for name, text in GREETER.items() if name != "CMakeLists.txt"}
        | {
            "site_scons/site_init.py": "NAME = 'app'\n",
            "SConstruct": """
                env = Environment()
                env.SharedLibrary("greet", "greet.c", SHLIBVERSION="3.1")
                app = env.Program(NAME, "main.cpp", LIBS=["greet"], LIBPATH=["."])
                env.Program("helper", [env.Object("h.o", "main.cpp"), "greet.c"])
                env.Alias("install", env.Install(ARGUMENTS["prefix"] + "/bin", app))
                Default(app)
            """,
        },
    )
    append(tmp_path / "crossarm.yaml", f"build: {{variables: {{prefix: {tmp_path}/opt}}}}\n")
    crossarm("-C", tmp_path, "run", "--", "x", status=42)
    assert {name for name in staged_files(tmp_path) if "greet" in name or "bin" in name} == {
        "bin/app",
        "lib/libgreet.so.3",
    }
    assert not (tmp_path / "opt").exists()


REPORTER = """
    #include <stdio.h>
    int main(void) {
    #ifdef NDEBUG
        printf("ndebug ");
    #endif
    #ifdef __OPTIMIZE_SIZE__
        printf("small ");
    #endif
        printf("%d", LEVEL);
    }
"""


@pytest.mark.parametrize(
    "build_file",
    [
        {"CMakeLists.txt": CMAKE + "find_package(kernels REQUIRED)\nadd_executable(app main.c)\n"
         "target_link_libraries(app kernels::kernels)\n"},
        {"SConstruct": "Program('app', 'main.c')\n"},
    ],
    ids=["cmake", "scons"],
)  # fmt: skip
def test_a_changed_build_type_or_contract_is_never_served_stale(tmp_path, build_file):
    manifest = "name: app\ntargets: rpi4\nrequires: kernels\nabi: {defines: {LEVEL: 1}}\n"
    write_files(tmp_path, {"crossarm.yaml": manifest, "main.c": REPORTER} | build_file)
    for build_type, output, has_debug in (
        ("debug", "1", True),
        ("MinSizeRel", "ndebug small 1", False),
        ("RelWithDebInfo", "ndebug 1", True),
    ):
        assert crossarm("-C", tmp_path, "run", "--build-type", build_type).stdout == output
        program = read_elf(stage_of(tmp_path, "rpi4") / "bin/app")
        assert bool(program.section(".debug_info")) == has_debug
    (tmp_path / "crossarm.yaml").write_text(manifest.replace("LEVEL: 1", "LEVEL: 2"))
    assert crossarm("-C", tmp_path, "run", "--build-type", build_type).stdout == "ndebug 2"


def test_a_nested_build_keeps_the_compiler_and_its_flags(tmp_path):
    write_files(
        tmp_path,
        {
            "crossarm.yaml": "name: app\ntargets: rpi5\nabi: {defines: [LEVEL=7]}\n",
            "inner/main.c": REPORTER + "int dot = __ARM_FEATURE_DOTPROD;\n",
            "inner/CMakeLists.txt": CMAKE + "add_executable(inner main.c)\n",
            "CMakeLists.txt": CMAKE
            + """
                include(ExternalProject)
                ExternalProject_Add(inner SOURCE_DIR ${CMAKE_SOURCE_DIR}/inner BINARY_DIR inner
                                    CMAKE_ARGS -DCMAKE_C_FLAGS= INSTALL_COMMAND "")
                install(PROGRAMS ${CMAKE_BINARY_DIR}/inner/inner DESTINATION bin)
            """,
        },
    )
    env = {"CC": "/usr/bin/cc", "CFLAGS": "-march=native", "CPATH": "/usr/include"}
    assert crossarm("-C", tmp_path, "run", env=env).stdout == "7"


@pytest.mark.parametrize(
    ("name", "text", "first_error"),
    [
        ("main.cpp", "int x = undeclared;\n", "main.cpp:7:9: error: "),
        ("main.cpp", "int absent();\nint x = absent();\n", "undefined reference to `absent()'"),
        ("CMakeLists.txt", "find_package(Nothing REQUIRED)\n", "CMake Error at CMakeLists.txt:7"),
        ("CMakeLists.txt", "target_compile_options(app PRIVATE -march=native)\n", "cross build"),
    ],
)
def test_a_failure_shows_the_first_error_the_command_and_the_log(tmp_path, name, text, first_error):
    append(write_files(tmp_path, GREETER) / name, text)
    done = crossarm("-C", tmp_path, "build", status=1)
    assert first_error in done.stderr
    assert re.search(r"command: .*cmake", done.stderr)
    assert first_error in Path(re.search(r"log: (.*)", done.stderr)[1]).read_text()
    assert len(done.stderr.splitlines()) < 25


@pytest.mark.parametrize(
    ("manifest", "says"),
    [
        ("data: absent.bin", "crossarm.yaml:2: data: there is no absent.bin"),
        ("build: {system: scons}", "has no SConstruct"),
        ("targets: rpi3/debian12-armhf\ntoolchain: conda", "no pinned GCC"),
    ],
)
def test_what_cannot_work_is_refused_before_a_toolchain_is_fetched(tmp_path, manifest, says):
    write_files(tmp_path, GREETER | {"crossarm.yaml": f"name: app\n{manifest}\n"})
    env = {"CROSSARM_HOME": str(tmp_path / "home")}
    assert says in crossarm("-C", tmp_path, "build", env=env, status=2).stderr
    assert not (tmp_path / "home").exists()


def test_a_static_runtime_suits_a_plugin_but_not_a_cxx_library(tmp_path):
    plugin = '#include <iostream>\nextern "C" void greet() { std::cout << "hi"; }\n'
    files = {"CMakeLists.txt": CMAKE + "add_library(plugin MODULE plugin.cpp)\n"}
    manifest = "name: app\ntargets: rpi4\nabi: {cxx_runtime: static}\n"
    write_files(tmp_path, files | {"crossarm.yaml": manifest, "plugin.cpp": plugin})
    assert "warning" not in crossarm("-C", tmp_path, "build").stderr
    assert staged_files(tmp_path) == {"lib/libplugin.so"}
    append(tmp_path / "plugin.cpp", "std::string name() { return {}; }\n")
    library = "add_library(plugin SHARED plugin.cpp)\ninstall(FILES name.h TYPE INCLUDE)\n"
    write_files(tmp_path, {"CMakeLists.txt": CMAKE + library, "name.h": ""})
    assert "error[static-cxx-runtime]" in crossarm("-C", tmp_path, "build", status=1).stderr


@pytest.mark.parametrize("target", ["rpi4/debian11", "native"])
def test_the_oldest_floor_builds_and_runs(tmp_path, target):
    append(write_files(tmp_path, GREETER) / "crossarm.yaml", "abi: {libc_floor: 2.17}\n")
    assert crossarm("-C", tmp_path, "run", "--target", target, "--", "x", status=42).stdout == "[x]"
    program = read_elf(stage_of(tmp_path, target) / "bin/app")
    versions = [need.version for need in program.version_needs if need.library == "libc.so.6"]
    assert max(Version.parse(name.removeprefix("GLIBC_")) for name in versions) <= (2, 17)
