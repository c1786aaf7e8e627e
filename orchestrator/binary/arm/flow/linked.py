"""The Image of a program or a shared library."""

import struct

import numpy as np

from orchestrator.binary.arm import a64
from orchestrator.binary.arm.flow.image import ADDRESS_BITS, Code, Image, Region
from orchestrator.binary.arm.flow.runtime import is_modelled
from orchestrator.binary.arm.opcodes import Indices
from orchestrator.binary.elf import records
from orchestrator.binary.elf.reader import ElfFile
from orchestrator.binary.elf.records import DamagedFileError, Kind
from orchestrator.binary.elf.relocations import Relocations, dynamic_relocations

_DT_RELR = 36
# Version 1, with the only encodings that linkers write: 32 bits, relative to the table.
_FRAME_INDEX_HEADER = b"\x01\x1b\x03\x3b"
_MOST_SLOTS = 100_000


def code_of(elf: ElfFile) -> tuple[Code, ...]:
    """A segment that can be executed often holds constants too, so sections narrow it down."""
    sections = [s for s in elf.sections if s.flags & records.SHF_EXECINSTR and s.size]
    if elf.kind is Kind.OBJECT:
        return tuple(_code(0, elf.section_data(section)) for section in sections)
    found = []
    for segment in elf.loaded_segments:
        if segment.address + max(segment.memory_size, segment.file_size) >> ADDRESS_BITS:
            raise DamagedFileError(elf.name, "a segment lies at an impossible address")
        if segment.flags & records.PF_X:
            inside = [s for s in sections if 0 <= s.address - segment.address < segment.file_size]
            start = min((s.address for s in inside), default=segment.address)
            end = max((s.address + s.size for s in inside), default=start + segment.file_size)
            data = elf.segment_data(segment)[start - segment.address : end - segment.address]
            found.append(_code(start, data))
    return tuple(found)


def linked_image(elf: ElfFile) -> Image:
    code = code_of(elf)
    starts, ends = function_bounds(elf)
    table = elf.fact(dynamic_relocations) if elf.dynamic else _ifunc_relocations(elf)
    order = np.argsort(table.offsets, kind="stable")
    is_program = elf.kind is Kind.EXECUTABLE
    named = elf.symbols if elf.is_static_program else ()
    return Image(
        regions=_regions(elf),
        code=code,
        function_starts=starts,
        function_ends=ends,
        relocations=Relocations(
            table.offsets[order], table.types[order], table.symbols[order], table.addends[order]
        ),
        symbols=elf.dynamic_symbols,
        initialiser_slots=(
            *_slots(elf, records.DT_PREINIT_ARRAY, records.DT_PREINIT_ARRAYSZ, ".preinit_array"),
            *_slots(elf, records.DT_INIT_ARRAY, records.DT_INIT_ARRAYSZ, ".init_array"),
        ),
        finaliser_slots=_slots(elf, records.DT_FINI_ARRAY, records.DT_FINI_ARRAYSZ, ".fini_array"),
        init=elf.dynamic_value(records.DT_INIT) % (1 << ADDRESS_BITS),
        entry=elf.entry if is_program and not elf.entry >> ADDRESS_BITS else None,
        is_fixed=is_program and any(s.address for s in elf.loaded_segments[:1]),
        is_static=elf.is_static_program,
        library_functions={s.value: s.name for s in named if s.section and is_modelled(s.name)},
        has_packed_pointers=_DT_RELR in elf.dynamic,
    )


def function_bounds(elf: ElfFile) -> tuple[Indices, Indices]:
    """From the unwind tables, which `strip` leaves in place."""
    starts, sizes = _indexed_frames(elf) or _listed_frames(elf)
    order = np.argsort(starts, kind="stable")
    return starts[order], (starts + sizes)[order]


def _ifunc_relocations(elf: ElfFile) -> Relocations:
    """A static program applies them itself, so no dynamic table lists them."""
    data = elf.section_data(section) if (section := elf.section(".rela.plt")) else b""
    offsets, kinds, addends = np.frombuffer(data, "<i8", len(data) // 24 * 3).reshape(-1, 3).T
    return Relocations(offsets.astype(np.uint64), kinds, np.zeros_like(kinds), addends)


def _code(address: int, data: memoryview) -> Code:
    return Code(address & ~3, a64.words_in(data))


def _regions(elf: ElfFile) -> tuple[Region, ...]:
    regions = [
        Region(s.address, s.memory_size, elf.segment_data(s), bool(s.flags & records.PF_W))
        for s in elf.loaded_segments
    ]
    sealed = [(s.address, s.memory_size) for s in elf.segments if s.type == records.PT_GNU_RELRO]
    sealed += [(s.address, s.size) for s in elf.sections if s.name in (".got", ".data.rel.ro")]
    constant = [
        Region(address, size, region.data[address - region.address :], is_writable=False)
        for address, size in sealed
        for region in regions
        if 0 <= address - region.address < region.size
    ]
    return (*constant, *regions)


def _slots(elf: ElfFile, tag: int, size_tag: int, section_name: str) -> tuple[int, ...]:
    address, size = elf.dynamic_value(tag), elf.dynamic_value(size_tag)
    if not size and (section := elf.section(section_name)):
        address, size = section.address, section.size
    if address >> ADDRESS_BITS:
        return ()
    return tuple(range(address, address + size, 8)[:_MOST_SLOTS])


def _indexed_frames(elf: ElfFile) -> tuple[Indices, Indices] | None:
    segment = elf.segment(records.PT_GNU_EH_FRAME)
    if segment is None or segment.address >> ADDRESS_BITS:
        return None
    index = elf.segment_data(segment)
    if len(index) < 20 or index[:4] != _FRAME_INDEX_HEADER:
        return None
    count = min(int.from_bytes(index[8:12], "little"), (len(index) - 12) // 8)
    rows = np.frombuffer(index, "<i4", 2 * count, 12).astype(np.int64) + segment.address
    if not count or (offset := elf.file_offset(int(rows[1]))) is None or offset > len(elf.data):
        return None
    size_fields = rows[1::2] - rows[1] + offset + 12 >> 2
    words = a64.words_in(elf.data)
    return rows[::2], words.take(size_fields, mode="clip").astype(np.int64)


def _listed_frames(elf: ElfFile) -> tuple[Indices, Indices]:
    """Static programs often have the frames without their index."""
    rows = []
    if (section := elf.section(".eh_frame")) and not section.address >> ADDRESS_BITS:
        data, position = elf.section_data(section), 0
        while position + 16 <= len(data):
            length, parent, start, size = struct.unpack_from("<IIiI", data, position)
            if length and parent:
                rows.append((section.address + position + 8 + start, size))
            position += length + 4
    table = np.array(rows, np.int64).reshape(-1, 2)
    return table[:, 0], table[:, 1]
