"""A pytest plugin that chooses the tests, and tells crossarm of each one as it runs.

orchestrator/build/testing/pytest_suite.py writes the orders, and reads the events.
"""

import fnmatch
import json
import os
from pathlib import Path

import crossarm_notes
import pytest

_ORDERS = json.loads(Path(os.environ.pop("CROSSARM_PYTEST_ORDERS")).read_text())
_EVENTS = os.fdopen(os.dup(1), "w")  # before pytest captures it
_OWN_PROCESS = os.getpid()


def _tell(event, **facts):
    if os.getpid() == _OWN_PROCESS:
        _EVENTS.write("\n" + _ORDERS["mark"] + json.dumps(dict(facts, event=event)) + "\n")
        _EVENTS.flush()


def _matching(pattern, names):
    """A test by its name; all those of a file, class or function; or by a glob."""
    starts = (pattern + "::", pattern + "[", pattern.rstrip("/") + "/")
    found = [name for name in names if name == pattern or name.startswith(starts)]
    return found or [name for name in names if fnmatch.fnmatchcase(name, pattern)]


def _own_timeout(item):
    """As pytest-timeout takes it."""
    marker = item.get_closest_marker("timeout")
    given = (marker.args[0] if marker.args else marker.kwargs.get("timeout")) if marker else None
    return float(given or item.config.inicfg.get("timeout") or 0)


def _tell_of(event, report):
    if report.skipped and isinstance(report.longrepr, tuple):
        reason = report.longrepr[2].replace("Skipped: ", "", 1)
    elif report.skipped:
        reason = ""
    else:
        crash = getattr(report.longrepr, "reprcrash", None)
        reason = crash.message if crash else ""
    is_expected = hasattr(report, "wasxfail")
    _tell(
        event,
        name=report.nodeid,
        outcome="passed" if is_expected and report.skipped else report.outcome,
        reason=reason.partition("\n")[0],
        text=report.longreprtext if report.failed else "",
    )


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config):
    if config.pluginmanager.hasplugin("xdist"):  # a crash or a hang is told by the running test
        config.option.dist, config.option.tx = "no", []


def pytest_sessionstart():
    crossarm_notes.watch_for_crashes()  # pytest has turned faulthandler to its own output


@pytest.hookimpl(tryfirst=True)
def pytest_collectstart(collector):
    if isinstance(collector, pytest.File):
        _tell("collecting", name=collector.nodeid)


@pytest.hookimpl(tryfirst=True)
def pytest_make_collect_report(collector):
    if collector.nodeid in _ORDERS["done"]:  # importing it ended an earlier process
        return pytest.CollectReport(collector.nodeid, "passed", None, [])
    return None


@pytest.hookimpl(tryfirst=True)
def pytest_collectreport(report):
    _tell_of("collected", report)


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    names = [item.nodeid for item in items]
    matches = {pattern: _matching(pattern, names) for pattern in _ORDERS["patterns"]}
    wanted = {name for found in matches.values() for name in found} if matches else set(names)
    wanted -= set(_ORDERS["done"])
    items[:] = [item for item in items if item.nodeid in wanted]
    matched = [pattern for pattern, found in matches.items() if found]
    _tell("chosen", known=names, names=[item.nodeid for item in items], matched=matched)


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_runtest_setup(item):
    _tell("started", name=item.nodeid, timeout=_own_timeout(item))
    yield


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_runtest_teardown():
    _tell("resumed")
    yield


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_logreport(report):
    _tell_of("reported", report)
    if report.when == "setup" and report.passed:
        _tell("resumed")


def pytest_exception_interact(node, call):
    error = call.excinfo.value
    _tell("raised", name=node.nodeid, chain=crossarm_notes.described(error))


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_logfinish(nodeid):
    _tell("finished", name=nodeid)
