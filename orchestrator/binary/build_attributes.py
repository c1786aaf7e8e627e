"""The build attributes of a 32-bit Arm file (.ARM.attributes)."""

import io

from orchestrator.binary.elf import ElfFile
from orchestrator.binary.elf_records import EM_ARM, SHT_ARM_ATTRIBUTES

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
            return _numbers(io.BytesIO(body[5 : int.from_bytes(body[1:5], "little")]))
    return {}


def _numbers(stream: io.BytesIO) -> dict[int, int]:
    found = {}
    while tag := _number(stream):
        is_text = tag in (_CPU_RAW_NAME, _CPU_NAME) or (tag > _COMPATIBILITY and tag % 2)
        if not is_text:
            found[tag] = _number(stream)
        if is_text or tag == _COMPATIBILITY:
            while stream.read(1) not in (b"", b"\0"):
                pass
    return found


def _number(stream: io.BytesIO) -> int:
    value = 0
    for shift in range(0, 64, 7):
        byte = int.from_bytes(stream.read(1))
        value |= (byte & 127) << shift
        if byte < 128:
            break
    return value
