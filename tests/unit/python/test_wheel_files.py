"""A wheel's archive, the copy of its sources, and the options of its build."""

import os
import random
import zipfile
from pathlib import Path

import pytest
from installer.sources import WheelFile

from orchestrator.build.wheelhouse import parse_source
from orchestrator.config.context import Context
from orchestrator.config.targets import find_target
from orchestrator.host import logged, tree
from orchestrator.host.errors import InputError
from orchestrator.host.outputs import OutputState
from orchestrator.host.progress import Progress
from orchestrator.host.settings import Settings
from orchestrator.python.wheel import archive, repair, sources
from orchestrator.python.wheel.archive import Name
from orchestrator.python.wheel.options import read_options
from tests.support.projects import write_files

NAME = Name("probe-1.0", "994_rpi4", "py3", "none", "linux_aarch64")
FILES = {
    "probe-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: probe\nVersion: 1.0\n",
    "probe-1.0.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n\n",
    "probe/__init__.py": "",
    'probe/a, "b" é.txt': "text",
}


def test_a_wheel_is_valid_and_has_the_tags_of_its_name(tmp_path):
    wheel = archive.pack(write_files(tmp_path / "files", FILES), NAME, tmp_path)
    assert Name.of(wheel) == NAME
    assert archive.fault_of(wheel) is None
    with WheelFile.open(wheel) as source:
        source.validate_record()
        assert source.read_dist_info("WHEEL").splitlines()[1:] == [
            "Root-Is-Purelib: false",
            "Build: 994_rpi4",
            "Tag: py3-none-linux_aarch64",
        ]


def test_times_modes_and_order_leave_no_trace(tmp_path):
    packed = set()
    for seed in range(4):
        chance = random.Random(seed)
        folder = write_files(
            tmp_path / str(seed), dict(chance.sample([*FILES.items()], len(FILES)))
        )
        for path in tree.files_under(folder):
            path.chmod(chance.choice([0o600, 0o644, 0o664]))
            os.utime(path, (0, chance.randrange(2**31)))
        packed.add(archive.pack(folder, NAME, tmp_path / "out").read_bytes())
    assert len(packed) == 1


def test_only_an_unchanged_wheel_of_ours_is_recognised(tmp_path):
    wheel = archive.pack(write_files(tmp_path / "files", FILES), NAME, tmp_path)
    assert archive.recognise(wheel) is OutputState.OWN
    with zipfile.ZipFile(wheel, "a") as file:
        file.writestr("probe/more.py", "")
    assert archive.recognise(wheel) is OutputState.EDITED
    with zipfile.ZipFile(wheel, "w") as file:
        file.writestr("probe-1.0.dist-info/RECORD", "")
    assert archive.recognise(wheel) is OutputState.FOREIGN
    wheel.write_text("no zip")
    assert archive.recognise(wheel) is OutputState.FOREIGN


def test_of_several_boards_wheels_pip_prefers_the_one_that_asks_least():
    boards = ["rpi4", "rpi5", "graviton3", "grace"]
    assert sorted(boards, key=lambda name: repair.build_tag(find_target(name)))[::-1] == boards


def test_a_copy_has_the_sources_and_nothing_that_builds_left(tmp_path):
    kept = ["setup.py", "build/generate.py", "pkg/dist/page.js", "pkg/build/lib/a.py"]
    left = ["build/lib/a.py", "build/temp.linux-x86_64/a.o", "dist/a.whl", "a.egg-info/SOURCES.txt"]
    left += ["env/pyvenv.cfg", "target/CACHEDIR.TAG", "build/cell/.crossarm-build"]
    left += [f"pkg/a.cpython-311-{os.uname().machine}-linux-gnu.so", "out/CMakeCache.txt"]
    folder = write_files(tmp_path / "project", dict.fromkeys([*kept, *left], ""))
    (folder / "inner").symlink_to(folder / "setup.py")
    cache = Context(Settings({"CROSSARM_HOME": str(tmp_path / "cache")})).cache
    copy = sources.copy(folder, tmp_path / "copy", cache)
    assert {str(path.relative_to(copy)) for path in tree.files_under(copy)} == {*kept, "inner"}
    assert (copy / "inner").resolve() == copy / "setup.py"


def test_a_copy_inside_the_repository_does_not_hold_itself_or_the_cache(tmp_path):
    files = dict.fromkeys((".git/HEAD", "lib/a.c", "py/setup.py", "ci/cache/git/setup.py"), "")
    write_files(tmp_path, files)
    cache = Context(Settings({"CROSSARM_HOME": str(tmp_path / "ci/cache")})).cache
    assert sources.copy(tmp_path / "py", tmp_path / "tmp/copy", cache) == tmp_path / "tmp/copy/py"
    assert len(tree.files_under(tmp_path / "tmp/copy")) == 3
    assert sources.copy(cache.home / "git", tmp_path / "other", cache) == tmp_path / "other"


def test_a_word_is_a_folder_only_if_that_is_a_python_project(tmp_path, monkeypatch):
    monkeypatch.chdir(write_files(tmp_path, {"mine/setup.py": "", "yaml/notes": "", "a.whl": ""}))
    assert parse_source("mine") == Path.cwd() / "mine"
    for requirement in ("yaml", "numpy>=2,<3", "a @ https://example.com/a-1.tar.gz"):
        assert parse_source(requirement) == requirement
    for wrong in ("./yaml", "absent.tar.gz", "a.whl", "a b"):
        with pytest.raises(InputError):
            parse_source(wrong)


def test_the_shell_gives_a_package_its_switches_but_not_this_machines_flags():
    class Warnings(Progress):
        def warning(self, text):
            said.append(text)

    wanted, said = {"CMAKE_ARGS": "-DA=1", "PYYAML_FORCE_LIBYAML": "1"}, []
    shell = wanted | dict.fromkeys(("CFLAGS", "CC", "PYTHONPATH", "PWD", "LD_LIBRARY_PATH"), "x")
    options = read_options([], ["A=b=c"], Context(Settings(shell), Warnings()), portable=False)
    assert (options.shell_variables, options.variables) == (wanted, {"A": "b=c"})
    assert [each.partition(" is not used")[0] for each in said] == ["the environment's CFLAGS"]


def test_of_a_long_traceback_the_last_frame_and_the_exception_are_shown():
    frames = [line for n in range(20) for line in (f'  File "f{n}.py", line 1', "    call()")]
    log = ["Traceback (most recent call last):", *frames, "ValueError: no"]
    assert logged.first_error(log) == ['  File "f19.py", line 1', "    call()", "ValueError: no"]
