"""The costs by which timings are compared. Apart, as --help needs them and little else."""

from enum import StrEnum


class Metric(StrEnum):
    TIME = "time"
    CPU = "cpu"
    MEMORY = "memory"
    INSTRUCTIONS = "instructions"
