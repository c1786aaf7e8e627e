from pathlib import Path

import pytest

from orchestrator.host import outputs
from orchestrator.host.errors import InputError


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("file").touch()
    Path("to-new").symlink_to("new")
    Path("to-nowhere").symlink_to("file/x")


@pytest.mark.parametrize("name", ["file", "new", "new/deep/x", "to-new", "/dev/null"])
def test_a_file_that_can_be_written_passes_and_nothing_is_made(name):
    outputs.check_file(Path(name), "--json", outputs.never_ours, force=False)
    assert not Path("new").exists()


@pytest.mark.parametrize("name", [".", "file/x", "file/deep/x", "to-nowhere"])
def test_one_that_cannot_is_refused_by_its_option(name):
    with pytest.raises(InputError, match="--json"):
        outputs.check_file(Path(name), "--json", outputs.never_ours, force=False)


@pytest.mark.parametrize("name", ["file", "file/x", "to-nowhere"])
def test_a_folder_that_cannot_be_made_is_refused(name):
    with pytest.raises(InputError, match="cannot write"):
        outputs.check_folder(Path(name), "--output")
