import os
import subprocess

import pytest


@pytest.fixture(scope="module", autouse=True)
def _no_processes():
    def refuse(*_arguments, **_options):
        pytest.fail("a unit test may start no process; move it out of tests/unit")

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(subprocess.Popen, "__init__", refuse)
        for name in ("fork", "posix_spawn", "posix_spawnp", "system"):
            patch.setattr(os, name, refuse)
        yield
