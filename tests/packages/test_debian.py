import hashlib

import pytest

from orchestrator.config.archives import DebianSource
from orchestrator.host import download
from orchestrator.host.errors import WorkError
from orchestrator.packages import debian
from tests.support.context import context
from tests.support.server import serving
from tests.support.tools import require_tool

BODY = b"the source"
POOL = "pool/main/x/x/x_1.0+dfsg.orig.tar.xz"
SOURCE = DebianSource(POOL, hashlib.sha256(BODY).hexdigest(), hashlib.sha1(BODY).hexdigest())
USER, MACHINE, SNAPSHOT = f"/user/{POOL}", f"/debian/{POOL}", f"/snapshot/file/{SOURCE.sha1}"


@pytest.fixture
def configure(tmp_path, monkeypatch):
    """Points the user's setting, apt and the snapshot archive at one loopback server."""

    def at(address, sources_line="deb {address}/debian bookworm main"):
        (tmp_path / "sources.list").write_text(sources_line.format(address=address) + "\n")
        (tmp_path / "apt.conf").write_text(
            f'Dir::Etc::SourceList "{tmp_path}/sources.list"; Dir::Etc::SourceParts "-";\n'
            f'Dir::State::Lists "{tmp_path}"; Dir::Cache "{tmp_path}";\n'
        )
        monkeypatch.setenv("APT_CONFIG", str(tmp_path / "apt.conf"))
        monkeypatch.setenv("CROSSARM_HOME", str(tmp_path / "home"))
        monkeypatch.setenv("CROSSARM_DEBIAN_MIRROR", f"{address}/user/")
        monkeypatch.setenv("CROSSARM_DEBIAN_SNAPSHOT", f"{address}/snapshot")

    return at


@pytest.mark.parametrize(
    ("replies", "order"),
    [
        ({USER: BODY, MACHINE: BODY, SNAPSHOT: BODY}, [USER]),
        ({MACHINE: BODY, SNAPSHOT: BODY}, [USER, MACHINE]),
        ({SNAPSHOT: BODY}, [USER, MACHINE, SNAPSHOT]),
        ({USER: b"other bytes", MACHINE: 403, SNAPSHOT: BODY}, [USER, MACHINE, SNAPSHOT]),
        ({USER: [503, BODY]}, [USER, USER]),
    ],
)
def test_mirrors_are_tried_in_order_and_only_once_the_file_is_kept(configure, replies, order):
    require_tool("apt-get")
    with serving(replies) as (address, asked):
        configure(address)
        for _ in range(2):
            assert debian.fetch(SOURCE, context()).read_bytes() == BODY
    assert asked == order


def test_a_machine_without_a_debian_mirror_uses_the_snapshot_archive(configure, monkeypatch):
    with serving({SNAPSHOT: BODY}) as (address, asked):
        configure(address, "deb {address}/ubuntu noble main")
        monkeypatch.delenv("CROSSARM_DEBIAN_MIRROR")
        assert debian.fetch(SOURCE, context()).read_bytes() == BODY
    assert asked == [SNAPSHOT]


def test_a_mirror_list_is_followed(configure, tmp_path):
    require_tool("apt-get")
    with serving({MACHINE: BODY}) as (address, asked):
        (tmp_path / "mirrors.list").write_text(f"{address}/debian\n")
        configure(address, f"deb mirror+file:{tmp_path}/mirrors.list bookworm main")
        debian.fetch(SOURCE, context())
    assert asked == [USER, MACHINE]


def test_wrong_bytes_are_never_kept_and_passwords_never_shown(configure):
    with serving({USER: b"other bytes"}) as (address, _):
        configure(address.replace("//", "//me:secret@"))
        with pytest.raises(WorkError) as error:
            debian.fetch(SOURCE, context())
    assert "wrong checksum" in error.value.message
    assert "HTTP 404" in error.value.message
    assert "secret" not in error.value.message
    assert "CROSSARM_DEBIAN_MIRROR" in error.value.hint
    assert not [
        path
        for path in download.stored(context().cache, "x").parent.iterdir()
        if path.suffix != ".lock"
    ]
