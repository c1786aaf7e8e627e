"""The schemas against the readers, and against every file of their kind that crossarm has."""

import json
import re
from pathlib import Path

import jinja2
import pytest
import yaml
from jsonschema import Draft7Validator

from orchestrator.cli.schema import Kind, schema_text
from orchestrator.config.manifest import parse_manifest
from orchestrator.host.errors import InputError
from orchestrator.run.probe import readings, report
from orchestrator.run.probe.device import identify
from tests.support.projects import CHECKOUT

SCHEMAS = {kind: json.loads(schema_text(kind)) for kind in Kind}


def complaints(kind, text):
    return [e.message for e in Draft7Validator(SCHEMAS[kind]).iter_errors(yaml.safe_load(text))]


def texts(*patterns):
    files = (file for pattern in patterns for file in CHECKOUT.glob(pattern))
    return [file.read_text() for file in files if "build" not in file.relative_to(CHECKOUT).parts]


def blocks(first_key):
    pages = "\n".join(texts("README.md", "docs/*.md"))
    return re.findall(rf"(?s)```yaml\n(?:#[^\n]*\n)?((?:{first_key}):.*?)```", pages)


def undescribed(shape):
    if isinstance(shape, dict):
        yield from (
            key for key, each in shape.get("properties", {}).items() if not each["description"]
        )
    for part in shape.values() if isinstance(shape, dict) else shape:
        yield from undescribed(part) if isinstance(part, dict | list) else ()


@pytest.mark.parametrize("kind", Kind)
def test_the_published_schema_is_whole_and_current(kind):
    Draft7Validator.check_schema(SCHEMAS[kind])
    assert list(undescribed(SCHEMAS[kind])) == [], "give each of these fields a docstring"
    file = f"schemas/{kind}.schema.json"
    is_current = json.loads((CHECKOUT / file).read_text()) == SCHEMAS[kind]
    assert is_current, f"run: crossarm schema {kind} > {file}"


def test_every_manifest_is_valid():
    starters = texts("templates/init/*/crossarm.yaml.j2")
    parts = blocks("targets|abi|requires|prebuilt|toolchain|sysroot|build|tests|audit|models")
    init = jinja2.Environment(loader=jinja2.FileSystemLoader(CHECKOUT / "templates"))
    manifests = [
        *texts("examples/**/crossarm.yaml", "tests/**/crossarm.yaml"),
        *(init.from_string(text).render(name="x") for text in starters),
        *blocks("name"),
        *(f"name: x\n{part}" for part in parts),
    ]
    assert len(manifests) > 10
    assert [text for text in manifests if complaints(Kind.MANIFEST, text)] == []


def test_every_target_and_system_is_valid():
    probed = report.as_target_file(identify(readings.from_tree(Path("/"))))
    targets = [*texts("toolchains/boards/*.yaml"), *blocks("extends|arch"), probed]
    assert [text for text in targets if complaints(Kind.TARGET, text)] == []
    assert [t for t in texts("toolchains/systems/*.yaml") if complaints(Kind.SYSTEM, t)] == []


@pytest.mark.parametrize(
    "line",
    [
        "tragets: rpi4",
        "abi: {allocator: tcmalloc}",
        "requires: {kernels: {option: {}}}",
        "requires: {kernels: {source: {tag: v1}}}",
        "prebuilt: {vendor: {path: p, on_mismatch: ignore}}",
        "build: {variables: [a]}",
        "audit: {waivers: [{rule: page-size}]}",
    ],
)
def test_the_schema_and_the_reader_refuse_the_same_mistake(line):
    text = f"name: x\n{line}"
    assert complaints(Kind.MANIFEST, text)
    with pytest.raises(InputError):
        parse_manifest(text.encode(), CHECKOUT)


@pytest.mark.parametrize("line", ["core: cortex-a27", "features: [dotprod]", "system: {libc: x}"])
def test_a_misspelt_target_is_marked(line):
    assert complaints(Kind.TARGET, f"extends: rpi4\n{line}")
    assert complaints(Kind.TARGET, "arch: aarch64")
