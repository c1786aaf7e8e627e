import re

from orchestrator.audit.rule import all_rules
from tests.support.projects import CHECKOUT

DOCS = CHECKOUT / "docs"


def test_the_table_has_every_rule_with_its_severity():
    rows = re.findall(r"^\| `([\w-]+)` \| (\w+) \|", (DOCS / "rules.md").read_text(), re.MULTILINE)
    assert sorted(rows) == [(rule.name, rule.severity) for rule in all_rules().values()]
