"""The project that `init` writes, from its first build to a moved stage."""

import json
import shutil

import pytest

from orchestrator.binary.elf.reader import read_elf
from orchestrator.binary.elf.stamps import identity, link_stamp
from orchestrator.build.systems import build_system
from orchestrator.config.manifest import BUILD_SYSTEMS
from orchestrator.host import download
from tests.support.context import context
from tests.support.projects import Staged, crossarm, shell, stage_of, write_files
from tests.support.tools import require_tool


@pytest.fixture(scope="module", params=["default", "scons"])
def project(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("my (new) pröjects") / "Café & co"
    crossarm("init", folder, "--template", request.param)
    return folder


@pytest.fixture(scope="module")
def built(project):
    before = sorted(project.rglob("*"))
    done = crossarm("-C", project / "src", "build")
    assert [line.split(":")[0].split("/")[0] for line in done.stdout.splitlines()] == [
        "rpi4",
        "native",
    ]
    assert "warning" not in done.stderr
    assert sorted(p for p in project.rglob("*") if "build" not in p.parts) == before
    return project


@pytest.mark.parametrize("target", ["rpi4", "native"])
def test_the_stage_runs_wherever_it_is_moved(built, target, tmp_path):
    moved = shutil.copytree(stage_of(built, target), tmp_path / "else where")
    files = {str(path.relative_to(moved)): path for path in moved.rglob("*") if path.is_file()}
    assert files.keys() == {"bin/Cafe-co", "lib/libkernels.so"}
    assert read_elf(files["bin/Cafe-co"]).rpath == ("$ORIGIN/../lib",)
    assert read_elf(files["lib/libkernels.so"]).rpath == ("$ORIGIN",)
    assert read_elf(files["bin/Cafe-co"]).section(".debug_info") is None
    assert Staged(moved, target).run().stdout.endswith(b"ok\n")


def test_a_build_that_works_logs_no_error(built):
    logs = list(built.glob("build/*/logs/*.log"))
    assert logs
    assert [log.name for log in logs if "CMake Error" in log.read_text()] == []


def test_the_program_records_which_build_of_its_library_it_needs(built):
    stage = stage_of(built, "rpi4")
    needs = dict(link_stamp(read_elf(stage / "bin/Cafe-co")).needs)
    assert needs == {"libkernels.so": identity(read_elf(stage / "lib/libkernels.so"))}
    assert needs["libkernels.so"].startswith("kernels/1.0:")


def test_run_builds_nothing_twice_and_says_whose_libraries_it_uses(built):
    done = crossarm("-C", built, "run", "--verbose")
    assert "int8 neon" in done.stdout
    assert "cortex-a72" in done.stderr
    assert "stand in" in done.stderr
    assert "Building kernels" not in done.stderr
    assert "main.cpp" not in done.stderr


def test_another_board_reuses_the_library_and_gets_its_own_kernels(built):
    assert "int8 dotprod" in crossarm("-C", built, "run", "--target", "rpi5").stdout
    rpi4, rpi5 = (stage_of(built, name) / "lib/libkernels.so" for name in ("rpi4", "rpi5"))
    assert rpi4.read_bytes() == rpi5.read_bytes()


def test_the_compile_commands_work_without_the_wrapper(built):
    (entry,) = json.loads((stage_of(built, "rpi4").parent / "compile_commands.json").read_text())
    assert entry["file"] == str(built / "src/main.cpp")
    assert "-march=armv8-a+crc" in entry["arguments"]
    shell(*entry["arguments"], "-fsyntax-only", cwd=entry["directory"])


@pytest.mark.system
def test_clangd_understands_the_project(built):
    folder = stage_of(built, "rpi4").parent
    done = shell(
        require_tool("clangd"),
        f"--check={built}/src/main.cpp",
        "--check-lines=1",
        f"--compile-commands-dir={folder}",
    )
    assert "aarch64" in done.stderr
    assert "0 errors" in done.stderr


@pytest.mark.long
def test_a_new_cache_with_accents_in_its_path_works(arm_tools, tmp_path):
    home = tmp_path / "çaché"
    (home / "v1").mkdir(parents=True)
    (home / "v1/downloads").symlink_to(download.store(context().cache))
    crossarm("init", tmp_path / "app")
    done = crossarm("-C", tmp_path / "app", "run", env={"CROSSARM_HOME": str(home)})
    assert "Installing gcc" in done.stderr
    assert done.stdout.endswith("ok\n")


def test_a_dry_run_shows_the_contract_and_touches_nothing(tmp_path):
    crossarm("init", tmp_path / "app")
    env = {"CROSSARM_HOME": str(tmp_path / "home")}
    done = crossarm("-C", tmp_path / "app", "build", "--dry-run", "--target", "RPI5", env=env)
    assert "rpi5/debian12" in done.stdout
    assert "the board has 2.36" in done.stdout
    assert "kernels 1.0" in done.stdout
    assert not (tmp_path / "home").exists()
    assert not (tmp_path / "app/build").exists()


@pytest.mark.parametrize("system", BUILD_SYSTEMS)
def test_planning_leaves_the_audit_to_be_loaded_during_the_compile(tmp_path, system):
    crossarm("init", tmp_path)
    (tmp_path / "CMakeLists.txt").rename(tmp_path / build_system(system).build_files[0])
    done = crossarm("-C", tmp_path, "build", "--dry-run", env={"PYTHONPROFILEIMPORTTIME": "1"})
    imported = {line.split()[-1] for line in done.stderr.splitlines()}
    assert "orchestrator.build.pipeline" in imported
    assert not imported & {"numpy", "capstone", "orchestrator.audit.subject"}


def test_a_name_is_shown_as_text_whatever_the_terminal(tmp_path):
    write_files(tmp_path, {"crossarm.yaml": 'name: "caf\\u00e9\\e[2J"', "SConstruct": ""})
    done = crossarm("-C", tmp_path, "build", "--dry-run", env={"PYTHONIOENCODING": "ascii"})
    assert r"caf\xe9\x1b[2J" in done.stdout


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        (["build"], "crossarm init"),
        (["-C", "nowhere", "build"], "cannot enter"),
        (["init", "a;b"], "split or expand"),
        (["init", "app", "--template", "scon"], '"scons"'),
        (["targets", "rpi44"], '"rpi4"'),
        (["render", "--output", "x"], "--target"),
    ],
)
def test_bad_usage_exits_2_with_the_next_step(tmp_path, arguments, says):
    done = crossarm(*arguments, cwd=tmp_path, status=2)
    assert says in done.stderr
    assert not done.stdout
    assert not list(tmp_path.iterdir())
