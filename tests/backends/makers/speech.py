"""A recording of two sentences, and where Silero's voice-activity detector hears them."""

import json
import wave
import zipfile
from pathlib import Path

import numpy as np

from orchestrator.host import wheels
from tests.support.context import context

RATE, WINDOW, OVERLAP = 16000, 512, 64
PAUSE = RATE // 4
"""A shorter silence ends no stretch of speech, here and in the programs."""
_VOICE = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
_SENTENCES = ("ðə bˈɔːɹd ɪz ɹˈʌnɪŋ.", "ænd ˈɔːl ɪts ˈænsɚz ɑːɹ ɹˈaɪt.")  # noqa: RUF001 - IPA


def save_detector(path):
    """From its makers' wheel."""
    name, wanted = "silero_vad-6.3-py3-none-any.whl", ["silero-vad==6.3"]
    sha256 = "4ac390372ab796e13051684f3f61bb87e2ee49ed947626285f4d55a19e6a3b90"
    wheel = wheels.fetch(context().cache, name, sha256, wanted, context().progress, "pin it again")
    path.write_bytes(zipfile.Path(wheel, "silero_vad/data/silero_vad.onnx").read_bytes())
    return path


def recording():
    """A Piper voice speaks. Around the sentences is a tone, which is as loud and is no speech."""
    from huggingface_hub import hf_hub_download
    from onnxruntime import InferenceSession

    model, settings = (hf_hub_download("rhasspy/piper-voices", _VOICE + s) for s in ("", ".json"))
    voice, settings = InferenceSession(model), json.loads(Path(settings).read_bytes())
    tone = 0.1 * np.sin(np.arange(RATE) * 2 * np.pi * 1000 / RATE)
    parts = [tone]
    for sentence in _SENTENCES:
        ids = [settings["phoneme_id_map"][each][0] for each in "_".join(f"^{sentence}$")]
        scales = np.array([0, 1, 0], np.float32)  # no noise, so that it is the same every time
        inputs = {"input": [ids], "input_lengths": [len(ids)], "scales": scales}
        spoken = voice.run(None, inputs)[0].ravel()
        places = np.arange(0, len(spoken), settings["audio"]["sample_rate"] / RATE)
        parts += [np.interp(places, np.arange(len(spoken)), spoken), tone]
    return (np.concatenate(parts) * 32767).astype("<i2")


def save_wave(path, samples):
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, RATE, 0, "NONE", ""))
        file.writeframes(samples.tobytes())
    return path


def heard(detector, samples):
    """The sample at which each stretch of speech starts and ends, by ONNX Runtime's own package."""
    from onnxruntime import InferenceSession

    session, state, is_speech = InferenceSession(detector), np.zeros((2, 1, 128), np.float32), []
    windows = np.lib.stride_tricks.sliding_window_view(samples / 32768, OVERLAP + WINDOW)[::WINDOW]
    for window in windows.astype(np.float32):
        inputs = {"input": window[None], "state": state, "sr": np.array(RATE)}
        chance, state = session.run(None, inputs)
        is_speech.append(chance.item() > 0.5)
    speech = np.flatnonzero(is_speech) * WINDOW
    stretches = np.split(speech, np.flatnonzero(np.diff(speech) > PAUSE) + 1)
    return [edge for each in stretches for edge in (each[0], each[-1] + WINDOW)]
