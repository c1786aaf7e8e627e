"""llama.cpp's own programs, in a project that has nothing else, on a real model."""

import json
import socket
import subprocess
import sys
import time
from urllib.request import ProxyHandler, build_opener

import pytest

from tests.support.projects import crossarm, stage_of, write_files

pytestmark = pytest.mark.backends

PROGRAMS = ["llama-bench", "llama-cli", "llama-server"]
# Without a template of its own, a model is prompted in ChatML, which is this one's too.
QUESTION = "What is the capital of France?"
SMALL = ("--ctx-size", 256, "--threads", 1, "--temp", 0, "--no-warmup")


def project_with(folder, programs):
    manifest = {"name": "chat", "targets": ["rpi5"]}
    manifest["requires"] = {"llama.cpp": {"programs": programs}}
    write_files(folder, {"crossarm.yaml": json.dumps(manifest)})
    crossarm("-C", folder, "build")
    return folder


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    return project_with(tmp_path_factory.mktemp("chat"), PROGRAMS)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    from tests.backends.smollm import SmolLm  # only `make test-backends` installs what it needs

    return SmolLm().write_gguf(tmp_path_factory.mktemp("gguf") / "smollm.gguf", "Q4_0")


def test_they_are_staged_and_pass_the_audit(project):
    stage = stage_of(project, "rpi5")
    assert sorted(path.name for path in stage.glob("bin/*")) == PROGRAMS
    report = json.loads(crossarm("audit", stage, "--target", "rpi5", "--format", "json").stdout)
    assert [each for each in report["findings"] if each["severity"] != "note"] == []


def test_a_project_gets_only_the_program_that_it_lists(tmp_path):
    stage = stage_of(project_with(tmp_path, ["llama-bench"]), "rpi5")
    assert [path.name for path in stage.glob("bin/*")] == ["llama-bench"]
    assert not [*stage.glob("lib/*server*"), *stage.glob("lib/*mtmd*")]


def test_llama_cli_answers_with_kleidiais_kernels(project, model):
    asked = ("--model", model, "--prompt", QUESTION, "--single-turn", "--predict", 10, *SMALL)
    done = crossarm("-C", project, "profile", "llama-cli", "--format", "json", "--", *asked)
    assert " Paris" in done.stderr  # lines of progress may fall between its tokens
    profile = json.loads(done.stdout)
    kernels = {
        each["name"]: each["instructions"]
        for each in profile["functions"]
        if each["name"].startswith("kai_") and "dotprod" in each["name"]
    }
    assert sum(kernels.values()) > profile["totals"]["instructions"] / 4
    for shape in ("16x4", "1x4"):  # for the prompt, and for each next token
        assert any(f"_{shape}_neon" in name for name in kernels)


def test_llama_bench_measures_a_prompt_and_a_generation(project, model):
    sizes = ("--n-prompt", 2, "--n-gen", 1, "--repetitions", 1, "--threads", 1, "--no-warmup")
    arguments = ("--model", model, *sizes, "--output", "json")
    rows = json.loads(crossarm("-C", project, "run", "llama-bench", "--", *arguments).stdout)
    assert [(row["n_prompt"], row["n_gen"]) for row in rows] == [(2, 0), (0, 1)]
    assert all(row["avg_ts"] > 0 for row in rows)


def test_llama_server_answers_a_request(project, model):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        host, port = probe.getsockname()
    arguments = ("--model", model, "--host", host, "--port", port, *SMALL)
    command = (sys.executable, "-m", "orchestrator", "-C", project, "run", "llama-server", "--")
    client, address = build_opener(ProxyHandler({})), f"http://{host}:{port}"
    with subprocess.Popen(list(map(str, (*command, *arguments)))) as server:
        try:
            while not is_healthy(client, address):
                assert server.poll() is None
                time.sleep(1)
            request = json.dumps({"prompt": "One, two, three,", "n_predict": 1}).encode()
            with client.open(f"{address}/completion", request) as answer:
                assert json.load(answer)["content"] == " four"
        finally:
            server.terminate()


def is_healthy(client, address):
    try:
        with client.open(f"{address}/health"):
            return True
    except OSError:
        return False
