"""Property tests that are quick, and the same on every run."""

from hypothesis import HealthCheck, settings


def seeded(examples=150):
    return settings(
        max_examples=examples,
        derandomize=True,
        deadline=None,
        database=None,
        suppress_health_check=list(HealthCheck),
    )
