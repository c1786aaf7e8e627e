import pytest

from orchestrator.config.roofs import roofs_of
from orchestrator.config.targets import find_target
from orchestrator.host.progress import Progress
from orchestrator.measure.profile import counting, workloads
from tests.support import fixtures
from tests.support.context import context


@pytest.fixture
def built(arm_tools, tmp_path):
    return lambda sources, script: fixtures.build(tmp_path, arm_tools, sources, script)


@pytest.fixture(scope="session")
def profiled():
    def profile(program, *arguments, target="rpi4", debug_folders=()):
        found, progress = find_target(target), Progress()
        workload = workloads.already_built(program, found, None, context(progress))
        request = counting.RunOptions(
            tuple(map(str, arguments)), None, debug_folders, lambda _: None
        )
        return counting.profile(workload, request, roofs_of(found.board), context(progress))

    return profile
