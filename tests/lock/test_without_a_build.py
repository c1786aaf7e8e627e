"""Commands that plan no build follow the project's lock too."""

import pytest

from tests.support import models
from tests.support.locks import relock, write_manifest
from tests.support.projects import crossarm, write_files


def test_audit_judges_a_model_by_the_locked_release(tmp_path):
    write_manifest(tmp_path, prebuilt={"onnxruntime": {"release": "1.21.1"}})
    relock(tmp_path)
    write_manifest(tmp_path, prebuilt=["onnxruntime"])
    (tmp_path / "models").mkdir()
    (tmp_path / "models/a.onnx").write_bytes(models.onnx(ir=11))
    done = crossarm("audit", "a.onnx", "--target", "rpi4", cwd=tmp_path / "models", status=1)
    assert "ONNX Runtime 1.21.1 cannot read a.onnx" in done.stdout


@pytest.mark.parametrize("command", [("audit", ".", "--target", "rpi4"), ("doctor",)])
def test_a_lock_that_cannot_be_followed_stops_the_command(tmp_path, command):
    write_manifest(tmp_path)
    write_files(tmp_path, {"crossarm.lock": "format: 99\n"})
    assert "crossarm.lock has format 99" in crossarm(*command, cwd=tmp_path, status=2).stderr
