"""Reading crossarm's stamps, and other marks of identity, from ELF files."""

from orchestrator.binary.elf import search_path
from orchestrator.binary.elf.reader import ElfFile
from orchestrator.contract import stamp
from orchestrator.contract.stamp import AbiStamp, LinkStamp

_BUILD_ID_OWNER, _BUILD_ID_TYPE = "GNU", 3


def abi_stamps(elf: ElfFile) -> tuple[AbiStamp, ...]:
    """One for each different contract and language among the objects that it was linked from."""
    parsed = map(AbiStamp.parse, _notes(elf, stamp.NOTE_OWNER, stamp.NOTE_TYPE))
    return tuple(dict.fromkeys(filter(None, parsed)))


def link_stamp(elf: ElfFile) -> LinkStamp | None:
    parsed = map(LinkStamp.parse, _notes(elf, stamp.LINK_NOTE_OWNER, stamp.LINK_NOTE_TYPE))
    return next(filter(None, parsed), None)


def identity(elf: ElfFile) -> str | None:
    """What tells this build of a library from another: its package id, else the build id
    that it has once staged."""
    if (linked := link_stamp(elf)) and linked.package_id:
        return linked.package_id
    staged = search_path.build_id_without_padding(elf) if search_path.is_padded(elf) else None
    name = staged.hex() if staged else build_id(elf)
    return f"build-id:{name}" if name else None


def build_id(elf: ElfFile) -> str | None:
    return next((data.hex() for data in _notes(elf, _BUILD_ID_OWNER, _BUILD_ID_TYPE)), None)


def _notes(elf: ElfFile, owner: str, kind: int) -> list[bytes]:
    return [note.data for note in elf.notes if (note.owner, note.type) == (owner, kind)]
