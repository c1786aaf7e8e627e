"""Writes the tables of keys in the manual from their declarations. A test fails when one is out of
date."""

import re
from pathlib import Path

from orchestrator.config.abi import AbiSection
from orchestrator.config.application import PythonSettings
from orchestrator.config.bundles import BundleSettings, DebSettings, Service
from orchestrator.config.declaration import descriptions_of
from orchestrator.config.manifest import BuildSettings, ManifestFile
from orchestrator.config.model_entries import ModelEntry
from orchestrator.config.requirements import RequirementEntry
from orchestrator.config.target_files import SystemFile, TargetFile

PAGES = [
    Path(__file__).resolve().parents[1] / "docs" / name for name in ("manifest.md", "targets.md")
]
_SECTIONS = (
    *(ManifestFile, AbiSection, RequirementEntry, PythonSettings, BuildSettings),
    *(BundleSettings, DebSettings, Service),
    *(ModelEntry, TargetFile, SystemFile),
)
_TABLE = re.compile(r"(<!-- Written by scripts/keys_pages\.py from (\w+)\. -->\n)\n?(?:\|.*\n)*")


def page(file: Path) -> str:
    """Each table follows a comment that names its declaration."""
    sections = {section.__name__: section for section in _SECTIONS}

    def table(found: re.Match[str]) -> str:
        meanings = descriptions_of(sections[found[2]]).items()
        rows = (f"| `{key}` | {meaning} |\n" for key, meaning in meanings)
        return f"{found[1]}\n| Key | Meaning |\n|---|---|\n{''.join(rows)}"

    return _TABLE.sub(table, file.read_text(encoding="utf-8"))


if __name__ == "__main__":
    for each in PAGES:
        each.write_text(page(each), encoding="utf-8")
