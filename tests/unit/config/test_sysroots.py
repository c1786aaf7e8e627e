"""The manifest's sysroot."""

import re

import pytest

from orchestrator.config import sysroots
from orchestrator.config.declaration import keys_of
from orchestrator.config.manifest import parse_manifest
from orchestrator.config.sysroots import CopiedRoot, PackageRoot, sysroot_for
from orchestrator.config.targets import find_target
from orchestrator.contract.target import Arch
from orchestrator.host.errors import InputError
from tests.support.projects import CHECKOUT, write_files


@pytest.fixture
def read(tmp_path):
    write_files(tmp_path, {"pi.asc": "key", "board/usr/file": ""})

    def read(text, target="rpi4"):
        raw = f"name: x\nsysroot: {text}".encode()
        return sysroot_for(parse_manifest(raw, tmp_path).sysroot, find_target(target))

    return read


def test_the_release_and_the_architecture_are_the_targets(read):
    text = "{packages: [zlib1g-dev, 'LibA=1:2.0~b', zlib1g-dev]}"
    packages = ("liba=1:2.0~b", "zlib1g-dev")
    assert read(text, "rpi4/debian11") == PackageRoot(Arch.AARCH64, "bullseye", packages)
    assert read(text, "rpi3/debian12-armhf") == PackageRoot(Arch.ARM, "bookworm", packages)
    assert read("{packages: [], debian: 13}").debian == "trixie"


def test_the_first_entry_that_applies_is_taken(read, tmp_path):
    text = "[{only: rpi5, path: {arm64: board}}, {only: aarch64, packages: {rpi4: aa, rpi3: bb}}]"
    assert read(text, "rpi5") == CopiedRoot(Arch.AARCH64, tmp_path / "board")
    assert read(text, "rpi3").packages == ("bb",)
    assert read(text, "rpi3/debian12-armhf") is None


def test_a_repository_follows_the_targets_release(read):
    text = "{packages: aa, repositories: {url: 'file:/apt/', key: pi.asc, only: rpi4}}"
    (found,) = read(text).repositories
    assert (found.url, found.suite, found.components) == ("file:/apt", "bookworm", ("main",))
    assert found.key == b"key"
    assert read(text, "rpi5").repositories == ()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("libopencv-dev", 'needs "packages" or "path"'),
        ("{pakages: [aa]}", 'unknown key "pakages"'),
        ("{packages: ['aa:arm64']}", "cannot name a package"),
        ("{packages: aa, path: board}", 'has both "path" and "packages"'),
        ("{path: nowhere}", "is not a folder"),
        ("{path: board/usr}", "has no usr/ in it"),
        ("{packages: aa, debian: none}", "knows no package archive"),
        ("{packages: aa, debian: bookwurm}", 'cannot be "bookwurm"'),
        ("{packages: aa, repositories: {url: 'file:/a'}}", 'has no "key"'),
        ("{packages: aa, repositories: {url: 'deb file:/a b', key: pi.asc}}", "must be an http"),
        ("{packages: aa, repositories: {url: 'file:/a', key: no.asc}}", "cannot read"),
        ("{packages: aa, repositories: {url: 'file:/a', key: 'file:///k'}}", "prove nothing"),
        ("{packages: aa, repositories: {url: 'file:/a', key: pi.asc, suite: ../a}}", "cannot be"),
    ],
)
def test_bad_input_is_located(read, text, message):
    with pytest.raises(InputError, match=f"crossarm.yaml:2: .*{re.escape(message)}") as caught:
        read(text)
    assert caught.value.hint


def test_every_key_is_documented():
    text = (CHECKOUT / "docs/sysroots.md").read_text()
    assert [
        key
        for key in (*keys_of(sysroots.SysrootEntry), *keys_of(sysroots.RepositoryEntry))
        if f"`{key}`" not in text
    ] == []
