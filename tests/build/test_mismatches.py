"""Faults that link cleanly by hand. As crossarm projects they run correctly or are refused."""

import shutil
from pathlib import Path

import pytest

from orchestrator.binary.elf.reader import read_elf
from orchestrator.config.targets import find_target
from orchestrator.contract.version import Version
from orchestrator.host.data import data_dir
from orchestrator.toolchain import gcc, programs
from tests.support.context import context
from tests.support.projects import crossarm, shell, stage_of, write_files
from tests.support.rendered import Rendered
from tests.support.tools import require_file
from tests.support.vendor import (
    OLD_ABI,
    STATUS,
    STATUS_USER,
    snapshot,
    user_project,
    vendor_built,
    vendor_library,
)

MATCH = "prebuilt: {vendor: {path: sdk, on_mismatch: match}}"
REFUSE = "prebuilt: {vendor: sdk}"


def refusal(project):
    return crossarm("-C", project, "run", status=1).stderr


def early_refusal(project):
    text = refusal(project)
    assert not (project / "build").exists()
    return text


def output(project):
    return crossarm("-C", project, "run").stdout


@pytest.mark.parametrize(
    ("name", "system"), [("libtensor.so.1", "scons"), ("libtensor.a", "cmake")]
)
def test_an_old_abi_library_is_refused_or_matched(arm_tools, tmp_path, name, system):
    library = vendor_built(arm_tools, tmp_path / "sdk", STATUS, name, OLD_ABI)
    before = snapshot(tmp_path / "sdk")
    text = early_refusal(user_project(tmp_path, REFUSE, STATUS_USER, system=system))
    assert "error[cxx-string-abi]" in text
    assert f"lib/{name}" in text
    assert output(user_project(tmp_path, MATCH, STATUS_USER, system=system)) == "fine"
    assert snapshot(tmp_path / "sdk") == before

    by_hand = [arm_tools.cxx, *arm_tools.link_flags, "-Isdk/include", "main.cpp", library]
    shell(*by_hand, f"-Wl,-rpath,{library.parent}", cwd=tmp_path)
    assert shell(*arm_tools.run_prefix, tmp_path / "a.out", status=None).returncode < 0


def test_an_archive_with_members_of_both_abis_is_refused(arm_tools, tmp_path):
    old = "#define _GLIBCXX_USE_CXX11_ABI 0\n" + STATUS["tensor.cpp"].lstrip()
    new = "#include <string>\nstd::string version(char *s) { return s; }\n"
    sources = STATUS | {"tensor.cpp": old, "version.cpp": new}
    vendor_built(arm_tools, tmp_path / "sdk", sources, "libtensor.a")
    text = early_refusal(user_project(tmp_path, MATCH, STATUS_USER))
    assert "libtensor.a(tensor.o)" in text
    assert "libtensor.a(version.o)" in text


def test_an_old_abi_library_linked_behind_crossarms_back_fails_the_audit(arm_tools, tmp_path):
    vendor_built(arm_tools, tmp_path / "sdk", STATUS, "libtensor.so", OLD_ABI)
    user_project(tmp_path, "", STATUS_USER)
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.21)\nproject(app CXX)\nadd_executable(app main.cpp)\n"
        "find_library(TENSOR tensor PATHS ${CMAKE_SOURCE_DIR}/sdk/lib REQUIRED)\n"
        "target_include_directories(app PRIVATE sdk/include)\n"
        "target_link_libraries(app ${TENSOR})\n"
    )
    assert "error[cxx-string-abi]: bin/app and lib/libtensor.so" in refusal(tmp_path)
    assert not stage_of(tmp_path, "rpi4").exists()


def test_rebuild_builds_the_recipe_under_the_prebuilts_name(arm_tools, tmp_path):
    recipe = data_dir("recipes") / "kernels"
    sources = {
        f"include/{path.relative_to(recipe / 'include')}": path.read_text()
        for path in recipe.glob("include/*/*.h")
    } | {path.name: path.read_text() for path in recipe.glob("src/*.h")}
    sources["tensor.cpp"] = (recipe / "src/tensor.cpp").read_text()
    vendor_built(arm_tools, tmp_path / "sdk", sources, "libkernels.so", OLD_ABI)
    main = (data_dir("templates") / "init/_shared/src/main.cpp").read_text()
    assert '"rebuild" (kernels from source)' in early_refusal(user_project(tmp_path, REFUSE, main))
    user_project(tmp_path, MATCH.replace("match}", "rebuild}"), main)
    done = crossarm("-C", tmp_path, "run")
    assert done.stdout.endswith("ok\n")
    assert "building kernels 1.0 from source" in done.stderr
    assert "version changes" in done.stderr


BATCH = {
    "include/batch.h": """
        #include <vector>
        struct Batch { std::vector<int> shape, values; };
        int first(const Batch &batch);
    """,
    "batch.cpp": '#include "batch.h"\nint first(const Batch &batch) { return batch.values[0]; }',
}
BATCH_USER = "#include <batch.h>\nint main() { return first({{1, 2}, {5, 6}}) != 5; }"


def test_debug_containers_on_the_librarys_side(arm_tools, tmp_path):
    vendor_built(arm_tools, tmp_path / "sdk", BATCH, "libbatch.so", "-D_GLIBCXX_DEBUG")
    assert "debug containers" in early_refusal(user_project(tmp_path, REFUSE, BATCH_USER))
    assert output(user_project(tmp_path, MATCH, BATCH_USER)) == ""


def test_debug_containers_on_the_users_side(arm_tools, tmp_path):
    vendor_built(arm_tools, tmp_path / "sdk", BATCH, "libbatch.so")
    user_project(tmp_path, f"{MATCH}\nabi: {{debug_containers: true}}", BATCH_USER)
    assert "abi.debug_containers" in early_refusal(tmp_path)
    user_project(tmp_path, MATCH, BATCH_USER, extra="add_compile_definitions(_GLIBCXX_DEBUG)")
    assert "contradicts the contract" in refusal(tmp_path)
    user_project(tmp_path, MATCH, f"#define _GLIBCXX_DEBUG\n{BATCH_USER}")
    assert "error[debug-containers]" in refusal(tmp_path)


JOB = {
    "include/job.h": """
        struct job {
            int id;
        #ifdef WITH_STATS
            long calls;
        #endif
            int (*work)(int);
            long flags;
        };
        int job_run(struct job *job);
    """,
    "job.c": '#include "job.h"\nint job_run(struct job *job) { return job->work(job->id); }',
}
JOB_USER = """
    #include <job.h>
    static int twice(int x) { return 2 * x; }
    int main(void) { struct job job = {.id = 4, .work = twice}; return job_run(&job) != 8; }
"""


@pytest.mark.parametrize(
    ("kind", "build_type"), [("SHARED", "Release"), ("STATIC", "Release"), ("STATIC", "Debug")]
)
def test_a_define_that_only_one_of_the_projects_targets_has(tmp_path, kind, build_type):
    user_project(write_files(tmp_path, JOB), f"build: {{type: {build_type}}}", JOB_USER, suffix="c")
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.21)\nproject(app C)\ninclude_directories(include)\n"
        f"add_library(job {kind} job.c)\ntarget_compile_definitions(job PRIVATE WITH_STATS)\n"
        "add_executable(app main.c)\ntarget_link_libraries(app job)\n"
    )
    assert "error[type-layout]" in refusal(tmp_path)
    with (tmp_path / "crossarm.yaml").open("a") as manifest:
        manifest.write("abi: {defines: [WITH_STATS]}\n")
    assert output(tmp_path) == ""


def test_a_define_in_a_prebuilts_stamp(tmp_path):
    rendered = Rendered.of("rpi4", tmp_path / "toolchain", defines=(("WITH_STATS", "1"),))
    vendor_library(tmp_path / "sdk", rendered.cc, JOB, "libjob.so", "-s")
    assert "WITH_STATS=1" in early_refusal(user_project(tmp_path, REFUSE, JOB_USER, suffix="c"))
    assert output(user_project(tmp_path, MATCH, JOB_USER, suffix="c")) == ""


def test_a_define_in_a_prebuilts_debug_information(arm_tools, tmp_path):
    vendor_built(arm_tools, tmp_path / "sdk", JOB, "libjob.so", "-g", "-DWITH_STATS")
    assert "error[type-layout]" in refusal(user_project(tmp_path, REFUSE, JOB_USER, suffix="c"))


POSE = {
    "include/pose.h": """
        #include <Eigen/Core>
        struct Pose { float weight; Eigen::Vector4f position; };
        float first(const Pose &pose);
    """,
    "pose.cpp": '#include "pose.h"\nfloat first(const Pose &pose) { return pose.position[0]; }',
}
POSE_USER = "#include <pose.h>\nint main() { return first({1, {2, 3, 4, 5}}) != 2; }"


@pytest.mark.long
def test_eigens_alignment(tmp_path):
    eigen = require_file("/usr/include/eigen3/Eigen")
    shutil.copytree(eigen, tmp_path / "sdk/include/Eigen")
    unaligned = (("EIGEN_MAX_ALIGN_BYTES", "0"),)
    rendered = Rendered.of("rpi4", tmp_path / "toolchain", defines=unaligned)
    library = vendor_library(
        tmp_path / "sdk", rendered.cxx, POSE, "libpose.so", f"-I{tmp_path}/sdk/include"
    )
    assert "EIGEN_MAX_ALIGN_BYTES=0" in early_refusal(user_project(tmp_path, REFUSE, POSE_USER))
    assert output(user_project(tmp_path, MATCH, POSE_USER)) == ""

    usual = Rendered.of("rpi4", tmp_path / "usual")
    flags = [f"-I{tmp_path}/sdk/include", library, f"-Wl,-rpath,{library.parent}"]
    assert shell(usual.run, usual.program(tmp_path / "main.cpp", *flags), status=None).returncode


def test_a_static_threaded_program_on_an_old_glibc(tmp_path):
    main = """
        #include <thread>
        int main() { int r = 1; std::thread worker([&] { r = 0; }); worker.join(); return r; }
    """
    user_project(tmp_path, "", main, system="scons")
    (tmp_path / "SConstruct").write_text("Program('app', 'main.cpp', LINKFLAGS=['-static', '-s'])")
    crossarm("-C", tmp_path, "run", "--target", "rpi4/debian11")
    assert not read_elf(stage_of(tmp_path, "rpi4/debian11") / "bin/app").needed


@pytest.mark.parametrize("system", ["cmake", "scons"])
def test_a_self_registering_archive_is_linked_whole(arm_tools, tmp_path, system):
    registry = {
        "include/registry.h": "void add_backend(void); int backends(void);",
        "registry.c": "static int n;\nvoid add_backend(void) { ++n; }\n"
        "int backends(void) { return n; }",
    }
    neon = (
        "void add_backend(void);\n__attribute__((constructor)) static void f() { add_backend(); }"
    )
    vendor_built(arm_tools, tmp_path / "sdk", registry, "libcore.a")
    vendor_built(arm_tools, tmp_path / "sdk", {"neon.c": neon}, "libneon.a")
    main = "#include <registry.h>\nint main(void) { return backends() != 1; }"
    assert output(user_project(tmp_path, REFUSE, main, system=system, suffix="c")) == ""


def test_a_prebuilts_own_openmp_runtime_is_the_only_one(arm_tools, tmp_path):
    """As in a wheel, whose copy of libgomp has a name of its own."""
    (tmp_path / "sdk/lib").mkdir(parents=True)
    runtime = Path(shutil.copy(arm_tools.runtime_dir / "libgomp.so.1", tmp_path / "sdk/lib"))
    runtime = runtime.rename(runtime.with_name("libgomp-0a1b2c3d.so.1"))
    shell(programs.patchelf(context()), "--set-soname", runtime.name, runtime)
    source = {
        "t.c": "int omp_get_max_threads(void);\nint threads() { return omp_get_max_threads(); }"
    }
    vendor_built(arm_tools, tmp_path / "sdk", source, "libwork.so", link_flags=[runtime])
    main = """
        #include <omp.h>
        int threads(void);
        int main(void) { omp_set_num_threads(5); return threads() != 5; }
    """
    extra = "find_package(OpenMP REQUIRED)\ntarget_link_libraries(app OpenMP::OpenMP_C)"
    assert output(user_project(tmp_path, REFUSE, main, suffix="c", extra=extra)) == ""
    assert [path.name for path in stage_of(tmp_path, "rpi4").glob("lib/*omp*")] == [runtime.name]


def test_the_floor_rises_for_a_prebuilt_as_far_as_the_board_allows(arm_tools, tmp_path):
    sysroot = gcc.sysroot(find_target("rpi4").arch, Version((2, 39)), context())
    source = {"r.c": "#include <stdlib.h>\nint below(int n) { return arc4random_uniform(n); }"}
    vendor_built(arm_tools, tmp_path / "sdk", source, "librandom.so", f"--sysroot={sysroot}")
    main = "int below(int);\nint main(void) { return below(1); }"
    user_project(tmp_path, REFUSE, main, suffix="c")
    done = crossarm("-C", tmp_path, "run", "--target", "rpi4/debian11", status=1)
    assert "needs glibc 2.36, but rpi4/debian11 has 2.31" in done.stderr
    assert "prebuilt vendor needs 2.36" in crossarm("-C", tmp_path, "build", "--dry-run").stdout
    assert output(tmp_path) == ""


def test_archives_link_whatever_their_order(arm_tools, tmp_path):
    calls = {"a1": "b1", "b1": "a2", "a2": "d1", "d1": "b2"}
    sources = {
        f"{f}.c": f"int {g}(void);\nint {f}(void) {{ return {g}(); }}" for f, g in calls.items()
    }
    sources["b2.c"] = "int b2(void) { return 0; }"
    for folder, name in (("sdk", "a"), ("sdk", "b"), ("other", "d")):
        members = {file: text for file, text in sources.items() if file.startswith(name)}
        vendor_built(arm_tools, tmp_path / folder, members, f"lib{name}.a")
    manifest = "prebuilt: {other: other, vendor: sdk}"
    main = "int a1(void);\nint main(void) { return a1(); }"
    user_project(tmp_path, manifest, main, suffix="c")
    assert output(tmp_path) == ""


def test_a_prebuilt_brings_its_plugins_and_may_use_the_boards_libraries(arm_tools, tmp_path):
    board = {"z.c": 'const char *zlibVersion(void) { return ""; }'}
    zlib = vendor_built(arm_tools, tmp_path / "board", board, "libz.so.1")
    source = {"v.c": "const char *zlibVersion(void);\nint v(void) { return *zlibVersion(); }"}
    vendor_built(arm_tools, tmp_path / "sdk", source, "libv.so", link_flags=[zlib])
    vendor_built(arm_tools, tmp_path / "sdk", {"p.c": "int plug;"}, "libplug.so")
    main = "int v(void);\nint main(void) { return v(); }"
    crossarm("-C", user_project(tmp_path, REFUSE, main, system="scons", suffix="c"), "build")
    staged = {path.name for path in stage_of(tmp_path, "rpi4").glob("lib/*")}
    assert staged == {"libv.so", "libplug.so"}


def test_a_project_that_sets_its_own_build_type_still_gets_its_libraries(arm_tools, tmp_path):
    vendor_built(arm_tools, tmp_path / "sdk", STATUS, "libtensor.so")
    user_project(tmp_path, REFUSE, STATUS_USER, extra="set(CMAKE_BUILD_TYPE Debug)")
    assert output(tmp_path) == "fine"
