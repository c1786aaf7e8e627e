"""Telling a fault of the libraries that stand in for the board's from a fault of the stage."""

from dataclasses import replace

from orchestrator.binary.loader.board_libraries import BoardLibraries
from orchestrator.build.pipeline import Outcome
from orchestrator.run.crash import symptoms
from orchestrator.run.crash.symptoms import Diagnosis


def excused(found: Diagnosis | None, outcome: Outcome) -> Diagnosis | None:
    """For a run on this machine. The audit lets a stage use libraries that the board has."""
    target = outcome.plan.target
    if not found or outcome.setup.toolchain.board_root or target.is_native:
        return found
    missing = symptoms.NOT_FOUND.search("\n".join(found.evidence))
    if not (missing and BoardLibraries(target).find(missing[1])):
        return found
    return replace(
        found,
        evidence=(f"{target.name} has {missing[1]}, but what stands in for it here does not",),
        rules=(),
        fix="run on the board's own libraries: list that one's package in crossarm.yaml, as in "
        f"`sysroot: {{packages: [zlib1g], only: {target.board.name}}}` for libz.so.1",
    )
