"""Running staged programs, natively or under QEMU."""
