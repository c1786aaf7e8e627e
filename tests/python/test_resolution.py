"""What the board's pip would install, with the real pip as the solver."""

from dataclasses import replace

import pytest

from orchestrator.host.errors import WorkError
from orchestrator.python.resolution import Requirements, Resolver, fetch, resolve, source_of
from tests.support import company
from tests.support.context import context
from tests.support.package_index import ARM, X86, Packages, board, in_folder, sha256, use_only
from tests.support.projects import shell, write_files

long = pytest.mark.long


@pytest.fixture(autouse=True)
def _empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("CROSSARM_HOME", str(tmp_path / "cache"))


@pytest.fixture
def packages(tmp_path, monkeypatch):
    return in_folder(tmp_path / "packages", monkeypatch)


def files(*lines, python=None, preferred=()):
    found = resolve(Requirements(lines), python or board(), context(), preferred)
    return [each.file_name for each in found]


def versions(*lines, preferred=()):
    found = resolve(Requirements(lines), board(), context(), preferred)
    return " ".join(f"{each.name}{each.version}" for each in found)


def unmet(*lines):
    return Resolver(Requirements(lines), board(), context()).resolve().unmet


def repository(folder, contents):
    write_files(folder, contents)
    who = ("-c", "user.name=test", "-c", "user.email=test@example.invalid")
    for arguments in (("init", "-q"), ("add", "."), (*who, "commit", "-qm", "one"), ("tag", "v1")):
        shell("git", *arguments, cwd=folder)
    return f"git+{folder.as_uri()}"


@pytest.mark.parametrize(
    ("target", "version", "tag", "others"),
    [
        ("rpi4", None, ARM, ["arm64", "fast"]),
        pytest.param(
            "rpi4", "3.6", "cp36-cp36m-manylinux2014_aarch64", ["arm64", "fast", "old"], marks=long
        ),
        pytest.param("beaglebone-black", None, "cp311-cp311-linux_armv7l", ["fast"], marks=long),
    ],
)
def test_tags_and_markers_are_the_boards(packages, target, version, tag, others):
    needs = ['arm64; platform_machine == "aarch64"', 'intel; platform_machine == "x86_64"']
    needs += ['old; python_version < "3.8"', 'fast; extra == "Go_Fast"', 'slow; extra == "other"']
    extras = ["Provides-Extra: Go_Fast", "Provides-Extra: other"]
    for each in (X86, "cp311-cp311-manylinux_2_39_aarch64", "py3-none-any", tag):
        best = packages.wheel("app", "1", *needs, tag=each, more=extras)
    packages.wheel("app", "2", more=["Requires-Python: >=3.12"])
    packages.wheel("app", "3rc1")
    for name in ("arm64", "intel", "old", "fast", "slow"):
        packages.wheel(name, "1")
    found = files("app[go-fast]", "absent; os_name == 'nt'", python=board(target, version))
    assert found == [best.name, *(f"{name}-1-py3-none-any.whl" for name in others)]


def test_sources_are_chosen_as_pip_would_and_never_run(packages, tmp_path):
    witness = tmp_path / "ran"
    script = {"setup.py": f"open({str(witness)!r}, 'w')\nsetup(install_requires=computed())"}
    backend = "[build-system]\nrequires = []\nbuild-backend = 'setup'\nbackend-path = ['.']\n"
    packages.wheel("native", "1", tag=ARM)
    packages.wheel("native", "2", "helper", tag=X86)
    packages.sdist("native", "2", script)
    packages.sdist("opaque", "1", script)
    packages.wheel("helper", "1")
    packages.wheel("stated", "1")
    direct = Packages(tmp_path / "elsewhere").sdist("direct", "1", script)
    write_files(tmp_path / "folder", script)
    stated = "[project]\nname = 'mine'\nversion = '3.dev0'\ndependencies = ['stated']\n"
    write_files(tmp_path, script | {"pyproject.toml": backend + stated})
    git = repository(tmp_path / "cloned", script)
    lines = ("native", "opaque", "-e .", "./folder", f"direct @ {direct.as_uri()}", f"{git}@v1")
    found = resolve(Requirements(lines, folder=tmp_path), board(), context())
    assert [(d.name, d.version, d.is_wheel, d.has_known_dependencies) for d in found] == [
        ("cloned", "0", False, False),
        ("direct", "1", False, False),
        ("folder", "0", False, False),
        ("helper", "1", True, True),
        ("mine", "3.dev0", False, True),
        ("native", "2", False, True),
        ("opaque", "1", False, False),
        ("stated", "1", True, True),
    ]
    assert not witness.exists()


@long
def test_a_built_wheel_tells_what_its_source_could_not(packages, tmp_path):
    packages.sdist("opaque", "1", {"setup.py": "setup(**computed)"})
    packages.wheel("helper", "1")
    built = {"opaque": Packages(tmp_path / "built").wheel("opaque", "1", "helper")}
    found = resolve(Requirements(("opaque",)), board(), context(), built=built)
    assert [(d.name, d.has_known_dependencies) for d in found] == [
        ("helper", True),
        ("opaque", True),
    ]


@long
def test_preferred_releases_stay_while_they_fit(packages):
    for name, *needs in (("a", "b<2"), ("b",), ("c", "b"), ("d",)):
        packages.wheel(name, "1", *needs)
    locked = resolve(Requirements(("a", "c", "d")), board(), context())
    for name, *needs in (("a", "b"), ("b",), ("c", "b"), ("d",)):
        packages.wheel(name, "2", *needs)
    assert versions("a", "c", "d", preferred=locked) == "a1 b1 c1 d1"
    assert versions("a", "b>=2", "c", "d", preferred=locked) == "a2 b2 c1 d1"
    assert versions("c", preferred=locked) == "b1 c1"


@long
def test_options_and_constraints_count(packages, tmp_path, monkeypatch):
    packages.wheel("a", "1")
    packages.sdist("a", "1", {})
    packages.sdist("a", "2", {})
    packages.wheel("a", "3b1")
    assert files("a") == ["a-2.tar.gz"]
    assert files("--pre", "a") == ["a-3b1-py3-none-any.whl"]
    for option in ("--prefer-binary", "--only-binary :all:"):
        assert files(option, "a<3") == ["a-1-py3-none-any.whl"]
    monkeypatch.setenv("PIP_CONSTRAINT", str(write_files(tmp_path, {"pins": "a<2\nb<1"}) / "pins"))
    assert files("--no-binary a", "a") == ["a-1.tar.gz"]
    assert source_of("a", board(), context()).file_name == "a-1.tar.gz"


@long
@pytest.mark.parametrize(
    ("lines", "said"),
    [
        (["nothing"], "asks for nothing, which no index has"),
        (["a==9"], "there is no such release"),
        (["intel"], "Its wheels are for manylinux_2_17_x86_64"),
        (["user"], "asks for intel, which has no wheel or sdist"),
        (["new"], "needs Python >=3.13"),
        (["a", "b>=2"], "a 1 depends on b<2"),
    ],
)
def test_what_cannot_be_met_says_why(packages, lines, said):
    packages.wheel("a", "1", "b<2")
    packages.wheel("b", "1")
    packages.wheel("b", "2")
    packages.wheel("intel", "1", tag=X86)
    packages.wheel("user", "1", "intel")
    packages.wheel("new", "1", more=["Requires-Python: >=3.13"])
    with pytest.raises(WorkError, match=said):
        files(*lines)


def test_hashes_must_cover_the_boards_files(packages):
    desktop = packages.wheel("a", "1", tag=X86)
    own = packages.wheel("a", "1", 'b; platform_machine == "aarch64"', tag=ARM)
    extra, listed = packages.wheel("b", "1"), packages.wheel("c", "1")
    found = unmet(f"a==1 --hash=sha256:{sha256(desktop)}", f"c==1 --hash=sha256:{sha256(listed)}")
    assert [each.fix for each in found] == [
        f"if you trust that file, add --hash=sha256:{sha256(own)}",
        f"add the line b==1 --hash=sha256:{sha256(extra)}",
    ]


@long
def test_a_pylock_is_installed_as_it_stands(packages, tmp_path):
    def entry(name, *wheels, more=""):
        listed = (f'{{path="packages/{w.name}", hashes={{sha256="{sha256(w)}"}}}}' for w in wheels)
        return f'[[packages]]\nname="{name}"\nversion="1"\n{more}\nwheels=[{",".join(listed)}]\n'

    own = packages.wheel("a", "1", "unlisted", tag=ARM)
    packages.wheel("a", "2")
    text = 'lock-version="1.0"\ncreated-by="test"\ndependency-groups=["dev"]\n'
    text += entry("a", packages.wheel("a", "1", tag=X86), own)
    text += entry("b", packages.wheel("b", "1"), more="marker=\"'dev' in dependency_groups\"")
    text += entry("c", packages.wheel("c", "1", tag=X86))
    lock = write_files(tmp_path, {"pylock.board.toml": text}) / "pylock.board.toml"
    found = Resolver(Requirements(files=(lock,)), board(), context()).resolve()
    assert [(d.file_name, d.sha256) for d in found.distributions] == [(own.name, sha256(own))]
    assert [each.name for each in found.unmet] == ["c"]


@long
def test_a_lock_is_fetched_on_an_empty_cache_and_then_offline(tmp_path, monkeypatch):
    served, other = Packages(tmp_path / "served"), Packages(tmp_path / "other")
    local = Packages(tmp_path / "local").wheel("local", "1")
    addressed, inner = other.wheel("addressed", "1"), other.wheel("inner", "1")
    git = repository(tmp_path / "g", {"sub/pyproject.toml": "[project]\nname='g'\nversion='1'"})
    with company.site(other.replies()) as web:
        unasked = f'never @ {web.url}/never.whl ; extra == "x"'
        needs = (f"inner @ {web.url}/files/{inner.name}", unasked)
        served.wheel("a", "1", *needs, more=["Provides-Extra: x"])
        yanked = [served.wheel("a", "2")]
        served.sdist("source", "1", {})
        with company.site(served.replies(has_hashes=False, yanked=yanked)) as index:
            use_only(monkeypatch, index_url=f"{index.url}/simple")
            lines = (f"{web.url}/files/{addressed.name}", str(local), f"g @ {git}#subdirectory=sub")
            asked = Requirements(("a", "source", *lines))
            locked = [replace(each, path=None) for each in resolve(asked, board(), context())]
            assert [d.name + d.version for d in locked] == [
                f"{name}1" for name in ("a", "addressed", "g", "inner", "local", "source")
            ]
            for each in locked:
                monkeypatch.setenv("CROSSARM_HOME", str(tmp_path / f"cache-{each.name}"))
                file = fetch(each, asked, board(), context())
                assert (file.name, sha256(file)) == (each.file_name, each.sha256)
            with pytest.raises(WorkError, match="wrong checksum"):
                fetch(replace(locked[0], sha256="0" * 64), asked, board(), context())
    monkeypatch.setenv("CROSSARM_OFFLINE", "1")
    with pytest.raises(WorkError, match=f"{locked[0].file_name} is not in the cache"):
        fetch(locked[0], asked, board(), context())
    for each in locked:
        monkeypatch.setenv("CROSSARM_HOME", str(tmp_path / f"cache-{each.name}"))
        assert sha256(fetch(each, asked, board(), context())) == each.sha256


def test_a_login_is_used_and_neither_shown_nor_kept(tmp_path, monkeypatch):
    served = Packages(tmp_path / "served")
    wheel = served.wheel("a", "1")
    use_only(monkeypatch)
    with company.site(served.replies(), login="me:opensesame") as index:
        option = f"-i {index.url.replace('//', '//me:${TOKEN}@')}/simple"
        monkeypatch.setenv("TOKEN", "opensesame")
        assert files(option, "a") == [wheel.name]
        monkeypatch.setenv("TOKEN", "opensesame-wrong")
        with pytest.raises(WorkError, match="refused the login") as raised:
            files(option, "a")
        with pytest.raises(WorkError, match=r"/\$\{TOKEN\}/a/: HTTP 401"):
            files(f"-i {index.url}/${{TOKEN}}", "a")
    kept = [path.read_bytes() for path in (tmp_path / "cache").rglob("*") if path.is_file()]
    assert b"opensesame" not in b"".join([raised.value.message.encode(), *kept])


@long
def test_pips_certificate_trusted_host_and_proxy_count(tmp_path, monkeypatch):
    served = Packages(tmp_path / "served")
    served.wheel("a", "1")
    authority = company.certificate(tmp_path, "authority")
    own = company.certificate(tmp_path, "site", authority, is_authority=False)
    with company.site(served.replies(), tls=own) as index, company.proxy() as proxy:
        use_only(monkeypatch, index_url=f"{index.url}/simple")
        with pytest.raises(WorkError, match="untrusted certificate"):
            files("a")
        assert versions("--trusted-host 127.0.0.1", "a") == "a1"
        settings = f"[install]\ncert = {authority}\nproxy = {proxy.url}\n"
        monkeypatch.setenv("PIP_CONFIG_FILE", str(write_files(tmp_path, {"c": settings}) / "c"))
        assert versions("a") == "a1"
        assert proxy.paths
