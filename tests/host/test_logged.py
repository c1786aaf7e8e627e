"""The lines of a build's log that are shown."""

import pytest

from orchestrator.host.logged import first_error

NOISE = [f"step {number}" for number in range(30)]


@pytest.mark.parametrize(
    "failure",
    [
        ["ln: failed to create symbolic link 'a': File exists", "make: *** [Makefile:2] Error 1"],
        ["./gen.sh: 3: m4: not found", "make[2]: *** [Makefile:9] Error 127"],
        ['meson.build:3:0: ERROR: Dependency "x" not found', "A full log can be found"],
        ["a.c:1:1: error: expected ';'", "make: *** [Makefile:2] Error 1"],
    ],
)
def test_the_cause_is_shown_wherever_the_tool_puts_it(failure):
    assert failure[0] in first_error([*NOISE, *failure, *NOISE])
