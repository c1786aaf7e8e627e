"""Rules that run tests, however they are spelled, and what they may not do."""

import pytest

from tests.support.projects import crossarm, write_files
from tests.support.tools import require_tool

PROJECT = {
    "crossarm.yaml": "name: app\ntargets: rpi4\ntests: [app]\n",
    "main.c": "int main(int count, char **words) { return count > 1; }\n",
}
SCONS = "env = Environment()\napp = env.Program('app', 'main.c')\nDefault(app)\n"
MAKE = "app: main.c\n\t$(CC) -o $@ main.c\n"
FAILING = {
    "cmake --target check": {
        "CMakeLists.txt": "cmake_minimum_required(VERSION 3.20)\nproject(app C)\n"
        "add_executable(app main.c)\nadd_custom_target(check COMMAND app fail)\n"
    },
    "scons test": {"SConstruct": SCONS + "env.Command('test', app, './$SOURCE fail')\n"},
    "make test": {
        "Makefile": MAKE + "test:\n\t$(CC) -o test main.c\n\t./test fail\n",
        "test": "\x7fELF, from the user's own build",
    },
    "make check": {
        "configure.ac": "AC_INIT([app], [1])\nAM_INIT_AUTOMAKE([foreign])\nAC_PROG_CC\n"
        "AC_CONFIG_FILES([Makefile])\nAC_OUTPUT\n",
        "Makefile.am": "bin_PROGRAMS = app\napp_SOURCES = main.c\ncheck: app\n\t./app fail\n",
    },
}


@pytest.mark.parametrize(
    "name", [*list(FAILING)[:3], pytest.param("make check", marks=pytest.mark.long)]
)
def test_a_failing_rule_fails_the_command(tmp_path, name):
    if "Makefile.am" in FAILING[name]:
        require_tool("automake")
    done = crossarm("-C", write_files(tmp_path, PROJECT | FAILING[name]), "test", status=1)
    assert f"FAILED {name}" in done.stdout + done.stderr


@pytest.mark.parametrize(
    ("command", "file", "text"),
    [
        ("test", "Makefile", MAKE + "check: app\n\tcp app {home}/app\n\t./app\n"),
        ("test", "SConstruct", SCONS + "env.Alias('test', env.Install('{home}', app), './app')\n"),
        (
            "build",
            "SConstruct",
            SCONS + "Default(env.Command('x', env.Install('{home}', app), ''))\n",
        ),
    ],
)
def test_no_rule_installs_on_this_machine(tmp_path, command, file, text):
    home = write_files(tmp_path / "home", {"app": "mine"})
    project = write_files(tmp_path / "app", PROJECT | {file: text.format(home=home)})
    done = crossarm("-C", project, command, status=1)
    assert f"{home}/app" in done.stderr
    assert (home / "app").read_text() == "mine"
