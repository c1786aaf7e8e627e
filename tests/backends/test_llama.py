"""llama.cpp on the ggml recipe, and the llama template, against a numpy pass of a real model."""

import functools
import json

import numpy as np
import pytest

from orchestrator.binary.elf.reader import read_elf
from tests.backends.driver import build_driver, floats
from tests.support.projects import crossarm, write_files

pytestmark = pytest.mark.backends

PROMPT = "The capital of France is"
STEPS = 3


@pytest.fixture(scope="module")
def model():
    from tests.backends.smollm import SmolLm  # only `make test-backends` installs what it needs

    return SmolLm()


@pytest.fixture(scope="module")
def gguf_file(model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("gguf")
    return functools.cache(lambda kind: model.write_gguf(folder / f"{kind}.gguf", kind))


def build(folder, target):
    links, requires = {"llama": "llama", "ggml": "ggml::ggml"}, {"llama.cpp": {}, "ggml": {}}
    return build_driver(folder, "llama.cpp", target, links, requires=requires)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    return functools.cache(lambda target: build(tmp_path_factory.mktemp("llama"), target))


def check_logits(driver, model, file):
    tokens, *steps = driver.exchange(file, STEPS, blobs=[PROMPT.encode()])
    prompt = model.tokenizer.encode(PROMPT).ids
    assert list(np.frombuffer(tokens, np.int32)) == prompt
    expected = model.logits(model.greedy(prompt, STEPS - 1))[-STEPS:]
    np.testing.assert_allclose(list(map(floats, steps)), expected, rtol=0, atol=1e-3)


@pytest.mark.parametrize("target", ["rpi4", "native"])
def test_it_passes_the_audit_and_its_logits_match_numpy(built, model, gguf_file, target):
    assert built(target).audit_findings() == []
    check_logits(built(target), model, gguf_file("F32"))


def test_a_program_that_requires_both_has_one_ggml(built):
    driver = built("rpi4")
    base = driver.library("ggml-base").name
    assert base in driver.needs()
    assert base in read_elf(driver.library("llama")).needed


def test_boards_share_the_library_but_not_its_ggml(built):
    for name, count in (("llama", 1), ("ggml-cpu", 2)):
        assert len({built(board).library(name).read_bytes() for board in ("rpi4", "rpi5")}) == count


def test_a_shared_library_with_a_ggml_of_its_own_is_refused(tmp_path):
    requires = {"llama.cpp": {}, "ggml": {"options": {"shared": False}}}
    manifest = {"name": "two", "targets": ["rpi4"], "requires": requires}
    write_files(tmp_path, {"crossarm.yaml": json.dumps(manifest), "CMakeLists.txt": ""})
    done = crossarm("-C", tmp_path, "build", "--dry-run", status=None)
    assert done.returncode != 0
    assert all(word in done.stderr for word in ("llama.cpp", "ggml", "shared"))


@pytest.fixture(scope="module")
def starter(tmp_path_factory):
    folder = tmp_path_factory.mktemp("starter") / "chat"
    crossarm("init", folder, "--template", "llama")
    return folder


@pytest.mark.parametrize("target", ["rpi4", "rpi5", "native"])
def test_the_template_continues_a_prompt_as_numpy_does(starter, model, gguf_file, target):
    prompt = "One, two, three,"
    arguments = (gguf_file("Q8_0"), prompt, STEPS)
    done = crossarm("-C", starter, "run", "--target", target, "--", *arguments)
    expected = model.greedy(model.tokenizer.encode(prompt).ids, STEPS)
    assert done.stdout == model.tokenizer.decode(expected) + "\n"


def test_the_template_works_before_it_has_a_model(starter):
    assert "NEON = 1" in crossarm("-C", starter, "run", "--target", "rpi4").stdout
    crossarm("-C", starter, "test", "--target", "rpi4")
    missing = crossarm("-C", starter, "run", "--target", "rpi4", "--", "absent.gguf", status=1)
    assert "error: cannot load absent.gguf" in missing.stderr
