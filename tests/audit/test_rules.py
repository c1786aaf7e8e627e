"""Every rule's examples, from the file of the rule's name in examples/."""

import importlib
from pathlib import Path

import pytest

from orchestrator.audit.findings import Severity
from orchestrator.audit.report import as_text, finding_text
from orchestrator.audit.rule import all_rules
from tests.support import fixtures

OF_REQUIREMENTS = ("no-wheel", "unmet-requirement")
"""They judge no binaries, and tests/python/ has their examples."""


def examples_of(rule):
    name = rule.replace("-", "_")
    if not (Path(__file__).parent / "examples" / f"{name}.py").exists():
        return ()
    return importlib.import_module(f"tests.audit.examples.{name}").EXAMPLES


def cases():
    for rule in all_rules():
        for example in examples_of(rule):
            marks = [pytest.mark.system] if example.target.endswith("armhf") else []
            title = example.title.replace(" ", "_")
            yield pytest.param(rule, example, id=f"{rule}-{title}", marks=marks)


@pytest.mark.parametrize("rule", [name for name in all_rules() if name not in OF_REQUIREMENTS])
def test_every_rule_has_an_example_that_fires_and_a_near_miss(rule):
    outcomes = {example.finds for example in examples_of(rule)}
    assert {all_rules()[rule].severity, None} <= outcomes


@pytest.mark.parametrize(("rule", "example"), list(cases()))
def test_example(rule, example, tmp_path, request):
    is_native = example.target.startswith("native")
    tools = None
    if not example.target.endswith("armhf"):
        tools = request.getfixturevalue("native_tools" if is_native else "arm_tools")
    out = fixtures.build(tmp_path, tools, example.sources, example.script)

    if example.runs_smoke_tests:
        report = fixtures.audit_and_run(out, example.target)
    else:
        options = {"target": example.target, "link": example.link, "waivers": example.waivers}
        paths = sorted(out.glob(example.paths)) if example.paths else [out]
        report = fixtures.audit(*paths, **options)

    found = fixtures.findings_of(report, rule)
    assert [f.severity for f in found] == [example.finds] * bool(example.finds), as_text(report)
    for finding in found:
        assert set(example.names) <= set(finding.files)
        assert example.says in finding_text(finding)
        assert finding.fix
    if example.finds is not Severity.ERROR:
        assert not report.failed(), as_text(report)
    if example.run:
        done = fixtures.run(tools, out / example.run)
        assert bool(done.returncode) == (example.finds is Severity.ERROR), done.stderr
