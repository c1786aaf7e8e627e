"""Reading Python's command line, and the notes that it leaves."""

import json

import pytest

from orchestrator.config.targets import find_target
from orchestrator.run.crash.explain import explain_end
from orchestrator.run.crash.snapshot import CrashRecord
from orchestrator.run.python import own_words

SITE = "/x/stage/lib/python3.11/site-packages"
WAITING = f"""Thread 0x02 (most recent call first):
  File "{SITE}/pool/__init__.py", line 7 in wait
"""
CURRENT = r"""Current thread 0x01 [python] (most recent call first):
  File "<frozen importlib._bootstrap>", line 241 in _call_with_frames_removed
  File "/x/stage/cam\xe9ra.py", line 3 in <module>

Current thread's C stack trace (most recent call first):
  Binary file "python3", at _Py_DumpStack+0x4 [0x1]
"""


def explained(number, notes, output=""):
    record = CrashRecord(None, "", python=notes)
    return explain_end("app", number, output, record, find_target("rpi4").board)


@pytest.mark.parametrize(
    ("line", "count", "script"),
    [
        ("", 0, None),
        ("app.py -c x", 1, 0),
        ("-u -X dev -Werror app.py a", 5, 4),
        ("-uW ignore -- -odd.py a", 4, 3),
        ("--check-hash-based-pycs never app.py", 3, 2),
        ("-Bm tool app.py", 2, None),
        ("-mtool app.py", 1, None),
        ("-c pass app.py", 2, None),
        ("- app.py", 1, None),
    ],
)
def test_pythons_own_words_are_told_from_the_programs(line, count, script):
    assert own_words(line.split()) == (count, script)


@pytest.mark.parametrize(
    ("threads", "line"),
    [
        (f"{WAITING}\n{CURRENT}", "Python was at caméra.py:3, in <module>"),
        (WAITING, "in another thread, Python was at pool/__init__.py:7, in wait"),
    ],
)
def test_a_crash_has_the_line_of_its_own_thread(threads, line):
    found = explained(11, f"Fatal Python error: Segmentation fault\n\n{threads}")
    assert found.evidence[-1] == line


@pytest.mark.parametrize(
    ("kind", "message", "rule"),
    [
        ("ImportError", "/lib/libm.so.6: version `GLIBC_2.38' not found", "symbol-version"),
        ("ImportError", "libGL.so.1: cannot open shared object file: No such", "missing-library"),
        ("OSError", "libgomp.so.1: cannot allocate memory in static TLS block", "static-tls"),
        ("ImportError", "/x/a.so: undefined symbol: cblas_sgemm", "undefined-symbol"),
        ("ValueError", "libGL.so.1: cannot open shared object file", None),
    ],
)
def test_an_uncaught_error_of_the_loader_is_explained(kind, message, rule):
    chain = json.dumps([["RuntimeError", "no backend"], [kind, message]])
    found = explained(None, f"\n@raised {chain}\n", "libcuda.so: cannot open shared object file")
    assert (found and found.rules[0]) == rule
