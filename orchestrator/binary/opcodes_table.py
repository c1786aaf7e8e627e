"""Which A64 encodings need which optional feature, in the kernel's names.

A row is `value/mask`, and the first row that matches a word decides. Hints (BTI, PACIASP and the
like) are absent on purpose: every core runs them. Extensions of SVE2 and SME count as those two,
and encodings that Arm has not allocated may match any row.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Encoding:
    value: int
    mask: int
    feature: str | None
    """None carves a baseline instruction out of a wider row below it."""


_ROWS: tuple[tuple[str | None, str], ...] = (
    # cas, casp, ldadd and its kin, swp
    ("atomics", "08a07c00/3fa07c00 08207c00/bfa07c00 38200000/3f208c00 38208000/3f20fc00"),
    ("lrcpc", "38bfc000/3ffffc00"),
    ("ilrcpc", "19000000/3f200c00"),
    ("mops", "19000400/fb200c00"),
    ("cssc", "5ac01800/7ffff800 5ac02000/7ffffc00 1ac06000/7fe0f000 11c00000/7ff00000"),
    ("crc32", "1ac04000/7fe0e000"),
    # pacia and its kin, authenticated branches and returns, ldraa
    ("paca", "dac10000/ffff8000 d61f0800/fe1ff800 f8200400/ff200400"),
    ("pacg", "9ac03000/ffe0fc00"),
    ("flagm", "d500401f/ffffffff ba000400/ffe07c10 3a00080d/ffffbc1f"),
    ("flagm2", "d500403f/ffffffff d500405f/ffffffff"),
    ("sb", "d50330ff/ffffffff"),
    ("dcpop", "d50b7c20/ffffffe0"),
    ("rng", "d53b2400/ffffffc0"),
    ("frint", "1e284000/ffbe7c00 0e21e800/9fbfec00"),
    ("jscvt", "1e7e0000/fffffc00"),
    ("aes", "4e284800/ffffcc00"),
    ("pmull", "0ee0e000/bfe0fc00"),
    ("sha1", "5e000000/ffe0cc00 5e280800/ffffec00"),
    ("sha2", "5e004000/ffe0cc00 5e282800/fffffc00"),
    ("sha3", "ce608c00/ffe0fc00 ce000000/ffc08000 ce800000/ffe00000"),
    ("sha512", "ce608000/ffe0f000 cec08000/fffffc00"),
    ("sm3", "ce60c000/ffe0f800 ce400000/ffe08000 ce408000/ffe0c000"),
    ("sm4", "cec08400/fffffc00 ce60c800/ffe0fc00"),
    ("asimdrdm", "2e008400/bf20f400 7e008400/ff20f400 2f00d000/bf00d400 7f00d000/ff00d400"),
    ("asimddp", "0e809400/9fe0fc00 0f80e000/9fc0f400"),
    ("i8mm", "4e80a400/dfe0fc00 4e80ac00/ffe0fc00 0e809c00/bfe0fc00 0f00f000/bf40f400"),
    ("bf16", "2e40fc00/bf60fc00 6e40ec00/ffe0fc00 0f40f000/bf40f400"),
    ("bf16", "0ea16800/bffffc00 1e634000/fffffc00"),
    ("asimdfhm", "0e20ec00/bf60fc00 2e20cc00/bf60fc00 0f800000/bfc0b400 2f808000/bfc0b400"),
    ("fcma", "2e00c400/bf20e400 2e00e400/bf20ec00 2f001000/bf009400"),
    # three operands and two, each as vector and scalar
    ("asimdhp", "0e400400/9f60c400 5e400400/df60c400 0e780800/9f7e0c00 5e780800/df7e0c00"),
    # by element
    ("asimdhp", "0f001000/bfc0b400 0f009000/9fc0f400 5f001000/ffc0b400 5f009000/dfc0f400"),
    # across lanes, pairwise, fmov
    ("asimdhp", "0e30c800/bf7ffc00 0e30f800/bf7ffc00 5e30c800/ff7fcc00 0f00fc00/bff8fc00"),
    # to and from fixed point
    ("asimdhp", "0f10e400/9ff0fc00 0f10fc00/9ff0fc00 5f10e400/dff0fc00 5f10fc00/dff0fc00"),
    # Armv8.0 already converts from half precision.
    (None, "1ee24000/ffff7c00"),
    ("fphp", "1ec00000/7ec00000"),
    # the ZA array, smstart and smstop, rdsvl and addsvl
    ("sme", "80000000/9e000000 d503427f/fffffeff d503447f/fffffcff"),
    ("sme", "04bf5800/fffff800 04205800/ffa0f800"),
    ("svei8mm", "45009800/ff20fc00 44807800/ffe0fc00 44a01800/ffe0f800"),
    ("svebf16", "64608000/ffe0fc00 64604000/ffe0fc00 6460e400/ffe0fc00 64e08000/ffe0f800"),
    ("svebf16", "64e04000/ffe0f000 648aa000/feffe000"),
    # The dot products are the only first-generation SVE in the block that SVE2 filled.
    ("sve", "44800000/ff80f800"),
    ("sve2", "44000000/fe000000 04206000/ff20e000 04203800/ff20f800 04203400/ff20fc00"),
    ("sve2", "04068000/ff3ee000 040c8000/ff3ce000 05600000/ffe0e000 05202800/ff20f800"),
    ("sve2", "052d8000/ff3fe000 25200000/ff20e400 25203000/ff20fc00 64108000/ff38e000"),
    ("sve2", "6408a000/ff3ce000 650aa000/ffffe000 6518a000/fff9e000 64a08000/ffe0d800"),
    ("sve2", "64a04000/ffe0d000 84008000/fe60c000 c4008000/fe60a000 e4002000/fe20e000"),
    ("sve", "04000000/1e000000"),
)

ENCODINGS = tuple(
    Encoding(int(row[:8], 16), int(row[9:], 16), feature)
    for feature, rows in _ROWS
    for row in rows.split()
)
