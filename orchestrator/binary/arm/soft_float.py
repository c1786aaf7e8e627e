"""Whether a 32-bit Arm file passes floating-point arguments in integer registers."""

from orchestrator.binary.arm.build_attributes import build_attributes
from orchestrator.binary.elf.reader import ElfFile
from orchestrator.binary.elf.records import EM_ARM, Kind

_EF_ARM_ABI_FLOAT_SOFT = 0x200
_TAG_FP_NUMBER_MODEL, _TAG_VFP_ARGS = 23, 28


def is_soft_float_library(elf: ElfFile) -> bool:
    """The mark that makes a hard-float loader pass a library over."""
    is_linked = elf.kind is not Kind.OBJECT
    return elf.machine == EM_ARM and is_linked and bool(elf.flags & _EF_ARM_ABI_FLOAT_SOFT)


def is_soft_float(elf: ElfFile) -> bool:
    """An object that does not use floating point, or suits both conventions, is not."""
    if elf.machine != EM_ARM or elf.kind is not Kind.OBJECT:
        return is_soft_float_library(elf)
    attributes = build_attributes(elf)
    uses_floats = attributes.get(_TAG_FP_NUMBER_MODEL, 0) != 0
    return uses_floats and attributes.get(_TAG_VFP_ARGS, 0) == 0
