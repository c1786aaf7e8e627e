"""A recipe that builds as it did leaves the first release's locks up to date."""

import pytest

from orchestrator.config.recipes import recipes
from orchestrator.lock import recipe_hash
from tests.support.context import context

AS_LOCKED = {
    "acl": "5c452f29fda91d614f6617171cbe0664bf8c3ad6c467e11b525fcf3ab0c02fef",
    "onnxruntime": "4bde989fc53a788cff71dfa7b162d61a5f27acc5c2c92381d4bd8a89b494def3",
    "pthreadpool": "84c000bfb952fbdf222fa94e128d2b475f79af968c1ce349d11d32bfb65aab9f",
}


@pytest.mark.parametrize("name", AS_LOCKED)
def test_its_hash_is_the_locked_one(name):
    """After a change to how it builds, remove it here and give the upgrade step."""
    assert recipe_hash.of_folder(name, recipes()[name].folder, context()) == AS_LOCKED[name]
