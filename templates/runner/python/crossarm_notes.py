"""Leaves notes of how a Python process ended, which orchestrator/run/crash/python.py reads.

PID.python holds what faulthandler wrote at a crash, or a line for an exception that was not caught.
"""

import atexit
import faulthandler
import fcntl
import os
import sys

_FOLDER = os.environ.get("CROSSARM_PYTHON_NOTES")
_OUT_OF_THE_WAY = 200
_LONGEST_MESSAGE = 4000


def start():
    if _FOLDER:
        atexit.register(_note_uncaught)
        watch_for_crashes()
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=watch_for_crashes)


def watch_for_crashes():
    try:
        with _notes() as file:
            faulthandler.enable(fcntl.fcntl(file, fcntl.F_DUPFD_CLOEXEC, _OUT_OF_THE_WAY))
    except OSError:  # the run is over, or the program has given up its rights
        pass


def described(error):
    """An exception, and those that led to it."""
    chain = []
    while error is not None and error not in chain:
        chain.append(error)
        error = error.__cause__ or (None if error.__suppress_context__ else error.__context__)
    return [[_kind(each), _message(each)] for each in chain]


def _kind(error):
    kinds = (ModuleNotFoundError, ImportError, FileNotFoundError, OSError)
    return next((kind for kind in kinds if isinstance(error, kind)), type(error)).__name__


def _message(error):
    try:
        return str(error)[-_LONGEST_MESSAGE:]
    except Exception:
        return ""


def _note_uncaught():
    if hasattr(sys, "last_value") and not hasattr(sys, "ps1"):
        import json

        try:
            with _notes() as file:
                file.write("\n@raised " + json.dumps(described(sys.last_value)) + "\n")
        except OSError:
            pass


def _notes():
    return open(f"{_FOLDER}/{os.getpid()}.python", "a")  # noqa: PTH123 - pathlib is slow to import
