"""Bundles made by the real command, in surroundings that differ."""

import json
import os
import shutil
import sys
import tarfile
from pathlib import Path

from tests.support.context import context
from tests.support.projects import shell


def bundled(project, *arguments, home=None, env=None, umask=0o022):
    env = ({"CROSSARM_HOME": str(home)} if home else {}) | (env or {})
    command = (sys.executable, "-m", "orchestrator", "-C", project, "bundle", "--format", "json")
    masked = ("sh", "-c", f'umask {umask:o} && exec "$@"', "sh")
    done = shell(*masked, *command, *arguments, env=os.environ | env)
    (made,) = json.loads(done.stdout)["bundles"]
    return Path(made["path"])


def contents(bundle):
    """By name under the top folder."""
    with tarfile.open(bundle) as tar:
        files = (each for each in tar if each.isfile())
        return {each.name.partition("/")[2]: tar.extractfile(each).read() for each in files}


def assert_same(one, other):
    a, b = contents(one), contents(other)
    assert [name for name in a | b if a.get(name) != b.get(name)] == []
    assert one.read_bytes() == other.read_bytes()


def home_with_downloads(home):
    """Even the compilers will be installed again."""
    context().cache.folder("downloads").mkdir(parents=True, exist_ok=True)  # the cache may be cold
    shutil.copytree(
        context().cache.folder("downloads"), home / "v1/downloads", copy_function=_link_or_copy
    )
    return home


def _link_or_copy(source, copy):
    try:
        os.link(source, copy)
    except OSError:
        shutil.copy2(source, copy)
