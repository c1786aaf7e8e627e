"""Arm machine code: what it needs of a CPU, and what it does."""
