import re
from pathlib import Path

from orchestrator.audit.rule import all_rules

DOCS = Path(__file__).parents[2] / "docs"


def test_the_table_has_every_rule_with_its_severity():
    rows = re.findall(r"^\| `([\w-]+)` \| (\w+) \|", (DOCS / "rules.md").read_text(), re.MULTILINE)
    assert sorted(rows) == [(rule.name, rule.severity) for rule in all_rules().values()]
