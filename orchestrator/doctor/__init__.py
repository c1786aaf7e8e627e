"""Checking that this machine can build and run, by doing so. It starts at checks.run_all."""
