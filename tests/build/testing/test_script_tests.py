"""crossarm test on CTest suites that were not written for cross builds."""

import sys

import pytest

from tests.support.projects import crossarm, write_files

_PYTHON_STARTS = {
    "subprocess": "import subprocess; subprocess.run([P, *A], check=True)",
    "spawn": "sys.exit(os.waitpid(os.posix_spawn(P, [P, *A], os.environ), 0)[1] != 0)",
    "spawnp": "sys.exit(os.waitpid(os.posix_spawnp('app', [P, *A], os.environ), 0)[1] != 0)",
}
_LISTS = """
cmake_minimum_required(VERSION 3.21)
project(app C)
add_executable(app app.c)
enable_testing()
set(app $<TARGET_FILE:app>)
add_test(NAME by-cmake COMMAND ${CMAKE_COMMAND} -DAPP=${app} -P ${CMAKE_SOURCE_DIR}/run.cmake)
add_test(NAME by-shell COMMAND sh -c "./app 'a b' '' | grep ran")
add_test(NAME by-path COMMAND env -i PATH=/none:${CMAKE_BINARY_DIR} app "a b" "")
add_test(NAME by-emulator COMMAND sh -c "${CMAKE_CROSSCOMPILING_EMULATOR} ./app 'a b' ''")
foreach(way subprocess spawn spawnp)
  add_test(NAME by-${way} COMMAND ${PYTHON} ${CMAKE_SOURCE_DIR}/${way}.test ${app})
endforeach()
add_test(NAME crash COMMAND sh -c "./app || exit 1")
add_test(NAME setup COMMAND app "a b" "")
add_test(NAME "one[1]" COMMAND app "a b" "")
set_tests_properties(setup PROPERTIES FIXTURES_SETUP ready)
set_tests_properties("one[1]" PROPERTIES FIXTURES_REQUIRED ready LABELS own)
foreach(number RANGE 1 10)
  add_test(NAME wrong-${number} COMMAND sh -c "echo said ${number}. && false")
endforeach()
"""


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    opening = (
        "import os, sys; P, A = sys.argv[1], ['a b', '']; os.environ['PATH'] = os.path.dirname(P)\n"
    )
    files = {
        "crossarm.yaml": "name: app\ntargets: [rpi4]\ntests: [app own]\n"
        f"build: {{variables: {{PYTHON: '{sys.executable}'}}}}",
        "CMakeLists.txt": _LISTS,
        "run.cmake": 'execute_process(COMMAND ${APP} "a b" "" COMMAND_ERROR_IS_FATAL ANY)',
        "app.c": """
            #include <stdio.h>
            #include <string.h>
            int main(int n, char** v) {
                if (n == 1) return *(volatile int*)0;
                return n == 2 ? 0 : n != 3 || strcmp(v[1], "a b") || *v[2] || puts("ran") < 0;
            }
        """,
        **{f"{way}.test": opening + code for way, code in _PYTHON_STARTS.items()},
    }
    return write_files(tmp_path_factory.mktemp("scripts"), files)


def test_a_script_starts_the_boards_programs_in_any_way(project):
    done = crossarm("-C", project, "test", "--filter", "by-*", "--filter", "crash", status=1)
    assert "7 passed, 1 failed" in done.stdout, done.stdout
    assert "a process that crash started died of SIGSEGV" in done.stdout


def test_a_filter_takes_names_of_both_kinds_and_the_fixtures_that_they_need(project):
    done = crossarm("-C", project, "test", "--filter", "one[1]", "--filter", "app *")
    assert done.stdout == "rpi4/debian12: 3 passed\n"
    refused = crossarm("-C", project, "test", "--filter", "crsh", status=2)
    assert 'did you mean "crash"' in refused.stderr


def test_of_many_failures_all_are_named_and_the_first_are_shown(project):
    shown = crossarm("-C", project, "test", "--filter", "wrong-*", status=1).stdout
    assert (shown.count("FAILED wrong-"), shown.count("| said")) == (10, 8)
    assert "said 10." in (project / "build/rpi4-debian12/logs/testing.log").read_text()
