import pytest

from tests.support.context import context


@pytest.fixture(scope="session")
def second_cache(tmp_path_factory):
    """The variables of a cache that shares only downloads and the choice of Debian's packages."""
    own = tmp_path_factory.mktemp("another-cache") / context().cache.folder().name
    (own / "sysroots").mkdir(parents=True)
    (own / "downloads").symlink_to(context().cache.folder("downloads"))
    for choice in context().cache.folder("sysroots").glob("choice-*.json"):
        (own / "sysroots" / choice.name).write_bytes(choice.read_bytes())
    return {"CROSSARM_HOME": str(own.parent)}
