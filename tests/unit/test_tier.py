import os

import pytest

from orchestrator.host import process


def test_no_process_can_be_started_here():
    with pytest.raises(pytest.fail.Exception, match="may start no process"):
        process.capture(["true"], env=os.environ)
