"""The libraries of a project, and the C++ runtime, in a wheel."""

import pytest

from tests.support.projects import crossarm, write_files
from tests.support.vendor import STATUS, snapshot, vendor_built
from tests.support.wheel_projects import (
    ANSWERS,
    OWN_BACKEND,
    THROWING,
    binaries,
    c_module,
    members,
    wheels,
    with_setuptools,
)

pytestmark = pytest.mark.long

LIBSTDCXX = "libstdc++.so.6"
VENDOR = {"include/vendor.h": "int value(void);", "vendor.c": "int value(void) { return 42; }"}
RECIPE = {
    "recipes/words/words.cpp": """
        #include <iostream>
        #include <string>
        std::string word() { std::cout << ""; return "42"; }
    """,
    "recipes/words/CMakeLists.txt": """
        cmake_minimum_required(VERSION 3.21)
        project(words CXX)
        add_library(words words.cpp)
        install(TARGETS words DESTINATION lib)
    """,
    "recipes/words/conanfile.py": """
        from conan import ConanFile
        from conan.tools.cmake import CMake

        class Words(ConanFile):
            name, version = "words", "1.0"
            settings = "os", "arch", "compiler", "build_type"
            options, default_options = {"shared": [True, False]}, {"shared": True}
            exports_sources = "*.cpp", "CMakeLists.txt"
            generators = "CMakeToolchain"

            def build(self):
                cmake = CMake(self)
                cmake.configure()
                cmake.build()

            def package(self):
                CMake(self).install()
    """,
}


def project(folder, manifest, code, suffix="c"):
    files = {name: text for name, text in OWN_BACKEND.items() if name != "probe.c"}
    files |= {f"probe.{suffix}": code, "crossarm.yaml": f"name: app\n{manifest}\n"}
    return write_files(folder, files)


def built(folder, flags, *options, target="rpi4", test=ANSWERS):
    """The module, and the other binaries by name."""
    out = folder.with_name("out")
    options = ("--env", f"PROBE_FLAGS={flags}", "--test", test, "-o", out, *options)
    (wheel,) = wheels(folder, "-t", target, *options)
    found = binaries(wheel, out / "unpacked")
    return found.pop(next(name for name in found if name.startswith("probe.cpython"))), found


def test_a_prebuilt_is_vendored_and_the_project_is_not_written_to(tmp_path, arm_tools):
    vendor_built(arm_tools, tmp_path / "vendor", VENDOR, "libvendor.so")
    code = c_module("value()", "#include <vendor.h>")
    folder = project(tmp_path / "app", "prebuilt: {vendor: {path: ../vendor}}", code)
    before = snapshot(folder)
    module, others = built(folder, "-lvendor")
    ((name, library),) = others.items()
    assert name.startswith("probe.libs/libvendor-")
    assert library.soname in module.needed
    assert snapshot(folder) == before


def test_a_prebuilts_cxx_objects_meet_the_same_runtime(tmp_path, arm_tools):
    vendor_built(arm_tools, tmp_path / "vendor", STATUS, "libvendor.so")
    code = c_module("38 + import_memory(self).message.size()", "#include <tensor.h>")
    folder = project(tmp_path / "app", "prebuilt: {vendor: {path: ../vendor}}", code, "cpp")
    module, others = built(folder, "-lvendor -O2", target="rpi4/debian13")
    assert all(LIBSTDCXX in each.needed for each in (module, *others.values()))


@pytest.mark.parametrize(("target", "fits"), [("rpi4/debian13", True), ("rpi4", False)])
def test_a_recipe_is_vendored_with_a_runtime_that_works_on_the_board(tmp_path, target, fits):
    code = c_module("std::stol(word())", "#include <string>\nstd::string word();")
    folder = write_files(
        project(tmp_path / "app", "requires: {words: {version: '1.0'}}", code, "cpp"), RECIPE
    )
    module, others = built(folder, "-lwords", target=target)
    assert [LIBSTDCXX in each.needed for each in (module, *others.values())] == [fits, fits]


@pytest.mark.parametrize("manifest", ["", "sysroot: {packages: [libyaml-dev]}"])
def test_new_cxx_works_in_a_python_that_holds_the_older_runtime(tmp_path, manifest):
    folder = project(tmp_path / "app", manifest, THROWING, "cpp")
    loads = f'import ctypes; ctypes.CDLL("{LIBSTDCXX}", ctypes.RTLD_GLOBAL); import probe'
    module, others = built(folder, "", test=ANSWERS.replace("import probe", loads))
    assert LIBSTDCXX not in module.needed
    assert not others


@pytest.mark.parametrize(("options", "is_vendored"), [((), False), (("--portable",), True)])
def test_a_sysroots_library_is_the_boards_unless_the_wheel_is_portable(
    tmp_path, options, is_vendored
):
    code = c_module("yaml_get_version_string() ? 42 : 0", "#include <yaml.h>")
    folder = project(tmp_path / "app", "sysroot: {packages: [libyaml-dev]}", code)
    module, others = built(folder, "-lyaml", *options)
    assert (bool(others), "libyaml-0.so.2" in module.needed) == (is_vendored, not is_vendored)


def test_openmp_brings_its_runtime(tmp_path):
    threads = """
        static long threads(void) {
            long count = 0;
            #pragma omp parallel num_threads(6) reduction(+:count)
            count += 7;
            return count;
        }
    """
    _, others = built(project(tmp_path / "app", "", c_module("threads()", threads)), "-fopenmp")
    assert [name.partition("-")[0] for name in others] == ["probe.libs/libgomp"]


def test_what_cannot_take_effect_in_a_module_is_named(tmp_path):
    folder = project(tmp_path, "targets: rpi4\nabi: {sanitizer: address}", c_module())
    assert "address sanitizer" in crossarm("wheel", cwd=folder, status=1).stderr
    folder = project(tmp_path, "targets: rpi4\nabi: {allocator: mimalloc}", c_module())
    assert "does not use mimalloc" in crossarm("wheel", cwd=folder).stderr


def test_locked_needs_the_lock_to_be_current(tmp_path):
    folder = project(tmp_path, "targets: rpi4", c_module())
    assert "no crossarm.lock" in crossarm("wheel", "--locked", cwd=folder, status=2).stderr
    crossarm("lock", cwd=folder)
    assert wheels(folder, "--locked")
    assert wheels(folder, "--locked", "--portable")
    project(tmp_path, "targets: rpi4\nabi: {compiler: gcc-15}", c_module())
    assert "out of date" in crossarm("wheel", "--locked", cwd=folder, status=1).stderr


def test_the_lock_chooses_the_build_requirements(tmp_path):
    files = with_setuptools() | {
        "crossarm.yaml": "name: app\ntargets: rpi4\npython: {requires: [.]}"
    }
    constraints = write_files(tmp_path, {"older.txt": "setuptools==75.8.0"}) / "older.txt"
    folder = write_files(tmp_path / "app", files)
    crossarm("lock", "--fetch", cwd=folder, env={"PIP_CONSTRAINT": str(constraints)})
    (wheel,) = wheels(folder, "--locked", "--offline")
    assert b"setuptools (75.8.0)" in members(wheel)["probe-1.0.dist-info/WHEEL"]
