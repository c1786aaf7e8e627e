"""A 32-bit Arm file's build attributes (.ARM.attributes): its float ABI, and the CPU it needs."""

import io
import re
from contextlib import suppress

from orchestrator.binary.elf.reader import ElfFile
from orchestrator.binary.elf.records import EM_ARM, SHT_ARM_ATTRIBUTES, Kind
from orchestrator.binary.elf.tables import uleb128
from orchestrator.contract.target import Arch, Board

_WHOLE_FILE, _CPU_RAW_NAME, _CPU_NAME, _COMPATIBILITY = 1, 4, 5, 32
_LARGEST = 1 << 16

_EF_ARM_ABI_FLOAT_SOFT = 0x200
_TAG_FP_NUMBER_MODEL, _TAG_VFP_ARGS = 23, 28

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


def build_attributes(elf: ElfFile) -> dict[int, int]:
    """The numeric attributes of the whole file, by tag; as many as can be read."""
    section = next((s for s in elf.sections if s.type == SHT_ARM_ATTRIBUTES), None)
    if elf.machine != EM_ARM or section is None:
        return {}
    vendors = io.BytesIO(elf.section_data(section)[1:_LARGEST])
    while (size := int.from_bytes(vendors.read(4), "little")) > 4:
        vendor, _, body = vendors.read(size - 4).partition(b"\0")
        if vendor == b"aeabi" and body[:1] == bytes([_WHOLE_FILE]):
            return _numbers(body[5 : int.from_bytes(body[1:5], "little")])
    return {}


def _numbers(data: bytes) -> dict[int, int]:
    found, at = {}, 0
    with suppress(IndexError, ValueError):
        while data[at]:
            tag, at = uleb128(data, at)
            is_text = tag in (_CPU_RAW_NAME, _CPU_NAME) or (tag > _COMPATIBILITY and tag % 2)
            if not is_text:
                found[tag], at = uleb128(data, at)
            if is_text or tag == _COMPATIBILITY:
                at = data.index(0, at) + 1
    return found


def is_soft_float_library(elf: ElfFile) -> bool:
    """The mark that makes a hard-float loader pass a library over."""
    is_linked = elf.kind is not Kind.OBJECT
    return elf.machine == EM_ARM and is_linked and bool(elf.flags & _EF_ARM_ABI_FLOAT_SOFT)


def is_soft_float(elf: ElfFile) -> bool:
    """Whether it passes floating-point arguments in integer registers.

    An object that does not use floating point, or suits both conventions, does not.
    """
    if elf.machine != EM_ARM or elf.kind is not Kind.OBJECT:
        return is_soft_float_library(elf)
    attributes = build_attributes(elf)
    uses_floats = attributes.get(_TAG_FP_NUMBER_MODEL, 0) != 0
    return uses_floats and attributes.get(_TAG_VFP_ARGS, 0) == 0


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
