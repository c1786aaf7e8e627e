"""Errors, fixes and explanations name only commands, options and keys that exist."""

import ast
import re
from pathlib import Path

import pytest

import orchestrator
from orchestrator.cli.app import COMMANDS, load_command
from orchestrator.config.abi import AbiSection
from orchestrator.config.declaration import keys_of
from orchestrator.config.manifest import ManifestFile

ROOT = Path(orchestrator.__file__).parent


@pytest.fixture(scope="module")
def text():
    packages = ("audit", "binary", "contract", "run")
    files = [file for package in packages for file in (ROOT / package).rglob("*.py")]
    nodes = (node for file in files for node in ast.walk(ast.parse(file.read_bytes())))
    constants = (node.value for node in nodes if isinstance(node, ast.Constant))
    return "\0".join(" ".join(each.split()) for each in constants if isinstance(each, str))


def test_named_commands_and_their_options_exist(text):
    named = re.findall(r"(?:`|\brun |\()crossarm (\w+)(?: (--[\w-]+))?", text)
    assert named
    for command, option in named:
        assert command in COMMANDS
        assert not option or any(option in each.opts for each in load_command(command).params)


def test_named_keys_of_the_manifest_exist(text):
    keys = keys_of(ManifestFile)
    assert set(re.findall(r"(?<![\w+])abi\.(\w+)", text)) <= set(keys_of(AbiSection))
    assert set(re.findall(r"(?:set|under) (\w+) in crossarm\.yaml", text)) <= set(keys)
