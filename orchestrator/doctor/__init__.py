"""Checking that this machine can build and run, by doing so."""
