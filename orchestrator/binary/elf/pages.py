"""Whether a kernel with pages of a given size can map a file."""

from itertools import pairwise

from orchestrator.binary.elf.reader import ElfFile


def misfit(elf: ElfFile, page: int) -> str | None:
    segments = [segment for segment in elf.loaded_segments if segment.memory_size]
    for segment in segments:
        if (segment.address - segment.offset) % page:
            return f"the segment at {segment.address:#x} lies at {segment.offset:#x} in the file"
    for low, high in pairwise(segments):
        shares_page = (low.address + low.memory_size - 1) // page == high.address // page
        is_shifted = low.address - low.offset != high.address - high.offset
        if shares_page and (is_shifted or low.flags & ~high.flags):
            return f"the segment at {high.address:#x} is mapped over the end of the one before it"
    return None
