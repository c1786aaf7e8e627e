"""The ONNX Runtime example's programs and models."""

import json
import sys

import numpy as np
import yaml

from tests.support.projects import CHECKOUT, crossarm, shell

EXAMPLE = CHECKOUT / "examples/onnxruntime-acl"
ACL_PROVIDER = "ACLExecutionProvider"


def with_models(project):
    from PIL import Image
    from skimage import data

    Image.fromarray(data.chelsea()).save(project / "cat.png")
    shell(sys.executable, EXAMPLE / "prepare.py", project / "cat.png", project / "models")
    return project


def edit_manifest(project, change):
    file = project / "crossarm.yaml"
    manifest = yaml.safe_load(file.read_text())
    change(manifest)
    file.write_text(json.dumps(manifest))
    return project


def run(project, program, *arguments, profile=None):
    env = {"PROFILE": str(profile / "profile")} if profile else {}
    done = crossarm("-C", project, "run", program, "--", *arguments, env=env)
    assert "cortex-a72" in done.stderr
    return done.stdout


def providers(folder, operator):
    """Where ONNX Runtime's own profile says that each such node ran."""
    events = json.loads(next(folder.glob("profile*.json")).read_text())
    nodes = (event["args"] for event in events if "provider" in event["args"])
    return [node["provider"] for node in nodes if operator in node["op_name"]]


def resnet_files(project):
    return [project / "models" / name for name in ("resnet18.onnx", "labels.txt", "picture.ppm")]


def largest_error(project, printed):
    """Of what classify printed, against the makers' build."""
    import onnxruntime
    from PIL import Image

    model, _, picture = resnet_files(project)
    pixels = np.asarray(Image.open(picture)) / 255
    pixels = (pixels - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225)
    planes = pixels.transpose(2, 0, 1)[None].astype(np.float32)
    expected = onnxruntime.InferenceSession(model).run(None, {"input": planes})[0][0]
    rows = (line.split("\t") for line in printed.splitlines())
    logits = {int(number): float(logit) for number, logit, _ in rows}
    return float(np.abs([logits[number] for number in range(1000)] - expected).max())
