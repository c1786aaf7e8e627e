"""The how-to pages, followed as they are written."""

import os
import re
import shlex
import sysconfig

import pytest

from orchestrator.config.archives import DebianSource
from orchestrator.packages import debian
from tests.support.context import context
from tests.support.projects import CHECKOUT, shell

pytestmark = pytest.mark.long

LIBPNG = DebianSource(
    "pool/main/libp/libpng1.6/libpng1.6_1.6.39.orig.tar.gz",
    "a00e9d2f2f664186e4202db9299397f851aea71b36a35e74910b8820e380d441",
    "d384c4526a84d213f697108258c490adc99b4cdb",
)
_BLOCK = re.compile(r"(?s)(?:`([^`\s]+)`:\n\n)?```(\w+)\n(.*?)```")


def script_of(page):
    """A block is shell, or the file that is named just before it."""
    lines = []
    for name, language, text in _BLOCK.findall(page):
        if language != "sh":
            lines.append(f"printf %s {shlex.quote(text)} > {name}")
            continue
        for line in text.splitlines():
            command, fails, _ = line.partition("# fails")
            lines.append(f"{command}; [ $? = {1 if fails else 0} ] || exit 1")
    return "\n".join(lines)


def unseen_output(page, said):
    """Indented lines quote the output, with ... for what they leave out."""
    quoted = re.findall(r"(?m)^    +(.+)", _BLOCK.sub("", page))
    assert quoted
    return [q for q in quoted if not re.search(".*".join(map(re.escape, q.split("..."))), said)]


def follow(name, folder):
    page = (CHECKOUT / "docs/how-to" / f"{name}.md").read_text()
    env = os.environ | {"PATH": f"{sysconfig.get_path('scripts')}:{os.environ['PATH']}"}
    for role in ("AUTHOR", "COMMITTER"):
        env |= {f"GIT_{role}_NAME": "test", f"GIT_{role}_EMAIL": "test@example.invalid"}
    done = shell("sh", "-c", script_of(page), cwd=folder, env=env)
    assert unseen_output(page, done.stdout + done.stderr) == []


def test_an_existing_project_is_bundled_and_keeps_its_files(tmp_path):
    archive = debian.fetch(LIBPNG, context())
    shell("tar", "xf", archive, "--no-same-owner", cwd=tmp_path)
    before = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    follow("adopt", tmp_path)
    assert [path for path, content in before.items() if path.read_bytes() != content] == []


def test_a_wheels_crash_is_found(tmp_path):
    follow("wheel", tmp_path)


def test_a_vendors_library_is_built_from_a_fresh_clone(tmp_path):
    (tmp_path / "crossarm").symlink_to(CHECKOUT)
    follow("vendor", tmp_path)
    assert len(list(tmp_path.glob("fresh/dist/*.tar.gz"))) == 2


def test_a_python_application_is_bundled(tmp_path):
    follow("python", tmp_path)
    assert len(list(tmp_path.glob("plain/dist/markupsafe-*.whl"))) == 1
