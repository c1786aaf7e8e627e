"""`run`, `profile` and `bench` on a Python application, here and on a board."""

import json
import os
import platform
import re
import shlex
import subprocess
import sys

import pytest

from tests.support.projects import crossarm, shell, stage_of, write_files
from tests.support.python_runs import application
from tests.support.tools import require_tool

long = pytest.mark.long
everywhere = pytest.mark.parametrize("place", ["native", "rpi4", "board"])

APP = """
    import multiprocessing, os, platform, subprocess, sys
    import greeter, helper

    def machine(_):
        return platform.machine()

    if __name__ == "__main__":
        print(sys.argv[1:], open("labels.txt").read(), flush=True)
        for method in ("fork", "spawn"):
            with multiprocessing.get_context(method).Pool(1) as pool:
                print(method, *pool.map(machine, [0]), flush=True)
        again = ["-c", "import greeter; greeter.main()"]
        for argv in ([sys.executable, *again], ["python", *again], ["greet"], ["starter", *again]):
            subprocess.run(argv, check=True)
        sys.exit(3)
    """
FILES = {"app.py": APP, "helper.py": "", "labels.txt": "cat", "unlisted.py": "", "notes.txt": "n"}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("python") / "my app"
    return application(folder, FILES, data=["helper.py", "labels.txt"], is_native=True)


def machine(place):
    return "aarch64" if place == "rpi4" else platform.machine()


def python(on, place, project, code, **options):
    return on(place, project, "run", "python", "--", "-c", code, **options)


@pytest.mark.parametrize(
    "place", ["rpi4", pytest.param("native", marks=long), pytest.param("board", marks=long)]
)
def test_the_application_and_all_that_it_starts_have_the_boards_python(on, project, place):
    lines = on(place, project, "run", "--", "a b", status=3).stdout.splitlines()
    starts = ("fork", "spawn", *["hello"] * 4)
    assert lines == ["['a b'] cat", *(f"{each} {machine(place)}" for each in starts)]
    assert not (stage_of(project, place.replace("board", "native")) / "__pycache__").exists()
    assert not (project / "__pycache__").exists()


@long
@everywhere
def test_each_way_to_start_python(on, project, place):
    said = f"hello {machine(place)}\n"
    assert on(place, project, "run", "greet").stdout == said
    assert (
        on(place, project, "run", "python", stdin="import greeter; greeter.main()").stdout == said
    )
    assert on(place, project, "run", "python3", "--", "-um", "helper").stdout == ""
    code = "import greeter; greeter.main()"
    assert on(place, project, "run", "starter", "--", "-c", code).stdout == said


@long
@everywhere
def test_what_is_left_out_of_data_is_missed(on, project, place):
    for code, name in {"import unlisted": "unlisted.py", "open('notes.txt')": "notes.txt"}.items():
        said = python(on, place, project, code, status=1).stderr
        assert f"{name} is in the project, but not in the stage\n  fix: list it under data" in said


@long
@pytest.mark.parametrize("place", ["native", "board"])
def test_a_script_that_is_not_staged_runs_among_the_staged_modules(on, project, place):
    write_files(project, {"try.py": "import helper; print('so far'); import unlisted"})
    done = on(place, project, "run", "python", "--", "try.py", status=1)
    assert done.stdout == "so far\n"
    assert "try.py is not staged" in done.stderr


@long
def test_nothing_of_this_machines_python_gets_in(on, project, tmp_path):
    local = f".local/lib/python{'.'.join(platform.python_version_tuple()[:2])}/site-packages"
    write_files(tmp_path, {"path/leak.py": "", f"{local}/leak.py": "", "venv/pyvenv.cfg": ""})
    env = {"PYTHONPATH": str(tmp_path / "path"), "PYTHONUSERBASE": str(tmp_path / ".local")}
    env["PATH"] = f"{tmp_path}/venv/bin:{os.environ['PATH']}"
    code = "import os; print(os.environ['PATH']); import leak"
    done = python(on, "native", project, code, env=env, status=1)
    assert "no staged package has the module leak" in done.stderr
    assert str(tmp_path) not in done.stdout


@long
def test_arguments_name_the_users_files_and_other_writes_are_kept_apart(on, project):
    write_files(project, {"work/in/photo.txt": "tabby", "work/log.txt": "mine"})
    code = """import sys
open(sys.argv[2][6:], "w").write(open(sys.argv[1]).read())
open("log.txt", "w").write("its"); open("labels.txt", "w").write("changed")"""
    words = ("python", "--", "-c", code, "in/photo.txt", "--out=result.txt")
    said = on("native", project, "run", *words, cwd=project / "work").stderr
    assert [(project / "work" / n).read_text() for n in ("result.txt", "log.txt")] == [
        "tabby",
        "mine",
    ]
    assert "run-output" in said
    assert (stage_of(project, "native").with_name("run-output") / "log.txt").read_text() == "its"
    assert (stage_of(project, "native") / "labels.txt").read_text() == "cat"


CRASHES = {
    "import native; native.read_null()": ("SIGSEGV", "read_cell of libkernels.so", "native.py:4"),
    "import native; native.quantise()": ("SIGILL", "quantise of libkernels.so", "native.py:6"),
    "import native, threading; threading.Thread(target=native.read_null).start()": (
        *("SIGSEGV", "read_cell of libkernels.so", "native.py:4"),
    ),
    "import native; native.kernels.measure(None)": (
        "SIGSEGV",
        "measure of libkernels.so",
        "<string>:1",
    ),
    "pass\nimport fragile": ("SIGSEGV", "PyInit_fragile of fragile.so", "<string>:2"),
    "import faulthandler, native; faulthandler.enable(); native.read_null()": (
        *("SIGSEGV", "read_cell of libkernels.so", "native.py:4"),
    ),
}


@long
@everywhere
@pytest.mark.parametrize("code", CRASHES)
def test_a_crash_names_the_native_function_and_the_python_line(on, project, place, code):
    signal, function, line = CRASHES[code]
    said = python(on, place, project, code, status=139 if signal == "SIGSEGV" else 132).stderr
    assert re.search(rf"error: python died of {signal} \(.*\) in {function}\n", said), said
    assert f"Python was at {line}, in " in said
    assert ("asimddp" in said) == (signal == "SIGILL" and place == "rpi4")


@long
@everywhere
def test_a_crash_in_a_worker_is_named(on, project, place):
    code = "import concurrent.futures as f, native; "
    code += "f.ProcessPoolExecutor(1).submit(native.read_null).result()"
    said = python(on, place, project, code, status=1).stderr
    assert "a process that python started died of SIGSEGV" in said
    assert "Python was at native.py:4" in said


@pytest.mark.toolchains
def test_a_32_bit_board_has_the_python_line_and_the_instruction(on, project):
    said = python(
        on, "rpi4/debian12-armhf", project, "import native; native.quantise()", status=132
    )
    assert "Python was at native.py:6, in quantise" in said.stderr
    assert "asimddp" in said.stderr


@long
@everywhere
def test_only_the_loaders_exceptions_are_explained(on, project, place):
    load = "import ctypes\ntry: ctypes.CDLL('libabsent.so.1')\nexcept OSError as error: "
    said = python(on, place, project, f"{load}raise ImportError('no') from error", status=1).stderr
    assert "error: python failed: the loader does not find a library" in said
    caught = f"import sys\n{load}print(error, file=sys.stderr)\n1 / 0"
    said = python(on, place, project, caught, status=1).stderr
    assert said.endswith("ZeroDivisionError: division by zero\n")


@long
@pytest.mark.parametrize(("target", "gdb"), [("native", "gdb"), ("rpi4", "gdb-multiarch")])
def test_a_debugger_stops_at_the_fault(project, wheels, target, gdb):
    require_tool(gdb)
    argv = [sys.executable, "-m", "orchestrator", "run", "-t", target, "--gdb", "python", "--"]
    argv += ["-c", "import native; native.read_null()"]
    options = {"stderr": subprocess.PIPE, "text": True, "env": os.environ | wheels}
    with subprocess.Popen(argv, cwd=project, **options) as run:
        try:
            next(line for line in run.stderr if line.startswith("Waiting for a debugger"))
            steps = ("-ex", "continue", "-ex", "backtrace 1")
            shown = shell(*shlex.split(next(run.stderr)), "-batch", *steps).stdout
        finally:
            run.terminate()
    assert re.search(r"#0 .*read_cell \(.*\) at \S*kernels.c:3", shown), shown


@long
def test_a_profile_names_the_kernels_that_python_calls(on, project):
    code = "import native; native.kernels.sum_squares(100000)"
    words = ("--format", "json", "--function", "sum_squares", "python", "--", "-c", code)
    profile = json.loads(on("rpi4", project, "profile", *words).stdout)
    (function,) = profile["functions"]
    assert (profile["program"], function["module"]) == ("python", "libkernels.so")
    assert function["float_ops"] == 200000


@long
@pytest.mark.parametrize("place", ["native", "board"])
def test_bench_times_a_python_program(on, project, place):
    code = "import helper, sys; sys.exit(sys.argv[1] != '2')"
    words = ("--repeat", "2", "--threads", "2", "python", "--", "-c", code, "{threads}")
    assert "python" in on(place, project, "bench", *words).stdout


@long
def test_a_board_is_sent_the_packages_once(on, tmp_path):
    application(tmp_path, {})
    first, second = (on("board", tmp_path, "run").stderr for _ in range(2))
    assert re.search(r"Copied (\d+) of \1 files", first)
    assert "Copied 0 of" in second


@pytest.mark.system
def test_a_board_with_another_python_is_refused_before_the_build(on, tmp_path):
    write_files(tmp_path, {"crossarm.yaml": "name: a\ntargets: [native]\npython: {version: '3.5'}"})
    said = on("board", tmp_path, "run", "python", status=2).stderr
    version = shell("/usr/bin/python3", "-V").stdout.strip()
    assert f"it has {version}, and the application's packages are for Python 3.5" in said
    assert not (tmp_path / "build").exists()


@pytest.mark.system
def test_a_probe_records_the_boards_python(python_board, tmp_path):
    file, version = tmp_path / "board.yaml", shell("/usr/bin/python3", "-V").stdout.split()[1]
    crossarm("probe", "--ssh", "board", "--output", file, env=python_board.env)
    assert re.search(rf"\npython +{version}\n", crossarm("targets", file).stdout)


@long
def test_a_project_without_python_is_told_what_to_add(crashing):
    said = crossarm("run", "-t", "native", "python", cwd=crashing("native"), status=2).stderr
    assert "python: {requires: [numpy]}" in said
