"""SmolLM2-135M from the model hub: as a GGUF file, and computed by numpy."""

import json
from pathlib import Path

import gguf
import numpy as np
import safetensors
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

from tests.backends.convnet import softmax

REPOSITORY = "HuggingFaceTB/SmolLM2-135M-Instruct"


def _download(name):
    return Path(hf_hub_download(REPOSITORY, name))


def _from_bfloat16(tensor):
    assert tensor["dtype"] == "BF16"
    bits = np.frombuffer(tensor["data"], np.uint16).astype(np.uint32) << 16
    return bits.view(np.float32).reshape(tensor["shape"])


class SmolLm:
    def __init__(self):
        self.config = json.loads(_download("config.json").read_text())
        self.heads = self.config["num_attention_heads"]
        self.head_size = self.config["hidden_size"] // self.heads
        self.tokenizer_file = _download("tokenizer.json")
        self.tokenizer = Tokenizer.from_file(str(self.tokenizer_file)).compile()
        tensors = safetensors.deserialize(_download("model.safetensors").read_bytes())
        self.weights = {name: _from_bfloat16(tensor) for name, tensor in tensors}

    def logits(self, tokens):
        """One row for each token."""
        embeddings = self.weights["model.embed_tokens.weight"]
        state = embeddings[tokens]
        for index in range(self.config["num_hidden_layers"]):
            layer = f"model.layers.{index}"
            state = state + self._attend(self._norm(state, f"{layer}.input_layernorm"), layer)
            inner = self._norm(state, f"{layer}.post_attention_layernorm")
            gate, up = (self._dense(inner, f"{layer}.mlp.{name}_proj") for name in ("gate", "up"))
            silu = gate * (1 + np.tanh(gate / 2)) / 2
            state = state + self._dense(silu * up, f"{layer}.mlp.down_proj")
        return self._norm(state, "model.norm") @ embeddings.T

    def greedy(self, tokens, count):
        tokens = list(tokens)
        for _ in range(count):
            tokens.append(int(self.logits(tokens)[-1].argmax()))
        return tokens

    def _dense(self, state, name):
        return state @ self.weights[f"{name}.weight"].T

    def _norm(self, state, name):
        power = (state**2).mean(axis=-1, keepdims=True) + self.config["rms_norm_eps"]
        return state / np.sqrt(power) * self.weights[f"{name}.weight"]

    def _attend(self, state, layer):
        def heads(name):
            values = self._dense(state, f"{layer}.self_attn.{name}_proj")
            values = values.reshape(len(state), -1, self.head_size).swapaxes(0, 1)
            return values.repeat(self.heads // len(values), axis=0)

        scores = self._rotate(heads("q")) @ self._rotate(heads("k")).swapaxes(1, 2)
        scores = np.where(np.tri(len(state), dtype=bool), scores / self.head_size**0.5, -np.inf)
        mixed = (softmax(scores) @ heads("v")).swapaxes(0, 1).reshape(state.shape)
        return self._dense(mixed, f"{layer}.self_attn.o_proj")

    def _rotate(self, heads):
        speeds = self.config["rope_theta"] ** -(np.arange(0, self.head_size, 2) / self.head_size)
        angles = np.outer(np.arange(heads.shape[1]), speeds).astype(np.float32)
        first, second = np.split(heads, 2, axis=-1)
        cos, sin = np.cos(angles), np.sin(angles)
        return np.concatenate([first * cos - second * sin, second * cos + first * sin], axis=-1)

    def write_gguf(self, path, kind):
        writer = gguf.GGUFWriter(path, "llama")
        self._describe_network(writer)
        self._describe_tokenizer(writer)
        names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, self.config["num_hidden_layers"])
        for name, values in self.weights.items():
            if name.endswith(("q_proj.weight", "k_proj.weight")):
                # llama.cpp rotates neighbours in a head, where these weights pair its halves.
                halves = values.reshape(-1, 2, self.head_size // 2, values.shape[1])
                values = halves.swapaxes(1, 2).reshape(values.shape)
            stored = gguf.GGMLQuantizationType[kind if values.ndim == 2 else "F32"]
            new_name = names.get_name(name, try_suffixes=[".weight"])
            writer.add_tensor(new_name, gguf.quantize(values, stored), raw_dtype=stored)
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
        writer.close()
        return path

    def _describe_network(self, writer):
        writer.add_block_count(self.config["num_hidden_layers"])
        writer.add_context_length(self.config["max_position_embeddings"])
        writer.add_embedding_length(self.config["hidden_size"])
        writer.add_feed_forward_length(self.config["intermediate_size"])
        writer.add_head_count(self.heads)
        writer.add_head_count_kv(self.config["num_key_value_heads"])
        writer.add_layer_norm_rms_eps(self.config["rms_norm_eps"])
        writer.add_rope_freq_base(self.config["rope_theta"])

    def _describe_tokenizer(self, writer):
        described = json.loads(self.tokenizer_file.read_text(encoding="utf-8"))
        numbers = described["model"]["vocab"]
        special = {token["content"] for token in described["added_tokens"]}
        words = sorted(numbers, key=numbers.get)
        writer.add_tokenizer_model("gpt2")
        writer.add_tokenizer_pre("smollm")
        writer.add_token_list(words)
        writer.add_token_types(
            [gguf.TokenType.CONTROL if w in special else gguf.TokenType.NORMAL for w in words]
        )
        writer.add_token_merges(described["model"]["merges"])
        writer.add_bos_token_id(self.config["bos_token_id"])
        writer.add_eos_token_id(self.config["eos_token_id"])
        writer.add_add_bos_token(False)
