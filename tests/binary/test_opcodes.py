"""The table of encodings against GNU binutils."""

import random
import re
import subprocess
from collections import defaultdict

import numpy as np
import pytest

from orchestrator.binary.arm.opcodes import FEATURES, describe, feature_of, find_features
from orchestrator.binary.arm.opcodes_table import ENCODINGS

# The assembler's name for each feature, where it is not the kernel's.
EXTENSIONS = {
    "atomics": "lse",
    "lrcpc": "rcpc",
    "ilrcpc": "rcpc2",
    "crc32": "crc",
    "frint": "frintts",
    "paca": "pauth",
    "pacg": "pauth",
    "pmull": "aes",
    "sha1": "sha2",
    "sha512": "sha3",
    "sm3": "sm4",
    "asimdrdm": "rdma",
    "asimddp": "dotprod",
    "asimdfhm": "fp16fml",
    "asimdhp": "fp16+faminmax+fp8",
    "fphp": "fp16",
    "mops": "mops+memtag",
    "svei8mm": "sve+i8mm",
    "svebf16": "sve+bf16",
}
# System registers assemble for any core, and each of the last three stands for a whole family.
NOT_EXACT = {"rng", "dcpop", "sve", "sve2", "sme"}


@pytest.fixture(scope="module")
def words():
    dice, found = random.Random(0), []
    for row in ENCODINGS:
        for _ in range(25):
            word = row.value | dice.getrandbits(32) & ~row.mask
            found += [word, word ^ 1 << dice.randrange(10, 32)]
    return found + [dice.getrandbits(32) for _ in range(10_000)]


@pytest.fixture(scope="module")
def by_feature(words, arm_tools, tmp_path_factory):
    """Disassembly, without what holds an address or names a system register."""
    path = tmp_path_factory.mktemp("opcodes") / "words"
    np.array(words, "<u4").tofile(path)
    command = [arm_tools.objdump, "-D", "-bbinary", "-maarch64", path]
    listing = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    found = defaultdict(list)
    for digits, text in re.findall(r":\t([0-9a-f]{8}) \t(.*?)(?://|\n)", listing):
        if not re.match(r"\.inst|msr|mrs|sys|udf", text) and not re.search(r"\s0x\w+\s*$", text):
            found[feature_of(int(digits, 16))].append(text)
    return found


def refused(tools, folder, architecture, lines):
    (folder / "lines.s").write_text("\n".join([f".arch {architecture}", *lines, ""]))
    done = subprocess.run([tools.cc, "-c", "lines.s"], cwd=folder, capture_output=True, text=True)
    return {lines[int(number) - 2] for number in re.findall(r"s:(\d+): Error", done.stderr)}


@pytest.mark.parametrize("feature", sorted(FEATURES - {"rng"}))
def test_the_assembler_agrees(feature, by_feature, arm_tools, tmp_path):
    lines = by_feature[feature]
    without = "armv8-a+sve" if feature.startswith("sve") and feature != "sve" else "armv8-a"
    assert lines
    assert refused(arm_tools, tmp_path, without, lines) == set(lines)
    if feature not in NOT_EXACT:
        having = f"armv8-a+{EXTENSIONS.get(feature, feature)}"
        assert not refused(arm_tools, tmp_path, having, lines)


def test_no_instruction_of_a_listed_feature_passes_as_baseline(by_feature, arm_tools, tmp_path):
    newer = sorted(refused(arm_tools, tmp_path, "armv8-a", by_feature[None]))
    listed = "armv8-a+lse+rcpc2+crc+pauth+aes+sha3+sm4+rdma+dotprod+fp16+i8mm+bf16+fcma+sve2"
    assert refused(arm_tools, tmp_path, listed, newer) == set(newer)


def test_the_bulk_search_finds_what_single_look_ups_do(words):
    found = find_features(np.array(words * 5, np.uint32), FEATURES)
    bulk = {index: feature for feature, indices in found.items() for index in indices.tolist()}
    single = [feature_of(word) for word in words] * 5
    assert bulk == {index: feature for index, feature in enumerate(single) if feature}


@pytest.mark.parametrize(
    ("word", "feature", "text"),
    [
        (0x4E829420, "asimddp", "sdot v0.4s, v1.16b, v2.16b"),
        (0xD503233F, None, "paciasp"),
        (0x1EE24020, None, "fcvt s0, h1"),
        (0xFFFFFFFF, None, ".inst 0xffffffff"),
    ],
)
def test_describe(word, feature, text):
    assert (describe(word).feature, describe(word).text) == (feature, text)
