"""Relocation numbers from each processor's ELF supplement, by ELF machine."""

from orchestrator.binary.elf.records import EM_AARCH64, EM_ARM, EM_X86_64

COPY = {EM_AARCH64: 1024, EM_ARM: 20, EM_X86_64: 5}
STATIC_TLS_OFFSET = {EM_AARCH64: 1030, EM_ARM: 19, EM_X86_64: 18}
"""An offset from the thread pointer, which exists only for the block set aside at start-up."""
