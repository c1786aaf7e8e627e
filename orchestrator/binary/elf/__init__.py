"""ELF files, their archives and their debug information."""
