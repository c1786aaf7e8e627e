"""Whisper tiny from the model hub in whisper.cpp's file format, and a sentence for it to hear."""

import json
import struct
import tarfile
import wave
from pathlib import Path

import gguf
import numpy as np
from gguf.vocab import bytes_to_unicode
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file

from orchestrator.config.recipes import recipes
from orchestrator.packages import archives
from tests.support.context import context

SENTENCE = "ask what you can do for your country"

_MAGIC = 0x67676D6C
_FILE_TYPES = {"F16": 1, "Q4_0": 2002, "Q8_0": 2007}  # the thousands are the quantisation's version
_SIZES = (
    *("vocab_size", "max_source_positions", "d_model", "encoder_attention_heads", "encoder_layers"),
    *("max_target_positions", "d_model", "decoder_attention_heads", "decoder_layers"),
    "num_mel_bins",
)
_RENAMED = {
    "model.": "",
    "encoder.layer_norm": "encoder.ln_post",
    "decoder.layer_norm": "decoder.ln",
    "embed_positions.weight": "positional_embedding",
    "embed_tokens": "token_embedding",
    "layers": "blocks",
    "final_layer_norm": "mlp_ln",
    "_layer_norm": "_ln",
    "self_attn": "attn",
    "encoder_attn": "cross_attn",
    "q_proj": "query",
    "k_proj": "key",
    "v_proj": "value",
    "out_proj": "out",
    "fc1": "mlp.0",
    "fc2": "mlp.2",
}


def write_model(path, kind):
    config, numbers = _json("config.json"), _json("vocab.json")
    filters = np.array(_json("preprocessor_config.json")["mel_filters"], np.float32)
    byte_of = {letter: byte for byte, letter in bytes_to_unicode().items()}
    with path.open("wb") as file:
        file.write(_integers(_MAGIC, *(config[size] for size in _SIZES), _FILE_TYPES[kind]))
        file.write(_integers(*filters.shape) + filters.tobytes() + _integers(len(numbers)))
        for word in sorted(numbers, key=numbers.get):
            file.write(_integers(len(word)) + bytes(map(byte_of.get, word)))
        for name, values in load_file(_download("model.safetensors")).items():
            file.write(_tensor(name, values, kind))
    return path


def write_speech(path):
    """The last three seconds of the sample in whisper.cpp's source, from Kennedy's inauguration."""
    recipe = recipes()["whisper.cpp"]
    with tarfile.open(archives.fetch(recipe.sources[recipe.versions[0]], context())) as source:
        member = next(m for m in source if m.name.endswith("whisper.cpp/samples/jfk.wav"))
        with wave.open(source.extractfile(member)) as whole, wave.open(str(path), "wb") as part:
            part.setparams(whole.getparams())
            whole.setpos(8 * whole.getframerate())
            part.writeframes(whole.readframes(whole.getnframes()))
    return path


def _tensor(name, values, kind):
    for theirs, ours in _RENAMED.items():
        name = name.replace(theirs, ours)
    if values.ndim == 1 or "positional" in name:
        kind = "F32"
    if "conv" in name:
        values, kind = (values[:, None], "F32") if values.ndim == 1 else (values, "F16")
    stored = gguf.GGMLQuantizationType[kind]
    header = _integers(values.ndim, len(name), stored, *reversed(values.shape))
    return header + name.encode() + gguf.quantize(values, stored).tobytes()


def _integers(*values):
    return struct.pack(f"<{len(values)}i", *values)


def _download(name):
    return hf_hub_download("openai/whisper-tiny", name)


def _json(name):
    return json.loads(Path(_download(name)).read_text(encoding="utf-8"))
