"""Whether a 32-bit Arm file passes floating-point arguments in integer registers."""

from orchestrator.binary.elf import ElfFile
from orchestrator.binary.elf_records import EM_ARM, Kind

_EF_ARM_ABI_FLOAT_SOFT = 0x200


def is_soft_float_library(elf: ElfFile) -> bool:
    """The mark that makes a hard-float loader pass a library over."""
    is_linked = elf.kind is not Kind.OBJECT
    return elf.machine == EM_ARM and is_linked and bool(elf.flags & _EF_ARM_ABI_FLOAT_SOFT)
