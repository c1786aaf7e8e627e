"""The manifest's toolchain."""

import re

import pytest

from orchestrator.config import toolchains
from orchestrator.config.declaration import keys_of
from orchestrator.config.manifest import parse_manifest
from orchestrator.config.targets import find_target
from orchestrator.config.toolchains import Provider, toolchain_for
from orchestrator.host.errors import InputError
from tests.support.projects import CHECKOUT


def read(text, target="rpi4"):
    raw = f"name: x\ntoolchain: {text}".encode()
    choice = toolchain_for(parse_manifest(raw, CHECKOUT).toolchain, find_target(target))
    return choice.provider, choice.path and choice.path.text(), choice.flags


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", ("auto", None, ())),
        ("{}", ("auto", None, ())),
        ("Zig", ("zig", None, ())),
        ("system", ("system", None, ())),
        ("{provider: conda}", ("conda", None, ())),
        ("clang-14", ("system", "clang-14", ())),
        ("~/arm-gnu", ("system", "~/arm-gnu", ())),
        ("{path: sdk, flags: -a '-b c'}", ("system", "sdk", ("-a", "-b c"))),
        ("{flags: [-a b]}", ("system", None, ("-a b",))),
    ],
)
def test_spellings(text, expected):
    assert read(text) == expected


def test_the_most_specific_entry_wins_and_other_targets_keep_the_default():
    text = "{arm64: zig, rpi5: {path: sdk}, rpi5/debian13: emulated}"
    targets = ("rpi4", "rpi5", "rpi5/debian13", "beaglebone-black")
    assert [read(text, each)[0] for each in targets] == ["zig", "system", "emulated", "auto"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("sytem", 'did you mean "system"'),
        ("[zig, system]", "must be one value"),
        ("{provider: zig, path: x}", "takes no path"),
        ("{provider: system, pth: x}", 'did you mean "path"'),
        ("{aarch46: zig}", 'did you mean "aarch64"'),
        ("{x86_64: zgi}", 'did you mean "zig"'),
        ('{flags: "-D\'"}', "close the quote"),
    ],
)
def test_mistakes_are_named_with_their_line(text, message):
    with pytest.raises(InputError) as caught:
        read(text)
    assert "crossarm.yaml:2" in caught.value.message
    assert message in caught.value.message + caught.value.hint


def test_every_key_and_provider_is_documented():
    text = (CHECKOUT / "docs/toolchains.md").read_text()
    assert [
        n
        for n in (*keys_of(toolchains.ToolchainEntry), *Provider)
        if not re.search(f"`{n}[`:]", text)
    ] == []
