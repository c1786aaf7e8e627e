"""A recipe's private files never reach the team's remote."""

import pytest

from tests.support import team
from tests.support import team_servers as servers

pytestmark = [pytest.mark.system, pytest.mark.long]


def test_a_recipe_that_exports_a_key_is_not_uploaded(machine, tmp_path):
    client = machine("client", team.WITH_PACKAGE | {"recipes/answer/src/deploy.key": "made-up"})
    with servers.conan_server(tmp_path / "conan") as conan:
        said = client.build(CROSSARM_CONAN_REMOTE=conan.setting, CROSSARM_CONAN_UPLOAD="1")
        assert "answer is not uploaded, as it holds src/deploy.key (a key)" in said
        assert not list(conan.folder.rglob("conan_*.tgz"))
