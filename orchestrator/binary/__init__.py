"""Facts read from binaries. No verdicts."""
