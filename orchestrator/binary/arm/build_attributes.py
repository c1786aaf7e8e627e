"""The build attributes of a 32-bit Arm file (.ARM.attributes)."""

import io
from contextlib import suppress

from orchestrator.binary.elf import leb128
from orchestrator.binary.elf.reader import ElfFile
from orchestrator.binary.elf.records import EM_ARM, SHT_ARM_ATTRIBUTES

_WHOLE_FILE, _CPU_RAW_NAME, _CPU_NAME, _COMPATIBILITY = 1, 4, 5, 32
_LARGEST = 1 << 16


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
            tag, at = leb128.unsigned(data, at)
            is_text = tag in (_CPU_RAW_NAME, _CPU_NAME) or (tag > _COMPATIBILITY and tag % 2)
            if not is_text:
                found[tag], at = leb128.unsigned(data, at)
            if is_text or tag == _COMPATIBILITY:
                at = data.index(0, at) + 1
    return found
