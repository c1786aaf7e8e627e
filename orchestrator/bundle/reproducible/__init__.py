"""Building a cell again in other surroundings, and comparing the result with its stage."""

from orchestrator.bundle.reproducible.verification import verify

__all__ = ["verify"]
