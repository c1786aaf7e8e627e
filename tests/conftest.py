import functools
import os
import resource
import signal

import platformdirs
import pytest

from orchestrator.host import credentials
from tests.support.projects import Staged, copy_project, crossarm, stage_of
from tests.support.tools import plain_tools

# Toolchains are kept between runs, but apart from the cache of the user's own builds.
os.environ.setdefault("CROSSARM_HOME", str(platformdirs.user_cache_path("crossarm-tests")))

# No test may reach a developer's own engine.
os.environ["DOCKER_HOST"] = f"unix://{os.devnull}/docker.sock"

# Nor a public server: sources come from the machine's mirror, or CROSSARM_DEBIAN_MIRROR.
os.environ["CROSSARM_PUBLIC_ROUTES"] = "0"

# Nor Microsoft's, to which its ONNX Runtime reports from 1.29.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

# OpenBLAS would take this machine's kernels on every emulated CPU.
os.environ.pop("OPENBLAS_CORETYPE", None)

# A shell's background job ignores Ctrl-C, and so would every command that its tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)

# Many tests crash a program on purpose.
resource.setrlimit(resource.RLIMIT_CORE, (0, resource.getrlimit(resource.RLIMIT_CORE)[1]))


@pytest.fixture(autouse=True)
def _no_secrets_of_other_tests(monkeypatch):
    monkeypatch.setattr(credentials, "_secrets", [])


@pytest.fixture(scope="session")
def arm_tools(tmp_path_factory):
    return plain_tools("rpi4", tmp_path_factory.mktemp("arm-tools"))


@pytest.fixture(scope="session")
def native_tools(tmp_path_factory):
    return plain_tools("native", tmp_path_factory.mktemp("native-tools"))


@pytest.fixture(scope="session")
def staged(tmp_path_factory):
    """Builds a copy of a project folder, once for each target."""

    @functools.cache
    def build(source, target):
        project = copy_project(source, tmp_path_factory.mktemp(source.name))
        crossarm("-C", project, "build", "--target", target)
        return Staged(stage_of(project, target), target)

    return build
