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
    if not given and item.config.pluginmanager.hasplugin("timeout"):
        given = item.config.getoption("timeout") or item.config.getini("timeout")
    return float(given or 0)


def _tell_of(event, report):
    reason, text = "", ""
    if report.failed:
        text = "\n".join(filter(None, (report.caplog, report.longreprtext)))
        errors = [line[1:].strip() for line in text.splitlines() if line.startswith("E  ")]
        crash = getattr(report.longrepr, "reprcrash", None)
        reason = crash.message if crash else (errors or [text])[-1]
    elif report.skipped:
        is_expected = hasattr(report, "wasxfail")
        reason = "it is expected to fail" if is_expected else report.longrepr[2]
    _tell(
        event,
        name=report.nodeid,
        when=report.when,
        outcome=report.outcome,
        reason=reason.partition("\n")[0].replace("Skipped: ", "", 1),
        text=text,
    )


@pytest.hookimpl(hookwrapper=True)
def pytest_load_initial_conftests():
    outcome = yield
    if outcome.excinfo:
        _tell("raised", chain=crossarm_notes.described(outcome.excinfo[1]))


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config):
    if config.pluginmanager.hasplugin("xdist"):  # a crash or a hang is told by the running test
        config.option.dist, config.option.tx = "no", []


def pytest_sessionstart():
    crossarm_notes.watch_for_crashes()  # pytest has turned faulthandler to its own output


@pytest.hookimpl(hookwrapper=True)
def pytest_make_collect_report(collector):
    if collector.nodeid in _ORDERS["done"]:  # importing it failed in an earlier process
        collector.collect = list
    is_file = isinstance(collector, pytest.File)
    if is_file:
        _tell("collecting", name=collector.nodeid)
    report = (yield).get_result()
    if report.failed and getattr(report, "call", None):
        pytest_exception_interact(report.call)
    if is_file or not report.passed:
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


def pytest_exception_interact(call):
    _tell("raised", chain=crossarm_notes.described(call.excinfo.value))


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_logfinish(nodeid):
    _tell("finished", name=nodeid)
