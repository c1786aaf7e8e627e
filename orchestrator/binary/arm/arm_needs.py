"""What a 32-bit Arm file's build attributes ask of a CPU."""

import re

from orchestrator.binary.arm.build_attributes import build_attributes
from orchestrator.binary.elf.reader import ElfFile
from orchestrator.contract.target import Arch, Board

_CPU_ARCH, _FP_ARCH, _WMMX_ARCH, _SIMD_ARCH, _DIV_USE, _MVE_ARCH = 6, 10, 11, 12, 44, 48

# By tag and value: the need, and the features, in a 32-bit kernel's names, that meet it.
_NEEDS: dict[int, dict[int, tuple[str, set[str]]]] = {
    _CPU_ARCH: {
        10: ("Armv7", {"armv7"}),
        14: ("Armv8", {"armv8"}),
        22: ("Armv9", {"sve2"}),
    },
    _FP_ARCH: {
        3: ("VFPv3 with 32 registers", {"vfpv3", "vfpd32"}),
        4: ("VFPv3", {"vfpv3"}),
        5: ("VFPv4 with 32 registers", {"vfpv4", "vfpd32"}),
        6: ("VFPv4", {"vfpv4"}),
        7: ("Armv8 floating point", {"armv8"}),
        8: ("Armv8 floating point", {"armv8"}),
    },
    _WMMX_ARCH: {1: ("iWMMXt", {"iwmmxt"}), 2: ("iWMMXt", {"iwmmxt"})},
    _SIMD_ARCH: {
        1: ("Neon", {"neon"}),
        2: ("Neon with fused multiply-add", {"neon", "vfpv4"}),
        3: ("Armv8 Neon", {"armv8"}),
        4: ("Armv8.1 Neon", {"asimdrdm"}),
    },
    _DIV_USE: {2: ("integer division", {"idiva"})},
    _MVE_ARCH: {1: ("Helium", {"mve"}), 2: ("Helium", {"mve"})},
}
_ON_EVERY_64_BIT_CORE = {"armv8", "vfpv3", "vfpv4", "neon", "idiva"}
_ASKING = re.compile(rb"getauxval\0|/proc/(?:cpuinfo|self/auxv)")


def unmet_needs(elf: ElfFile, board: Board) -> list[str]:
    features = set(board.features)
    if board.arch is Arch.AARCH64:
        features |= _ON_EVERY_64_BIT_CORE
    # The kernel names no architecture, and older ones do not name the upper registers.
    if "vfpv3" in features:
        features.add("armv7")
    if "neon" in features:
        features.add("vfpd32")
    if "crc32" in features:
        features.add("armv8")
    attributes = build_attributes(elf)
    needs = (values.get(attributes.get(tag, 0)) for tag, values in _NEEDS.items())
    return [need[0] for need in needs if need and not need[1] <= features]


def asks_about_cpu(elf: ElfFile) -> bool:
    has_ifunc = any(kind == 160 for kind, _ in elf.relocated_symbols)  # R_ARM_IRELATIVE
    return bool(has_ifunc or _ASKING.search(elf.data))
