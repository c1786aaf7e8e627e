import os

from orchestrator.config.context import Context
from orchestrator.host.progress import Progress
from orchestrator.host.settings import Settings


def context(progress=None):
    """As a command would make it from the environment as it is now, but silent."""
    return Context(Settings(dict(os.environ)), progress or Progress())
