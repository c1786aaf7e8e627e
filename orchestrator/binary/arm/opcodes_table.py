"""Which Arm encodings need which optional feature, in the kernel's names.

A row is `value/mask`, and the first row that matches a word decides. Hints (BTI, PACIASP and the
like) are absent on purpose: every core runs them. Extensions of SVE2 and SME count as those two,
and encodings that Arm has not allocated may match any row.
"""

from collections.abc import Iterable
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

# Only a run is judged by these. glibc itself holds some, behind tests that an audit cannot follow.
_FINER_ROWS = (
    # The kernel answers reads of the ID registers, from Linux 4.11.
    ("cpuid", "d5380000/fffff000"),
    ("dcpodp", "d50b7d20/ffffffe0"),
    ("mte", "91800000/bfc00000 9ac01000/ffe0f800 9ac00000/dfe0fc00 d9200000/ff200000"),
    ("mte", "d50b7460/ffffffe0 d50b7480/ffffffe0 d503409f/fffff0ff d51b42e0/ffdfffe0"),
    ("mte", "68800000/ffc00000 69000000/ff400000"),
    ("hbc", "54000010/ff000010"),
    ("wfxt", "d5031000/ffffffc0"),
    ("lse128", "19200000/ff204c00"),
    ("gcs", "d91f0c00/ffffec00"),
    ("svef32mm", "64a0e400/ffe0fc00"),
    ("svef64mm", "64e0e400/ffe0fc00 05a00000/ffe0e000 a4202000/fe70e000 a4200000/fe60e000"),
    ("sveb16b16", "65000000/ffc00000 64200800/ffa0f800 64202800/ffa0fc00 64202400/ffe0fc00"),
    ("sve2p1", "04042000/ff24e000 05202400/ffa0fc00 05283800/ff38fc00 05203400/ff20fc00"),
    ("sve2p1", "052e8000/ffffe000 25204000/ff20c000 25208200/ff3ffa00 6410a000/ff38e000"),
    ("sve2p1", "64202400/ff20fc00 64208000/ffe0fc00 64204000/ffe0fc00 64e0a000/ffe0f800"),
    ("sve2p1", "64e06000/ffe0f000 a490e000/fff0e000 a510e000/ff70e000 a4a08000/ffe0e000"),
    ("sve2p1", "a5008000/ff40e000 a5102000/ff70e000 c400a000/ffe0e000 e4000000/ff00c000"),
    ("sve2p1", "e500e000/fff0e000 e5c0e000/fff0e000 e5004000/ffe0e000 e5c04000/ffe0e000"),
    # Loads and stores of several vectors lie among SME's.
    ("sve2p1", "a0000000/ff800000"),
    ("sveaes", "4522e000/fffff800 4520e000/fffffbe0"),
    ("svepmull", "45006800/ffe0f800"),
    ("svebitperm", "4500b000/ff20f000"),
    ("svesha3", "4520f400/ffe0fc00"),
    ("svesm4", "4523e000/fffffc00 4520f000/ffe0fc00"),
)

# What 32-bit programs have from Armv8 on, in the A32 instruction set.
_A32_ROWS = (
    ("aes", "f3b00300/ffb30f10"),
    ("pmull", "f2a00e00/ffb00f50"),
    ("sha1", "f2000c00/ff800f10 f3b102c0/ffb30fd0 f3b20380/ffb30fd0"),
    ("sha2", "f3000c00/ff800f10 f3b203c0/ffb30fd0"),
    ("asimddp", "fc200d00/fdb00f00"),
    ("i8mm", "fc200c40/ffb00f40 fca00c40/ffb00f50 fca00d00/ffb00f10 fe800d00/ffb00f00"),
    ("asimdbf16", "fc000d00/fdb00f10 fc000c40/ffb00f50 fc300810/fdb00f10 f3b60640/ffbf0fd0"),
    ("asimdbf16", "0eb30940/0fbf0f50"),
    ("asimdfhm", "fc200810/ff300f10 fe000810/ffa00f10"),
    ("fcma", "fc200800/fe200f10 fc800800/fea00f10 fe000800/ff000f10"),
    ("jscvt", "0eb90bc0/0fbf0fd0"),
    ("asimdrdm", "f3000b10/ff800f10 f3000c10/ff800f10 f2900e40/feb00e50 f2a00e40/feb00e50"),
    ("fphp", "0e000900/0f000f00 0d000900/0f200f00"),
    # Armv7 already converts to and from half precision.
    (None, "f3b60600/ffbf0ed0"),
    ("asimdhp", "f2100d00/fe900f00 f2100e00/fe900e00 f2100c10/ff900f10 f3b50400/ffbf0c10"),
    ("asimdhp", "f3b60400/ffbf0c10 f3b70000/ffbf0810 f2900140/feb00b50 f2900940/feb00f50"),
    ("asimdhp", "f2a00c10/fea00e90"),
)


def _encodings(table: Iterable[tuple[str | None, str]]) -> tuple[Encoding, ...]:
    return tuple(
        Encoding(int(row[:8], 16), int(row[9:], 16), feature)
        for feature, rows in table
        for row in rows.split()
    )


def _in_thumb(row: Encoding) -> Encoding:
    """With the first halfword in the upper half. Only the top byte differs from A32."""
    if row.value >> 25 == 0x79:  # Neon's 1111001U becomes 111U1111
        value = row.value & 0xFFFFFF | 0xEF000000 | (row.value >> 24 & 1) << 28
        mask = row.mask & 0xFFFFFF | 0xEF000000 | (row.mask >> 24 & 1) << 28
        return Encoding(value, mask, row.feature)
    return Encoding(row.value | 0xE0000000, row.mask | 0xE0000000, row.feature)


ENCODINGS = _encodings(_ROWS)
FINE_ENCODINGS = _encodings(_FINER_ROWS) + ENCODINGS
A32_ENCODINGS = _encodings(_A32_ROWS)
THUMB_ENCODINGS = tuple(map(_in_thumb, A32_ENCODINGS))
