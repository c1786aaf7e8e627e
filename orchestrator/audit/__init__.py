"""Rules that judge binaries against a target."""
