"""Python imports this as it starts, as crossarm puts this folder on PYTHONPATH.

These files run on the board's Python, which may be as old as 3.6.
"""

import os
import site
import sys

import crossarm_notes


def _add_test_packages():
    """After the stage's packages, and before the system's."""
    before = list(sys.path)
    for folder in filter(None, os.environ.get("CROSSARM_TEST_PACKAGES", "").split(":")):
        site.addsitedir(folder)
    if site.USER_SITE in before:
        end = before.index(site.USER_SITE) + 1
        sys.path[:] = (
            before[:end] + [each for each in sys.path if each not in before] + before[end:]
        )


def _give_way():
    """To the module of this name that the system or a package has."""
    own = sys.modules.pop(__name__)
    index = sys.path.index(os.path.dirname(__file__))  # noqa: PTH120 - pathlib is slow to import
    folder = sys.path.pop(index)
    try:
        __import__(__name__)
    except ImportError as error:
        if error.name != __name__:
            raise
    finally:
        sys.modules.setdefault(__name__, own)
        sys.path.insert(index, folder)


crossarm_notes.start()
_add_test_packages()
_give_way()
