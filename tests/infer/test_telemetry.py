"""From 1.29, ONNX Runtime's own builds report to Microsoft. crossarm's use of them must not."""

import pytest

from tests.support import onnx_graphs
from tests.support.package_index import Packages
from tests.support.projects import crossarm

pytestmark = pytest.mark.long

SAYS_ITS_SETTING = "import os; raise SystemExit('told ' + os.environ['ORT_DISABLE_TELEMETRY'])"


def test_it_is_off_before_the_package_is_imported(tmp_path):
    files = {"onnxruntime/__init__.py": SAYS_ITS_SETTING}
    wheel = Packages(tmp_path / "wheels").wheel("onnxruntime", "1.21.1", "numpy", files=files)
    model = onnx_graphs.perceptron(tmp_path / "model.onnx")
    for words in (("infer", model, "--runtime", wheel), ("audit", wheel, "--run")):
        done = crossarm(*words, "--target=native", env={"ORT_DISABLE_TELEMETRY": "0"}, status=None)
        assert "told 1" in done.stdout + done.stderr
