"""The manual against the code."""

import re

import pytest

from orchestrator.config import (
    abi,
    archives,
    manifest,
    pairs,
    prebuilts,
    requirements,
    waivers,
    yaml_reader,
)
from orchestrator.config.recipes import KEYS as RECIPE_KEYS
from orchestrator.config.recipes import recipes
from tests.support.projects import CHECKOUT

PAGES = [CHECKOUT / "README.md", *sorted((CHECKOUT / "docs").rglob("*.md"))]
OPTIONS = [name for recipe in recipes().values() for name in (recipe.name, *recipe.options)]
SETTINGS = re.findall(r'"(CROSSARM_\w+)"', (CHECKOUT / "orchestrator/host/settings.py").read_text())


@pytest.mark.parametrize(
    ("page", "names"),
    [
        ("manifest", (*manifest.KEYS, *manifest.BUILD_KEYS, *waivers.AUDIT_KEYS)),
        ("manifest", (*abi.KEYS, *requirements.KEYS)),
        ("prebuilt", (*prebuilts.KEYS, *prebuilts.HEADER_KEYS, *prebuilts.REBUILD_KEYS)),
        ("recipes backends", OPTIONS),
        ("own-recipes", (*archives.ORIGIN_KEYS, *archives.KEYS, *pairs.KEYS, *RECIPE_KEYS)),
        ("building", SETTINGS),
    ],
)
def test_every_key_is_documented(page, names):
    text = "".join((CHECKOUT / "docs" / f"{name}.md").read_text() for name in page.split())
    assert names
    assert [name for name in names if not re.search(f"`{name}[`:]", text)] == []


def test_every_manifest_in_the_manual_is_valid():
    texts = (page.read_text() for page in PAGES)
    blocks = [block for text in texts for block in re.findall(r"(?s)```yaml\n(name:.*?)```", text)]
    assert blocks
    for block in blocks:
        assert manifest.read_manifest(yaml_reader.parse(block.encode(), "manual"), CHECKOUT).name


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [link for link in links if not (page.parent / link).exists()] == []
