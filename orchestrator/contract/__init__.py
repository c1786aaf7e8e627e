"""Targets, the contract and its flags. Pure: no I/O."""
