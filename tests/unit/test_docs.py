"""The manual against the code."""

import re

import pytest

from orchestrator.config import (
    abi,
    archives,
    manifest,
    prebuilts,
    requirements,
    waivers,
)
from orchestrator.config.declaration import keys_of
from orchestrator.config.recipes import DependencyEntry, RecipeSection, recipes
from scripts import keys_pages
from tests.support.projects import CHECKOUT

PAGES = [CHECKOUT / "README.md", CHECKOUT / "CONTRIBUTING.md"]
PAGES += sorted((CHECKOUT / "docs").rglob("*.md"))
OPTIONS = [name for recipe in recipes().values() for name in (recipe.name, *recipe.options)]
SETTINGS = re.findall(r'"(CROSSARM_\w+)"', (CHECKOUT / "orchestrator/host/settings.py").read_text())


def keys(*sections):
    return [key for section in sections for key in (*keys_of(section), *section.UNREAD)]


@pytest.mark.parametrize(
    ("page", "names"),
    [
        ("manifest", keys(manifest.ManifestFile, manifest.BuildSettings, waivers.AuditSettings)),
        ("manifest", keys(abi.AbiSection, requirements.RequirementEntry)),
        ("prebuilt", keys(prebuilts.PrebuiltEntry, prebuilts.HeadersEntry, prebuilts.RebuildEntry)),
        ("recipes backends", OPTIONS),
        (
            "own-recipes",
            keys(archives.OriginEntry, archives.ArchiveEntry, DependencyEntry, RecipeSection),
        ),
        ("building", SETTINGS),
    ],
)
def test_every_key_is_documented(page, names):
    text = "".join((CHECKOUT / "docs" / f"{name}.md").read_text() for name in page.split())
    assert names
    assert [name for name in names if not re.search(f"`{name}[`:]", text)] == []


@pytest.mark.parametrize("page", keys_pages.PAGES, ids=lambda page: page.name)
def test_the_tables_of_keys_are_current(page):
    assert "scripts/keys_pages.py" in page.read_text()
    assert page.read_text() == keys_pages.page(page), "run: python scripts/keys_pages.py"


def test_every_manifest_in_the_manual_is_valid():
    texts = (page.read_text() for page in PAGES)
    blocks = [block for text in texts for block in re.findall(r"(?s)```yaml\n(name:.*?)```", text)]
    assert blocks
    for block in blocks:
        assert manifest.parse_manifest(block.encode(), CHECKOUT).name


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [link for link in links if not (page.parent / link).exists()] == []
