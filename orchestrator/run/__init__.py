"""Running staged programs, natively, under QEMU or on a board."""
