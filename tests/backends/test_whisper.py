"""whisper.cpp beside llama.cpp, on real speech with Whisper tiny."""

import wave

import numpy as np
import pytest

from orchestrator.binary.elf.reader import read_elf
from tests.backends.driver import build_driver
from tests.support import whisper_tiny
from tests.support.projects import Staged

pytestmark = pytest.mark.backends

# Five seconds, as the whole thirty take minutes under QEMU. With so short a context, the model
# may miss the end and repeat itself.
AUDIO_CONTEXT = 256


@pytest.fixture(scope="module")
def driver(tmp_path_factory):
    requires = {"whisper.cpp": {"programs": ["whisper-cli"]}, "llama.cpp": {}}
    links = {"whisper": "whisper", "llama": "llama"}
    folder = tmp_path_factory.mktemp("whisper")
    return build_driver(folder, "whisper.cpp", "rpi5", links, requires=requires)


@pytest.fixture(scope="module")
def speech(tmp_path_factory):
    return whisper_tiny.write_speech(tmp_path_factory.mktemp("speech") / "speech.wav")


def words(text):
    return text.decode().strip(" .\n").lower()


def test_the_stage_passes_the_audit_and_has_one_ggml(driver):
    assert driver.audit_findings() == []
    staged = sorted(path.name.partition(".")[0] for path in driver.stage.glob("lib/*ggml*"))
    assert staged == ["libggml", "libggml-base", "libggml-cpu"]
    for name in ("whisper", "llama"):
        assert driver.library("ggml-base").name in read_elf(driver.library(name)).needed


def test_whisper_cli_transcribes_a_sentence(driver, speech, tmp_path):
    model = whisper_tiny.write_model(tmp_path / "tiny.bin", "Q8_0")
    arguments = ("--model", model, "--file", speech, "--audio-ctx", AUDIO_CONTEXT, "--threads", 1)
    greedy = ("--beam-size", 1, "--best-of", 1, "--no-fallback")
    done = Staged(driver.stage, driver.target).run(*arguments, *greedy, program="whisper-cli")
    assert done.returncode == 0, done.stderr.decode()
    _times, text = done.stdout.split(b"]")
    assert words(text) == whisper_tiny.SENTENCE


def test_one_program_hears_a_sentence_and_hands_it_to_llama(driver, speech, tmp_path):
    """With Q4_0 weights, which KleidiAI takes."""
    from tests.backends.smollm import SmolLm  # only `make test-backends` installs what it needs

    smollm = SmolLm()
    models = (
        whisper_tiny.write_model(tmp_path / "tiny.bin", "Q4_0"),
        smollm.write_gguf(tmp_path / "smollm.gguf", "Q8_0"),
    )
    with wave.open(str(speech)) as file:
        samples = np.frombuffer(file.readframes(file.getnframes()), np.int16) / np.float32(2**15)
    length = len(whisper_tiny.SENTENCE.split())
    text, tokens = driver.exchange(*models, AUDIO_CONTEXT, length, blobs=[samples])
    assert words(text) == whisper_tiny.SENTENCE
    assert list(np.frombuffer(tokens, np.int32)) == smollm.tokenizer.encode(text.decode()).ids
