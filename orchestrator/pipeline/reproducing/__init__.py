"""Building a cell again in other surroundings, and comparing the result with its stage."""

from orchestrator.pipeline.reproducing.verification import verify

__all__ = ["verify"]
