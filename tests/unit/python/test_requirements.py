"""Reading requirements, and what projects say of themselves."""

import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from orchestrator.host.errors import InputError
from orchestrator.host.pip_config import PipConfig
from orchestrator.python import metadata
from orchestrator.python.requirements import (
    Requirements,
    asked_digest,
    local_inputs,
    read,
)
from tests.support.package_index import Packages, headers
from tests.support.projects import write_files

HASH = "sha256:" + "ab" * 32
TEXT = f"""# café
--extra-index-url https://me:${{TOKEN}}@example.invalid/simple
NumPy >= 1.26, <2   # a comment
requests[socks]==2.32.3 ; python_version >= "3.8" \\
    --hash={HASH}
    # via nothing
"""


def asked(tmp_path, text, name="requirements.txt"):
    (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return read(Requirements(files=(tmp_path / name,), folder=tmp_path))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_a_file_is_read_however_it_was_saved(tmp_path, monkeypatch, encoding, ending):
    monkeypatch.setenv("TOKEN", "opensesame")
    found = asked(tmp_path, TEXT.replace("\n", ending).encode(encoding))
    assert [(str(each), each.place, each.hashes) for each in found.wanted] == [
        ("numpy<2,>=1.26", "requirements.txt:3", ()),
        ("requests[socks]==2.32.3", "requirements.txt:4", (HASH,)),
    ]
    assert found.options == [("extra-index-url", "https://me:opensesame@example.invalid/simple")]
    assert "opensesame" not in repr(found)


@pytest.mark.parametrize(
    ("line", "name", "extras", "source"),
    [
        ("-e .", "", set(), "."),
        ("-e ./lib[Fast]  # mine", "", {"fast"}, "lib"),
        (
            "./w/a_b-1-py3-none-any.whl ; os_name == 'posix'",
            "a-b",
            set(),
            "w/a_b-1-py3-none-any.whl",
        ),
        ("a[x] @ ./lib", "a", {"x"}, "lib"),
        ("-e git+https://example.invalid/a.git@v1#egg=A[x]", "a", {"x"}, None),
        ("a @ https://example.invalid/a-1.tar.gz#sha256=00 ; os_name == 'posix'", "a", set(), None),
    ],
)
def test_paths_and_addresses(tmp_path, line, name, extras, source):
    (wanted,) = asked(tmp_path, line).wanted
    assert (wanted.name, wanted.extras) == (name, extras)
    assert wanted.source == tmp_path / source if source else "example.invalid" in wanted.source


@pytest.mark.parametrize(
    ("line", "message", "hint"),
    [
        ("numpy=1.26", 'requirements.txt:1: "numpy=1.26" is not a requirement', "=="),
        ("numpy==${UNSET_VERSION}", "is not a requirement", "set the variable UNSET_VERSION"),
        ("--index-urls x", "no option --index-urls", "--index-url"),
        ("-r requirements.txt", "includes itself", "remove"),
        ("-r gone.txt", "requirements.txt:1: cannot read gone.txt", "path"),
        ("a --hash=md5:00", "is not a hash", "sha256"),
        ("a @ https://me:opensesame@example.invalid/a b", "is not a requirement", "write"),
    ],
)
def test_a_bad_line_is_named(tmp_path, line, message, hint):
    with pytest.raises(InputError) as raised:
        asked(tmp_path, line)
    assert message in raised.value.message
    assert hint in raised.value.hint
    assert "opensesame" not in raised.value.message


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(st.sampled_from([*"a1.@;[]=<#\\ /'~\0", "-e", "--hash", "-f", "git+x:", "//"])))
def test_any_line_is_read_or_refused(pieces):
    try:
        found = read(Requirements(("".join(pieces),)))
    except InputError as error:
        assert error.hint  # noqa: PT017 - either outcome is right
    else:
        assert all(each.name or each.source for each in found.wanted)


def test_inputs_and_digest_follow_nested_files(tmp_path):
    files = {
        "requirements/prod.txt": "-r base.txt\n-c ../pins.txt\n-f wheels\n./lib\n-i ${INDEX}\n",
        "requirements/base.txt": "numpy>=1\nsix\n",
        "pins.txt": "numpy<2\n",
        "lib/pyproject.toml": "[project]\nname = 'lib'\nversion = '1'\n",
    }
    here = write_files(tmp_path / "here", files)
    there = shutil.copytree(here, tmp_path / "there")

    def of(folder):
        return Requirements(files=(folder / "requirements/prod.txt",), folder=folder)

    names = ["requirements/prod.txt", "requirements/base.txt", "pins.txt", "wheels", "lib"]
    assert [p.resolve() for p in local_inputs(of(here))] == [here / name for name in names]
    assert read(of(here)).variables == ["INDEX"]
    write_files(there, {"requirements/base.txt": "Six # why\nnumpy >= 1\n"})
    assert asked_digest(of(there)) == asked_digest(of(here))
    for name, text in (("pins.txt", "numpy<3"), ("lib/pyproject.toml", "[project]\nname='lib'")):
        before = asked_digest(of(there))
        write_files(there, {name: text})
        assert asked_digest(of(there)) != before


@pytest.mark.parametrize(
    ("one", "other", "is_same"),
    [
        ("a @ https://x.invalid/1/a-1.zip", "a @ https://x.invalid/2/a-1.zip", False),
        ("a @ git+https://x.invalid/up/a@main", "a @ git+https://x.invalid/fork/a@main", False),
        ("a @ https://x.invalid/a.zip#subdirectory=b", "a @ https://x.invalid/a.zip", False),
        ("-i https://x.invalid/cpu", "-i https://x.invalid/gpu", False),
        ("-i https://ada:one@x.invalid", "-i https://bob:two@x.invalid", True),
        ("-i ${MIRROR}/simple", "-i ${MIRROR}/simple", True),
    ],
)
def test_an_address_counts_but_not_who_logs_in(monkeypatch, one, other, is_same):
    digests = set()
    for number, line in enumerate((one, other)):
        monkeypatch.setenv("MIRROR", f"https://{number}.invalid")
        digests.add(asked_digest(Requirements((line,))))
    assert (len(digests) == 1) is is_same


def test_the_pythons_that_a_project_is_for_count(tmp_path):
    digests = set()
    for pythons in (">=3.9", ">=3.12"):
        text = f"[project]\nname = 'a'\nrequires-python = '{pythons}'"
        write_files(tmp_path, {"pyproject.toml": text})
        digests.add(asked_digest(Requirements(files=(tmp_path / "pyproject.toml",))))
        digests.add(asked_digest(Requirements((".",), folder=tmp_path)))
    assert len(digests) == 4


def test_a_pyproject_gives_its_dependencies_and_names_what_is_left_out(tmp_path):
    (tmp_path / "base.in").write_text("numpy # arrays\n")
    text = """[project]\nname = "app"\ndynamic = ["dependencies"]
        [tool.setuptools.dynamic]\ndependencies = {file = "base.in"}
        [dependency-groups]\ndev = ["pytest"]"""
    found = asked(tmp_path, text, "pyproject.toml")
    assert list(map(str, found.wanted)) == ["numpy"]
    assert found.unused == ["pyproject.toml: dependency-groups is not used"]
    with pytest.raises(InputError, match="does not list its dependencies"):
        asked(tmp_path, "[tool.poetry.dependencies]\nnumpy = '*'", "pyproject.toml")


COMPUTED = "import sys\nsetup(install_requires=needs(sys.platform))"
EGG = {"a.egg-info/PKG-INFO": "", "a.egg-info/requires.txt": "b\n[:os_name=='nt']\nc"}


@pytest.mark.parametrize(
    ("files", "names"),
    [
        ({"PKG-INFO": headers("a", "1", edition="2.2"), "setup.py": COMPUTED}, []),
        ({"PKG-INFO": headers("a", "1", ["b"]), "setup.py": COMPUTED}, ["b"]),
        ({"PKG-INFO": headers("a", "1", (), ["Dynamic: requires-dist"], "2.2")}, None),
        ({"pyproject.toml": "[project]\ndependencies = ['b']"}, ["b"]),
        ({"pyproject.toml": "[project]\ndynamic = ['dependencies']"}, None),
        ({"setup.py": "setup(install_requires=['b>=1.*'], extras_require={'x': 'c'})"}, ["b", "c"]),
        ({"setup.py": "setup()", "setup.cfg": "[options]\ninstall_requires =\n  b\n"}, ["b"]),
        ({"setup.py": "setup(**options)"}, None),
        ({"setup.py": "setup(install_requires=read())", **EGG}, ["b", "c"]),
        ({"setup.py": COMPUTED, **EGG}, None),
    ],
)
def test_an_sdists_dependencies_are_known_only_where_they_are_written(tmp_path, files, names):
    found = metadata.of_sdist(Packages(tmp_path).sdist("a", "1", files)).requires
    assert (None if found is None else [each.name for each in found]) == names


def test_a_files_options_change_pips_settings():
    config = PipConfig({"global.extra-index-url": "'b'", ":env:.only-binary": "':all:'"})
    assert config.with_options([("extra-index-url", "c")]).indexes("a") == ["a", "b", "c"]
    assert config.with_options([("index-url", "c")]).indexes("a") == ["c"]
    changed = config.with_options([("no-binary", "Py_YAML")])
    assert (changed.formats("py-yaml"), changed.formats("six")) == ((False, True), (True, False))
