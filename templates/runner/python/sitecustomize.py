"""Python imports this as it starts, as crossarm puts this folder on PYTHONPATH.

These files run on the board's Python, which may be as old as 3.6.
"""

import builtins
import os
import site
import sys

import crossarm_notes


def _add_test_packages():
    """After the stage's packages, and before the system's."""
    before = list(sys.path)
    folders = list(filter(None, os.environ.get("CROSSARM_TEST_PACKAGES", "").split(":")))
    for folder in folders:
        site.addsitedir(folder)
    if folders:
        _keep_from_application(folders, before)
    if site.USER_SITE in before:
        end = before.index(site.USER_SITE) + 1
        sys.path[:] = (
            before[:end] + [each for each in sys.path if each not in before] + before[end:]
        )


def _keep_from_application(folders, path):
    """A board has none of the tests' packages, although pytest has already imported some here."""
    import importlib.machinery
    import pkgutil

    stage, real_import = site.USER_BASE + "/", builtins.__import__
    staged = os.environ.get("CROSSARM_STAGED", "").split("/")
    found = (each.name for each in pkgutil.iter_modules(folders))
    names = {name for name in found if importlib.machinery.PathFinder.find_spec(name, path) is None}

    def guarded(name, globals=None, locals=None, fromlist=(), level=0):  # noqa: A002
        top = name.partition(".")[0]
        if not level and top in names:
            file = (globals or {}).get("__file__") or ""
            place = file[len(stage) :] if file.startswith(stage) else ""
            if place and place.partition("/")[0] in staged and "test" not in place.lower():
                raise ModuleNotFoundError(f"No module named {top!r}", name=top)
        return real_import(name, globals, locals, fromlist, level)

    builtins.__import__ = guarded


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
