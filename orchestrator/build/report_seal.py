"""Telling the files of --json, --junit and --sarif from any other tool's."""

from xml.etree import ElementTree

from orchestrator.host.seals import Seal, json_object

_OWN_CASES = ("crossarm plan", "crossarm build")


def _is_report(text: str) -> bool:
    return _is_junit(text) or _is_json(found := json_object(text)) or _is_sarif(found)


def _is_json(found: dict[str, object]) -> bool:
    return list(found) == ["version", "project", "passed", "cells"]


def _is_sarif(found: dict[str, object]) -> bool:
    match found:
        case {"runs": [{"tool": {"driver": {"name": "crossarm"}}}]}:
            return True
    return False


def _is_junit(text: str) -> bool:
    """Every suite has the build as a test, which a report merged with others' suites has not."""
    try:
        root = ElementTree.fromstring(text)
    except (ElementTree.ParseError, ValueError):
        return False
    builds = [any(case.get("name") in _OWN_CASES for case in suite) for suite in root]
    return root.tag == "testsuites" and bool(builds) and all(builds)


REPORT = Seal("report", _is_report)
