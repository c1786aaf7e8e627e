"""Published packages, built for two boards, installed by Debian's own pip, and put to work."""

import functools
import json
import struct
from contextlib import nullcontext

import numpy as np
import pytest

from orchestrator.binary.arm.opcodes import find_features
from orchestrator.build.programs import Call
from orchestrator.config.python import choose
from orchestrator.config.sysroots import PackageRoot
from orchestrator.config.targets import find_target
from orchestrator.contract.target import Arch, Roofs
from orchestrator.measure.profile import counting
from orchestrator.measure.profile.workloads import Workload
from orchestrator.python import interpreter, resolution
from orchestrator.python.resolution import Requirements
from tests.support.context import context
from tests.support.projects import crossarm, shell, write_files
from tests.support.wheel_projects import PROJECTS, binaries, wheels, with_pyo3

pytestmark = [pytest.mark.long, pytest.mark.parametrize("target", ["rpi5", "rpi4"])]


@functools.cache
def debian(target, *packages):
    root = PackageRoot(Arch.AARCH64, "bookworm", ("python3-pip", *packages))
    return interpreter.install(choose(find_target(target)), context(), root)


def python(board, folder, *arguments):
    env = board.launcher.environment() | board.variables(folder / "none")
    env["PYTHONPATH"] = str(folder / "site")
    return shell(*board.launcher.prefix, board.program, *arguments, cwd=folder, env=env).stdout


def pip_install(board, folder, wheel):
    asked = Requirements((wheel.as_uri(),))
    chosen = resolution.resolve(asked, board.python, context())
    files = [resolution.fetch(each, asked, board.python, context()) for each in chosen]
    links = [f"--find-links={each.parent}" for each in files]
    options = ["--no-index", "--no-compile", "--target=site", *links]
    python(board, folder, "-m", "pip", "--isolated", "install", *options, wheel)


def work(target, folder, source, code, *, packages=(), env=None):
    (wheel,) = wheels(folder, source, "--target", target, env=env)
    pip_install(board := debian(target, *packages), folder, wheel)
    return python(board, folder, "-c", code).strip()


def test_markupsafe_escapes_in_c(tmp_path, target):
    code = "from markupsafe._speedups import _escape_inner as e; print(e('<é & b>'))"
    assert work(target, tmp_path, "markupsafe==3.0.3", code) == "&lt;é &amp; b&gt;"


def test_pyyaml_says_that_it_went_without_libyaml(tmp_path, target):
    done = crossarm("wheel", "pyyaml==6.0.3", "--target", target, cwd=tmp_path)
    assert "holds no compiled code" in done.stderr
    pip_install(debian(target), tmp_path, tmp_path / done.stdout.strip())
    code = "import yaml; print(yaml.__with_libyaml__, yaml.safe_load('a: [1, b]'))"
    assert python(debian(target), tmp_path, "-c", code) == "False {'a': [1, 'b']}\n"


def test_pyyaml_parses_with_the_libyaml_of_a_sysroot(tmp_path, target):
    write_files(tmp_path, {"crossarm.yaml": "name: app\nsysroot: {packages: [libyaml-dev]}\n"})
    code = "import yaml; print(yaml.load('a: [1, b]', yaml.CSafeLoader))"
    said = work(target, tmp_path, "pyyaml==6.0.3", code, packages=["libyaml-0-2"])
    assert said == "{'a': [1, 'b']}"


def test_sentencepiece_trains_and_encodes(tmp_path, target):
    code = """if True:
        import sentencepiece as spm
        lines = [f"the quick brown fox {n} jumps over the lazy dog" for n in range(200)]
        spm.SentencePieceTrainer.train(
            sentence_iterator=iter(lines), model_prefix="m", vocab_size=60, model_type="bpe")
        model = spm.SentencePieceProcessor("m.model")
        pieces = model.encode("the lazy fox", out_type=str)
        print(len(pieces) < len("the lazy fox"), model.decode(pieces))
    """
    # Later releases fetch their C++ libraries from a git server.
    assert work(target, tmp_path, "sentencepiece==0.2.1", code) == "True the lazy fox"


def test_pywavelets_transforms(tmp_path, target):
    code = """if True:
        import pywt
        print([(2**0.5 * half).round(6).tolist() for half in pywt.dwt([1, 2, 3, 5], "haar")])
    """
    assert work(target, tmp_path, "pywavelets==1.8.0", code) == "[[3.0, 8.0], [-1.0, -2.0]]"


def test_rust_is_compiled_for_the_boards_cpu(tmp_path, target):
    source = write_files(tmp_path / "source", PROJECTS["maturin"])
    code = "import probe; print(probe.answer(), probe.has_dot_product())"
    said = work(target, tmp_path, source, code, env=with_pyo3(tmp_path / "cargo"))
    assert said == f"42 {target == 'rpi5'}"


WIDTH, TOKEN = 64, 100
WORDS = ["<unk>", "<s>", "</s>", *(f"<0x{byte:02X}>" for byte in range(256))]
GENERATE = f"""if True:
    import json, llama_cpp
    model = llama_cpp.Llama(
        "tiny.gguf", n_ctx=32, n_threads=1, n_threads_batch=1, logits_all=True, verbose=False)
    model.eval([{TOKEN}])
    json.dump(model.scores[0].tolist(), open("logits.json", "w"))
    assert model("ab", max_tokens=4, temperature=0)["usage"]["completion_tokens"] > 0
"""


def write_llama(path):
    """One layer of random Q8_0 weights. Gives the logits that follow TOKEN."""

    def text(value):
        return struct.pack("<Q", len(value)) + value.encode()

    def array(kind, items):
        return struct.pack("<IIQ", 9, kind, len(items)) + b"".join(items)

    numbers = {"block_count": 1, "context_length": 32, "attention.head_count": 2}
    numbers |= {"embedding_length": WIDTH, "feed_forward_length": WIDTH}
    kinds = [2, 3, 3, *[6] * 256]
    pairs = {
        **{f"llama.{key}": struct.pack("<II", 4, value) for key, value in numbers.items()},
        "llama.attention.layer_norm_rms_epsilon": struct.pack("<If", 6, 1e-5),
        "general.architecture": struct.pack("<I", 8) + text("llama"),
        "tokenizer.ggml.model": struct.pack("<I", 8) + text("llama"),
        "tokenizer.ggml.tokens": array(8, list(map(text, WORDS))),
        "tokenizer.ggml.token_type": array(5, [struct.pack("<i", each) for each in kinds]),
    }
    parts = ("attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down")
    rows = {"token_embd": len(WORDS), "output": len(WORDS), **{f"blk.0.{p}": WIDTH for p in parts}}
    random, scale, weights, infos, data = np.random.default_rng(1), 2**-9, {}, b"", b""
    for name in (*rows, "output_norm", "blk.0.attn_norm", "blk.0.ffn_norm"):
        infos += text(f"{name}.weight")
        if name in rows:
            values = random.integers(-127, 128, (rows[name], WIDTH), np.int8)
            weights[name.removeprefix("blk.0.")] = values * scale
            infos += struct.pack("<IQQIQ", 2, WIDTH, rows[name], 8, len(data))
            data += b"".join(struct.pack("<e", scale) + b.tobytes() for b in values.reshape(-1, 32))
        else:
            infos += struct.pack("<IQIQ", 1, WIDTH, 0, len(data))
            data += np.ones(WIDTH, np.float32).tobytes()
        data += bytes(-len(data) % 32)
    head = b"GGUF" + struct.pack("<IQQ", 3, len(rows) + 3, len(pairs))
    head += b"".join(text(key) + value for key, value in pairs.items()) + infos
    path.write_bytes(head + bytes(-len(head) % 32) + data)

    def normal(x):
        return x / np.sqrt(np.mean(x * x) + 1e-5)

    x = weights["token_embd"][TOKEN]
    x = x + weights["attn_output"] @ weights["attn_v"] @ normal(x)  # it attends only to itself
    gate, up = (weights[name] @ normal(x) for name in ("ffn_gate", "ffn_up"))
    return weights["output"] @ normal(x + weights["ffn_down"] @ (gate / (1 + np.exp(-gate)) * up))


def test_llama_cpp_gives_numpys_logits_with_the_boards_instructions(tmp_path, target, monkeypatch):
    (wheel,) = wheels(tmp_path, "llama-cpp-python==0.3.38", "--target", target)
    pip_install(board := debian(target), tmp_path, wheel)
    expected = write_llama(tmp_path / "tiny.gguf")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))

    def call(arguments):
        return nullcontext(Call(board.recorder(context()), board.program, arguments, tmp_path))

    workload = Workload(target, board.python.target, "python", tmp_path, call)
    options = counting.RunOptions(("-c", GENERATE), None, (), print)
    profile = counting.profile(workload, options, Roofs(), context())

    logits = json.loads((tmp_path / "logits.json").read_text())
    np.testing.assert_allclose(logits, expected, atol=0.1)
    kernels = [each for each in profile.functions if each.module.startswith("libggml-cpu")]
    executed = sum(each.counts.features.get("asimddp", 0) for each in kernels)
    assert kernels
    assert (executed > 1000) if target == "rpi5" else (executed == 0)
    library = binaries(wheel, tmp_path / "unpacked")["llama_cpp/lib/libggml-cpu.so"]
    code = library.section(".text")
    words = np.frombuffer(library.data[code.offset : code.offset + code.size], "<u4")
    found = find_features(words, {"asimddp"})
    assert bool(len(found.get("asimddp", ()))) == (target == "rpi5")
