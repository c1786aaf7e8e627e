import pytest

from orchestrator.config.lock.held import hold


@pytest.fixture(autouse=True)
def _nothing_held_and_no_engine(tmp_path, monkeypatch):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/no-engine")
    monkeypatch.delenv("CROSSARM_BASE_IMAGE", raising=False)
    yield
    hold(None)
