import tempfile
from pathlib import Path

import pytest

from tests.support import team


@pytest.fixture
def machine():
    """Makes machines. pytest's own folders would be closed to a distccd that has given up root."""
    with tempfile.TemporaryDirectory(prefix="crossarm-team-") as name:
        Path(name).chmod(0o755)
        yield lambda place, files=team.PROJECT: team.new_machine(Path(name, place), files)
