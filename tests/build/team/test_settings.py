"""The settings, the masking of passwords, and the worker's options."""

import os
import random
import re

import pytest

from orchestrator.build.worker import Service
from orchestrator.host import credentials, environment, logged, sharing
from orchestrator.host.errors import InputError, WorkError
from orchestrator.host.progress import Step
from orchestrator.host.sharing import Worker
from orchestrator.toolchain import programs
from tests.support.context import context
from tests.support.projects import CHECKOUT, shell

SOURCE = (CHECKOUT / "orchestrator/host/sharing.py").read_text()
NAMES = sorted(set(re.findall(r'"(CROSSARM_\w+)"', SOURCE)))


@pytest.fixture
def given(monkeypatch):
    for name in (*NAMES, "CROSSARM_OFFLINE", "CCACHE_REMOTE_STORAGE"):
        monkeypatch.delenv(name, raising=False)
    return monkeypatch.setenv


def test_every_setting_is_documented():
    page = (CHECKOUT / "docs/sharing.md").read_text()
    assert NAMES
    assert [name for name in NAMES if f"`{name}`" not in page] == []


def test_workers_are_listed_as_people_write_them(given):
    given("CROSSARM_WORKERS", " big/16, small:4000\r\n[fd00::2]/2 big:3632/8 ")
    expected = [("big:3632", 8), ("small:4000", 4), ("[fd00::2]:3632", 2)]
    assert sharing.workers(context().settings) == tuple(Worker(*each) for each in expected)


def test_a_remotes_password_is_parted_from_its_address(given):
    given("CROSSARM_CONAN_REMOTE", "https://ada@example.com:p%2Fss@word@conan.example.com/api/")
    remote = sharing.conan_remote(context().settings)
    assert remote.url == "https://conan.example.com/api"
    assert remote.login == {
        "CONAN_LOGIN_USERNAME": "ada@example.com",
        "CONAN_PASSWORD": "p/ss@word",
    }
    assert "word" not in repr(remote)
    assert not remote.takes_uploads


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *(("CROSSARM_WORKERS", each) for each in ("a/0", "a/129", "a:70000", "ada:sesame@a")),
        *(("CROSSARM_WORKERS", each) for each in ("@a", "--randomize", "+zeroconf", "a;b")),
        ("CROSSARM_CONAN_REMOTE", "ada:sesame@example.com"),
        ("CROSSARM_CONAN_REMOTE", "https://ada:12/sesame@example.com"),
        ("CROSSARM_CONAN_REMOTE", "https://sesame@example.com"),
        ("CROSSARM_CONAN_REMOTE", "https://example.com/?token=sesame"),
        ("CROSSARM_CCACHE_REMOTE", "rediss://sesame@example.com"),
        ("CROSSARM_CCACHE_REMOTE", "redis://open sesame@example.com"),
        ("CROSSARM_CCACHE_REMOTE", "redis://sesame@example.com/first"),
        ("CROSSARM_CCACHE_REMOTE", "http://sesame@example.com"),
        ("CROSSARM_CONAN_UPLOAD", "perhaps"),
        ("CROSSARM_CONAN_TIMEOUT", "0"),
        ("CROSSARM_WORKER_TIMEOUT", "1m"),
    ],
)
def test_a_bad_setting_is_named_but_never_repeated(given, name, value):
    given("CROSSARM_CONAN_REMOTE", "https://example.com")
    given(name, value)
    with pytest.raises(InputError, match=name) as raised:
        sharing.check(context().settings)
    assert "sesame" not in raised.value.message + raised.value.hint
    given("CROSSARM_OFFLINE", "1")
    assert (
        sharing.conan_remote(context().settings),
        sharing.ccache_remote(context().settings),
        sharing.workers(context().settings),
    ) == (None, None, ())


def test_ccache_can_read_every_address_that_is_accepted(given, tmp_path):
    chance, accepted = random.Random(8), 0
    pieces = (
        ("redis://", "http://", "file:", "file://", "redis+unix:"),
        ("", "", "se%40same@", "ada:se$a;me@", "ada:s!a;me@", ":sesame@", "a:b:c@", "%zz@"),
        ("", "127.0.0.1", "a_b.example", "[::1]", "[:]", "999.1.1.1", "a..b"),
        ("", "", ":6379", ":0", ":"),
        ("", "/", "/3", "/a/b", "/a%", "/*"),
        ("", "", "|read-only", "|connect-timeout=500", "|bearer-token=sesame", "|"),
    )
    (tmp_path / "empty.c").touch()
    # It reads the address, and then finds that there is nothing to look up.
    ask = [programs.ccache(context()), "true", "empty.c"]
    for _ in range(1500):
        given("CROSSARM_CCACHE_REMOTE", "".join(map(chance.choice, pieces)))
        try:
            address = sharing.ccache_remote(context().settings)
        except InputError:
            continue
        accepted += 1
        own = {"CCACHE_DIR": str(tmp_path), "CCACHE_LOGFILE": str(tmp_path / "log")}
        done = shell(*ask, cwd=tmp_path, env=os.environ | own | {"CCACHE_REMOTE_STORAGE": address})
        assert not done.stderr, address
    assert accepted > 30
    assert not re.search("same|me@|onnecting", (tmp_path / "log").read_text())


def test_build_tools_get_no_setting_that_may_hold_a_password(given):
    names = ("CROSSARM_CONAN_REMOTE", "CROSSARM_CCACHE_REMOTE", "CROSSARM_CONDA_MIRROR")
    for name in (*names, "CROSSARM_DEBIAN_MIRROR", "CCACHE_REMOTE_STORAGE", "CONAN_PASSWORD"):
        given(name, "sesame")
    assert "sesame" not in environment.for_builds().values()


def test_a_password_in_a_command_or_its_output_is_masked(tmp_path):
    argv = ["sh", "-c", 'echo "error: $0"; exit 1', "redis://ada:se@same@host|bearer-token=sesame"]
    with pytest.raises(WorkError, match=r"redis://\*\*\*@host") as raised:
        logged.run("it", argv, env=os.environ, log=tmp_path / "log", step=Step())
    assert "same" not in raised.value.message + (tmp_path / "log").read_text()
    assert credentials.masked("https://example.com/a@b x/1@y") == "https://example.com/a@b x/1@y"


@pytest.mark.parametrize(
    ("listen", "allow", "words"),
    [
        ("localhost", "127.0.0.1", "not an IP address"),
        ("", "127.0.0.1", "not an IP address"),
        ("127.0.0.1:3632", "127.0.0.1", "not an IP address"),
        ("127.0.0.1", "", "not an address or network"),
        ("127.0.0.1", "office", "not an address or network"),
        ("127.0.0.1", "127.0.0.1/0", "every machine"),
    ],
)
def test_a_worker_must_be_told_where_to_listen_and_for_whom(listen, allow, words):
    with pytest.raises(InputError, match=words):
        Service.parse(listen, 3632, [allow], 1)
