import codecs
import json
from dataclasses import astuple
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from orchestrator.config.declaration import Document
from orchestrator.config.manifest import parse_manifest
from orchestrator.config.targets import find_target
from orchestrator.contract.version import Version
from orchestrator.host.errors import InputError
from tests.support.seeded import seeded

SAMPLE = """\
name: détecteur
targets: [rpi4, rpi5/debian13]
abi:
  allocator: jemalloc
  cxx11_abi: false
  libc_floor: 2.30
requires:
  acl:
    version: 24.11
    options: {operators: [Conv2d, Activation], multi_isa: false}
    only: [aarch64]
prebuilt:
  vendor:
    path: {aarch64: vendor/arm64, x86_64: vendor/x86}
    on_mismatch: match
models: [models/resnet18.onnx]
"""


def read(source, variables=None):
    raw = source.encode() if isinstance(source, str) else source
    return parse_manifest(raw, Path("/project"), variables or {})


def meaning(manifest):
    rpi4 = find_target("rpi4")
    return (
        manifest.name,
        [target.name for target in manifest.targets],
        astuple(manifest.requested_abi),
        [(each.name, each.version, each.options, each.only) for each in manifest.requirements],
        [
            (each.name, each.source.location.for_target(rpi4).text(), each.on_mismatch)
            for each in manifest.prebuilts
        ],
        [node.text() for node in (*manifest.data, *manifest.models)],
    )


def test_unquoted_versions_keep_their_digits():
    manifest = read(SAMPLE)
    assert manifest.requested_abi.libc_floor == Version((2, 30))
    assert manifest.requirements[0].version == "24.11"
    assert manifest.requirements[0].options == {
        "multi_isa": "False",
        "operators": "Activation,Conv2d",
    }


SPELLINGS = {
    "bom": codecs.BOM_UTF8 + SAMPLE.encode(),
    "crlf": SAMPLE.replace("\n", "\r\n"),
    "cr": SAMPLE.replace("\n", "\r"),
    "utf-16": SAMPLE.replace("\n", "\r\n").encode("utf-16"),
    "utf-16 without a mark": SAMPLE.encode("utf-16-le"),
    "ansi": SAMPLE.encode("cp1252"),
    "markers": f"---\n{SAMPLE}...\n",
    "no final newline": SAMPLE.rstrip(),
    "trailing tabs": SAMPLE.replace("\n", " \t\n"),
    "tab after a colon": SAMPLE.replace("allocator: ", "allocator:\t"),
    "no-break spaces": SAMPLE.replace("  allocator: ", "\u00a0\u00a0allocator:\u00a0"),
    "key case": SAMPLE.replace("targets", "Targets").replace("cxx11_abi", "CXX11-ABI"),
    "name case": SAMPLE.replace("rpi4", "RPi4").replace("acl", "ACL").replace("Conv2d", "conv2D"),
    "value case": SAMPLE.replace("jemalloc", "JEMalloc").replace("false", "No"),
    "other arch names": SAMPLE.replace("aarch64", "arm64").replace("x86_64", "AMD64"),
    "no brackets": SAMPLE.replace("[rpi4, rpi5/debian13]", "rpi4, rpi5/debian13"),
    "v in a version": SAMPLE.replace("24.11", "v24.11"),
    "full-width letters": SAMPLE.replace("rpi4", "\uff52\uff50\uff49\uff14"),
    "format": "format: 1\n" + SAMPLE,
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_manifest_means_what_its_writer_meant(spelling):
    assert meaning(read(SPELLINGS[spelling])) == meaning(read(SAMPLE))


@pytest.mark.parametrize(
    ("old", "new", "line", "hint"),
    [
        ("targets", "tragets", 2, '"targets"'),
        ("rpi4", "rip4", 2, '"rpi4"'),
        ("debian13", "debain13", 2, '"debian13"'),
        ("allocator:", "alocator:", 4, '"allocator"'),
        ("jemalloc", "jemaloc", 4, '"jemalloc"'),
        ("cxx11_abi: false", "cxx11_abi: flase", 5, '"false"'),
        ("acl:", "alc:", 8, '"acl"'),
        ("acl:", "mimalloc:", 8, "abi.allocator"),
        ("24.11", "24.10", 9, '"24.11"'),
        ("operators", "operator", 10, '"operators"'),
        ("Conv2d", "Conv2", 10, '"Conv2d"'),
        ("[aarch64]", "[arch64]", 11, '"aarch64"'),
        ("  cxx11_abi: false", "  allocator: system", 5, "remove one"),
        ("  cxx11_abi: false", "  Allocator: system", 5, "remove one"),
        ("vendor/x86}", "'${VENDOR_ROT}'}", 14, '"VENDOR_ROOT"'),
        ("vendor/x86}", "'${EMPTY}'}", 14, "default"),
        ("  allocator", "\tallocator", 4, "spaces"),
        ("path: {aarch64: vendor/arm64, x86_64: vendor/x86}", "url: http://x/y.tar", 13, "sha256"),
        ("name: détecteur", "format: 2\nnovelty: 1", 1, "upgrade"),
    ],
)
def test_a_mistake_gets_its_file_its_line_and_the_nearest_name(old, new, line, hint):
    with pytest.raises(InputError) as error:
        read(SAMPLE.replace(old, new, 1), {"VENDOR_ROOT": "/v", "EMPTY": ""})
    assert error.value.message.startswith(f"crossarm.yaml:{line}: ")
    assert hint in error.value.hint


def test_variables_are_expanded_once_and_are_never_yaml():
    manifest = read("name: ${A} ${B:-none} $${C}", {"A": "x: [${D}"})
    assert manifest.name == "x: [${D} none ${C}"


def test_dependencies_differ_by_target():
    manifest = read("""
        name: x
        requires:
          acl: {only: rpi5/debian12}
          kernels:
            - {only: [rpi4], options: {shared: false}}
            - {}
    """)

    def chosen(name):
        return {each.name: each.options for each in manifest.requirements_for(find_target(name))}

    assert chosen("rpi4") == {"kernels": {"shared": "False"}}
    assert chosen("rpi5") == {"acl": {}, "kernels": {}}
    assert chosen("rpi5/debian13") == {"kernels": {}}


def test_anchors_and_merges_work():
    manifest = read("name: x\nprebuilt:\n  aa: &a {path: p, only: rpi4}\n  bb: {<<: *a, path: q}")
    merged = manifest.prebuilts[1]
    assert merged.only == {"rpi4"}
    assert merged.source.location.for_target(find_target("rpi4")).text() == "q"


ALIAS_BOMB = "a0: &a0 [x, x]\n" + "".join(
    f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 60)
)


@pytest.mark.parametrize(
    ("source", "limit"),
    [("a: " + "[" * 5000, "32 deep"), (ALIAS_BOMB, "100,000"), ("#" * (2 << 20), "1 MiB")],
    ids=["depth", "aliases", "size"],
)
def test_limits_are_stated(source, limit):
    with pytest.raises(InputError, match=limit):
        read(source)


@seeded()
@given(st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0"), min_size=1))
def test_any_text_survives(text):
    quoted = "".join(c if c.isascii() and c.isalnum() else f"\\U{ord(c):08x}" for c in text)
    assert Document.parse(f'"{quoted}"'.encode(), Path("f")).read(str) == text


@seeded(400)
@given(
    st.lists(
        st.tuples(
            st.integers(0, len(SAMPLE)),
            st.integers(0, 12),
            st.sampled_from([*"[]{}:,-&*!|>'\"%@`#? \n\t\0", "", "<<: ", "${", "~", "\\x", "- "]),
        ),
        max_size=4,
    )
)
def test_a_damaged_manifest_is_read_or_refused_with_a_place(edits):
    text = SAMPLE
    for start, length, inserted in edits:
        text = text[:start] + inserted + text[start + length :]
    try:
        result = read(text).name
    except InputError as error:
        result = error.message.startswith("crossarm.yaml:") and error.hint
    assert result


def test_json_is_yaml_too():
    manifest = read(json.dumps({"name": "x", "targets": ["rpi5"]}, indent="\t"))
    assert [target.name for target in manifest.targets] == ["rpi5/debian12"]
