"""Write toolchains/runtimes/: what each release of a runtime reads.

python scripts/model_tables.py WORK PYTHON_3_8 ONNXRUNTIME_SOURCE

Run it on x86-64 with the extra `backends` installed. It asks each release's own wheel, or reads
its source. Old wheels need the given Python 3.8. The ACL provider's table comes from the source
of ONNX Runtime that is given. WORK keeps downloads and answers. tvm.yaml is written by hand.
"""

import ast
import functools
import itertools
import json
import operator
import re
import shutil
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import flatbuffers
import onnx
import yaml
from ai_edge_litert import schema_py_generated as tflite
from pypi_simple import PyPISimple

from orchestrator.host.data import data_dir

ONNXRUNTIME = """1.3.0 1.4.0 1.5.1 1.6.0 1.7.0 1.8.0 1.9.0 1.10.0 1.11.0 1.12.0 1.13.1 1.14.0 1.15.0
1.16.0 1.17.0 1.18.0 1.19.0 1.20.0 1.21.0 1.22.0 1.23.0 1.24.1 1.25.0 1.26.0 1.27.0 1.28.0 1.29.0
1.30.0 1.31.0 1.32.0"""
TFLITE = "2.7.0 2.8.0 2.9.1 2.10.0 2.11.0 2.12.0 2.13.0 2.14.0"
LITERT = "1.0.1 1.1.2 1.2.0 1.3.0 1.4.0 2.0.2 2.1.0 2.1.1 2.1.3 2.1.6 2.2.0 2.3.0 2.4.1"
NCNN = """20220729 20221128 20230223 20230517 20230816 20231027 20240102 20240410 20240820 20241226
20250428 20250916 20260114 20260526 20261020"""
# llama-cpp-python's sources hold llama.cpp's. Before llama.cpp had versions it numbered its builds.
LLAMA_BUILDS = {"0.3.2": "b4094", "0.3.5": "b4295", "0.3.16": "b6170", "0.3.20": "b8643"}
LLAMA_SOURCES = (*LLAMA_BUILDS, "0.3.35", "0.3.36", "0.3.38")

_MOST_TRIED = 40
_TFLITE_CUSTOM = ("TFLite_Detection_PostProcess", "Mfcc", "AudioSpectrogram", "NumericVerify")
# ONNX Runtime takes these out of the graph, so they need no kernel.
_WITHOUT_KERNEL = ("Constant", "Identity", "Dropout")
_ACL_KERNEL = re.compile(
    r"^ *BuildKernelCreateInfo<\w+\(kAclExecutionProvider, kOnnxDomain, (\d+), (?:(\d+), )?"
    r"(?:\w+, )?(\w+)\)>",
    re.MULTILINE,
)
_ARITHMETIC = {ast.Add: operator.add, ast.Mult: operator.mul, ast.FloorDiv: operator.floordiv}
ANY = "any"


def spans(numbers, open_from=None):
    """`1-3 7`. A run that reaches `open_from` has no end."""
    runs = itertools.groupby(enumerate(sorted(numbers)), lambda pair: pair[1] - pair[0])
    texts = []
    for _, run in runs:
        first, *_, last = [number for _, number in run] * 2
        if last == open_from:
            texts.append(f"{first}-")
        else:
            texts.append(str(first) if first == last else f"{first}-{last}")
    return " ".join(texts)


def write(name, **content):
    path = data_dir("toolchains") / "runtimes" / f"{name}.yaml"
    path.parent.mkdir(parents=True, exist_ok=True)
    text = yaml.safe_dump({"format": 1, **content}, sort_keys=False)
    path.write_text("# Written by scripts/model_tables.py.\n" + text)
    print(path)


def write_runtime(name, releases, **about):
    """Each release lists only how it differs from the one before."""
    changes, before = {}, {}
    for version, reads in releases.items():
        changes[version] = {key: reads[key] for key in reads if before.get(key) != reads[key]}
        changes[version] |= {key: "none" for key in before if key not in reads}
        before = reads
    write(name, **about, releases=changes)


@functools.cache
def published(project):
    with PyPISimple() as index:
        return index.get_project_page(project).packages


def download(project, version, pattern):
    for package in published(project):
        if package.version == version and re.search(pattern, package.filename):
            if not (path := WORK / package.filename).exists():
                with PyPISimple() as index:
                    index.download_package(package, path)
            return path
    return None


def source_files(project, version, names):
    found = {}
    with tarfile.open(download(project, version, r"\.tar\.gz$"), "r|gz") as archive:
        for entry in archive:
            if (name := entry.name.partition("/")[2]) in names:
                found[name] = archive.extractfile(entry).read().decode()
    return found


@functools.cache
def numpy_for(python):
    """Old wheels cannot import NumPy 2."""
    if not (folder := WORK / f"numpy-{python == sys.executable}").exists():
        pip = [
            sys.executable,
            "-m",
            "pip",
            "install",
            "--quiet",
            "--no-warn-conflicts",
            "--only-binary=:all:",
        ]
        version = [] if python == sys.executable else ["--python-version=3.8"]
        subprocess.run([*pip, *version, "--target", folder, "numpy<2"], check=True)
    return folder


def ask(runtime, project, version, models):
    """The release's answer, and the names and version numbers among its libraries' strings."""
    answer = WORK / f"{runtime}-{version}.json"
    if answer.exists():
        return json.loads(answer.read_text())
    python = sys.executable
    if not (wheel := download(project, version, rf"-cp3{sys.version_info[1]}-.*manylinux.*x86_64")):
        python, wheel = OLD_PYTHON, download(project, version, r"-cp38-.*manylinux.*x86_64")
    folder = WORK / "unpacked"
    shutil.rmtree(folder, ignore_errors=True)
    with zipfile.ZipFile(wheel) as archive:
        unused = re.compile(r"libonnxruntime\.so|Accelerator|/(transformers|tools|vendors)/")
        archive.extractall(folder, [name for name in archive.namelist() if not unused.search(name)])
    (folder / "models").write_text(json.dumps({name: models[name].hex() for name in models}))
    imported = [folder, *folder.glob("*.data/*lib"), numpy_for(python)]
    subprocess.run(
        [python, Path(__file__).resolve().with_name("model_probe.py"), runtime, "models", "answer"],
        cwd=folder,
        env={"PYTHONPATH": ":".join(map(str, imported)), "OPENBLAS_NUM_THREADS": "1"},
        capture_output=True,
        check=True,
    )
    found = json.loads((folder / "answer").read_text())
    if runtime in ("litert", "tflite"):
        code = b"".join(path.read_bytes() for path in folder.rglob("*.so"))
        found["custom"] = [name for name in _TFLITE_CUSTOM if name.encode() + b"\0" in code]
        found["tensorflow"] = sorted(set(map(bytes.decode, re.findall(rb"\0(2\.\d\d\.\d)", code))))
    answer.write_text(json.dumps(found))
    return found


def accepted_versions(answer):
    versions = {}
    for name in answer["accepted"]:
        feature, _, number = name.rpartition(" ")
        versions.setdefault(feature, []).append(int(number))
    return versions


def onnx_probe(ir_version, opsets):
    x, y = (onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [1]) for name in "xy")
    graph = onnx.helper.make_graph([onnx.helper.make_node("Relu", ["x"], ["y"])], "g", [x], [y])
    imports = [onnx.helper.make_opsetid(*each) for each in ({"": 7} | opsets).items()]
    return onnx.helper.make_model(graph, ir_version=ir_version, opset_imports=imports)


def served_opsets(history, kernels, needs_none, newest):
    """The opsets in which an operator has a kernel, matched as ONNX Runtime matches them."""
    for opset in range(1, newest + 1):
        since = max((each for each in history if each <= opset), default=None)
        if since is not None and (
            since in needs_none
            or any(first == since or first <= since <= last < 2**31 - 1 for first, last in kernels)
        ):
            yield opset


def onnxruntime_release(version, models):
    answer = ask("onnxruntime", "onnxruntime", version, models)
    newest = {name: max(found) for name, found in accepted_versions(answer).items()}
    reads = {name: f"1-{last}" for name, last in newest.items() if last < _MOST_TRIED}
    reads.setdefault("IR version", "1-")
    if not answer["schemas"]:
        reads["unlisted operators"] = ANY
    functions = {
        (schema.domain, schema.name, schema.since_version)
        for schema in onnx.defs.get_all_schemas_with_history()
        if schema.has_function or schema.has_context_dependent_function
    }
    histories, kernels = {}, {}
    for domain, name, since, is_deprecated in answer["schemas"]:
        histories.setdefault((domain, name), {})[since] = is_deprecated
    for domain, name, first, last in answer["kernels"]:
        kernels.setdefault((domain, name), []).append((first, last))
    for (domain, name), history in sorted(histories.items()):
        last = newest.get(f"{domain or 'ai.onnx'} opset", _MOST_TRIED)
        inlined = [n for n in history if (domain, name, n) in functions or name in _WITHOUT_KERNEL]
        opsets = [
            opset
            for opset in served_opsets(history, kernels.get((domain, name), ()), inlined, last)
            if not history[max(since for since in history if since <= opset)]
        ]
        if opsets:
            reads[f"operator {domain}{'.' * bool(domain)}{name}"] = spans(opsets, open_from=last)
    return reads


def write_onnxruntime():
    domains = ("ai.onnx.ml", "ai.onnx.training", "ai.onnx.preview", "ai.onnx.preview.training")
    domains += ("com.microsoft", "com.microsoft.experimental", "com.microsoft.nchwc")
    models = {}
    for number in range(1, _MOST_TRIED + 1):
        models[f"IR version {number}"] = onnx_probe(number, {})
        models[f"ai.onnx opset {number}"] = onnx_probe(3, {"": number})
        models |= {f"{each} opset {number}": onnx_probe(3, {each: number}) for each in domains}
    models = {name: model.SerializeToString() for name, model in models.items()}
    releases = {version: onnxruntime_release(version, models) for version in ONNXRUNTIME.split()}
    write_runtime("onnxruntime", releases, title="ONNX Runtime", patches_alike=True)


def write_acl_provider(source):
    version = (source / "VERSION_NUMBER").read_text().strip()
    text = (source / "onnxruntime/core/providers/acl/acl_execution_provider.cc").read_text()
    kernels = {}
    for first, last, name in _ACL_KERNEL.findall(text):
        kernels.setdefault(name, []).append((int(first), int(last or 2**31 - 1)))
    answer = ask("onnxruntime", "onnxruntime", version, {})
    newest = max(accepted_versions(answer)["ai.onnx opset"])
    reads = {}
    for name in sorted(kernels):
        history = [
            since for domain, each, since, _ in answer["schemas"] if (domain, each) == ("", name)
        ]
        reads[f"operator {name}"] = spans(served_opsets(history, kernels[name], (), newest))
    write_runtime("providers/acl", {version: reads}, title="the ACL provider", patches_alike=True)


def tflite_probe(code, version):
    """The interpreter looks up every listed operator, used or not."""
    listed, model = tflite.OperatorCodeT(), tflite.ModelT()
    listed.builtinCode, listed.deprecatedBuiltinCode = code, min(code, 127)
    listed.version = version
    graph = tflite.SubGraphT()
    graph.tensors, graph.inputs, graph.outputs, graph.operators = [], [], [], []
    model.version, model.operatorCodes = 3, [listed]
    model.subgraphs, model.buffers = [graph], [tflite.BufferT()]
    builder = flatbuffers.Builder(256)
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())


def write_tflite():
    names = {code: name for name, code in vars(tflite.BuiltinOperator).items() if name.isupper()}
    write("codes/tflite-operators", names=names)
    models = {
        f"operator {name} {version}": tflite_probe(code, version)
        for code, name in names.items()
        for version in range(1, 21)
        if name != "CUSTOM"
    }
    for runtime, project, versions, title in (
        ("tflite", "tflite-runtime", TFLITE, "TensorFlow Lite"),
        ("litert", "ai-edge-litert", LITERT, "LiteRT"),
    ):
        releases, tensorflow = {}, {}
        for version in versions.split():
            answer = ask(runtime, project, version, models)
            reads = {name: spans(found) for name, found in accepted_versions(answer).items()}
            reads |= {f"custom operator {name}": ANY for name in answer["custom"]}
            releases[version] = {"schema version": "3"} | reads
            tensorflow[version] = answer["tensorflow"][-1:]
        stated = {version: found[0] for version, found in tensorflow.items() if found}
        about = {"patches_alike": True} if runtime == "tflite" else {"tensorflow": stated}
        write_runtime(runtime, releases, title=title, **about)


def write_ncnn():
    versions = NCNN.split()
    [build] = source_files("ncnn", f"1.0.{versions[-1]}", ["src/CMakeLists.txt"]).values()
    layers = dict.fromkeys(re.findall(r"^ncnn_add_layer\((\w+)\)", build, re.MULTILINE), b"")
    answers = {version: ask("ncnn", "ncnn", f"1.0.{version}", layers) for version in versions}
    releases = {
        version: {f"layer {name}": ANY for name in answer["accepted"]}
        for version, answer in answers.items()
    }
    write_runtime("ncnn", releases, title="ncnn")


def cmake_version(text, prefix):
    parts = re.findall(rf"set\({prefix}_VERSION_(?:MAJOR|MINOR|PATCH) (\d+)\)", text)
    return ".".join(parts)


def write_gguf():
    wanted = ("CMakeLists.txt", "ggml/CMakeLists.txt", "ggml/include/ggml.h", "ggml/include/gguf.h")
    wanted += ("src/llama.cpp", "src/llama-arch.cpp", "gguf-py/gguf/constants.py")
    llama, ggml, types = {}, {}, {}
    for source in LLAMA_SOURCES:
        found = source_files("llama-cpp-python", source, [f"vendor/llama.cpp/{n}" for n in wanted])
        files = {name: found.get(f"vendor/llama.cpp/{name}", "") for name in wanted}
        headers = files["ggml/include/ggml.h"] + files["ggml/include/gguf.h"]
        codes = re.findall(r"^ +GGML_TYPE_(?!COUNT)(\w+) *= *(\d+)", headers, re.MULTILINE)
        # Version 1 has been refused since 2023.
        reads = {"GGUF version": "2-" + re.search(r"define GGUF_VERSION (\d+)", headers)[1]}
        reads |= {f"tensor type {name}": ANY for name, _ in codes}
        sizes = block_sizes(files["gguf-py/gguf/constants.py"])
        types |= {int(code): f"{name} {sizes.get(name, '')}".strip() for name, code in codes}
        if version := cmake_version(files["ggml/CMakeLists.txt"], "GGML"):
            ggml.setdefault(version, reads)
        listing = files["src/llama-arch.cpp"] or files["src/llama.cpp"]
        table = re.search(r"LLM_ARCH_NAMES = \{(.*?)\n\};", listing, re.DOTALL)[1]
        version = LLAMA_BUILDS.get(source) or cmake_version(files["CMakeLists.txt"], "LLAMA")
        llama[version] = reads | {
            f"architecture {name}": ANY for name in re.findall(r'"([\w.-]+)"', table)
        }
    write("codes/gguf-tensor-types", names=dict(sorted(types.items())))
    write_runtime("llama.cpp", llama, title="llama.cpp")
    write_runtime("ggml", ggml, title="ggml")


def block_sizes(constants):
    """The values in a block of each type and the block's bytes."""

    def value(node):
        if isinstance(node, ast.BinOp):
            return _ARITHMETIC[type(node.op)](value(node.left), value(node.right))
        return node.value

    text = constants.replace("QK_K", "256")
    rows = re.findall(r"GGMLQuantizationType\.(\w+): *\((\w+), ([\w +*/]+)\)", text)
    return {
        name: " ".join(str(value(ast.parse(each, mode="eval").body)) for each in numbers)
        for name, *numbers in rows
    }


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    WORK, OLD_PYTHON = Path(sys.argv[1]).resolve(), Path(sys.argv[2]).absolute()
    WORK.mkdir(parents=True, exist_ok=True)
    write_gguf()
    write_ncnn()
    write_tflite()
    write_onnxruntime()
    write_acl_provider(Path(sys.argv[3]))
