"""Real crashes, natively and under QEMU, in dynamic and in static programs."""

import signal
from dataclasses import replace

import pytest

from orchestrator.host import process
from orchestrator.run.crash.explain import explain_end
from orchestrator.run.crash.snapshot import read_record
from orchestrator.run.execution import run_captured
from tests.support.projects import stage_of


@pytest.fixture(params=["rpi4", "native"])
def target(request):
    return request.param


@pytest.fixture(params=["crashing", "crashing-static"])
def program(request, crashing, target):
    return stage_of(crashing(target), target) / "bin" / request.param


@pytest.fixture
def run(recorder, target, program, tmp_path):
    def run(how, timeout=60, using=None, **variables):
        ending = run_captured(
            using or recorder(target),
            program,
            [how],
            name="it",
            cwd=tmp_path,
            timeout=timeout,
            variables=variables,
        )
        assert list(tmp_path.iterdir()) == []
        return ending

    return run


@pytest.mark.parametrize(
    ("how", "number", "function", "said"),
    [
        ("null", signal.SIGSEGV, "backend::read(int const volatile*)", "memory that is not its"),
        ("thread", signal.SIGSEGV, "backend::read(", "std::thread"),
        ("reraised", signal.SIGSEGV, "backend::read(", "#1 main"),
        ("free", signal.SIGABRT, "backend::release(char*)", "crossarm explain cxx-string-abi"),
        ("throw", signal.SIGABRT, "backend::refuse()", "no such layer"),
        ("assert", signal.SIGABRT, "main", "argc == 99"),
        ("recurse", signal.SIGSEGV, "recurse(int)", "the stack overflowed"),
        ("pointer", signal.SIGSEGV, "main", "0x0, which is in no file"),
    ],
)
def test_names_the_signal_the_function_and_the_module(run, program, how, number, function, said):
    ending = run(how)
    is_in_library = function.startswith("backend") and program.name == "crashing"
    assert ending.status == -number
    assert f"it died of {number.name}" in ending.diagnosis.summary
    assert f" in {function}" in ending.diagnosis.summary
    assert ending.diagnosis.summary.endswith("libbackend.so" if is_in_library else program.name)
    assert said in str(ending.diagnosis)


def test_several_threads_crash_at_once(run, target, program):
    for _ in range(10):
        ending = run("threads")
        assert ending.status == -signal.SIGSEGV
        if (target, program.name) != ("rpi4", "crashing-static"):  # QEMU may cut its core short
            assert " in backend::read(" in ending.diagnosis.summary


def test_illegal_instruction_in_an_initialiser(run, target):
    found = run("", CRASH_AT_START="1").diagnosis
    assert "SIGILL (illegal instruction) in backend::newer_instruction()" in found.summary
    assert "backend::Registry::Registry()" in str(found)
    if target == "rpi4":
        assert "sdot v0.4s, v1.16b, v2.16b" in found.evidence[0]
        assert "needs the CPU feature asimddp; rpi4 (Raspberry Pi 4) lacks it" in found.evidence[0]
        assert found.rules == ("instruction-set",)
    else:
        assert "ud2, a trap" in found.evidence[0]
        assert found.rules == ()


def test_the_programs_own_handler_decides(run):
    ending = run("handled")
    assert (ending.status, ending.diagnosis) == (7, None)


def test_the_program_sees_nothing_of_the_recorder(run):
    assert run("surroundings").output.startswith("default=1 clean=1")


def test_a_program_that_hangs_is_stopped(run):
    ending = run("hang", timeout=0.2)
    assert (ending.reason, ending.diagnosis) == ("timed out", None)


def test_without_a_compiler_the_signal_is_still_told(run, recorder, target):
    found = run("null", using=replace(recorder(target), support=None)).diagnosis
    assert found.summary == "it died of SIGSEGV (segmentation fault)"
    assert "no stack was recorded" in str(found)


def test_a_record_cut_short_gives_what_it_holds(crashing, recorder, tmp_path):
    native = recorder("native")
    argv, env = native.command(
        stage_of(crashing("native"), "native") / "bin/crashing", tmp_path, {}
    )
    process.capture([*argv, "null"], env=env)
    (path,) = tmp_path.iterdir()
    whole = path.read_bytes()
    for size in (0, 10, 79, 80, 200, 3000, len(whole) // 2):
        path.write_bytes(whole[:size])
        record = read_record(path, native.target.arch)
        assert (record.snapshot is not None) == (size >= 80)
        assert "SIGSEGV" in explain_end("it", 11, "", record, native.target.board).summary
