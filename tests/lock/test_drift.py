"""What a lock holds, what it keeps in place, and what counts as having moved."""

import json
import shutil
from dataclasses import replace

import pytest
from msgspec import structs

from orchestrator.config import lock as lock_file
from orchestrator.config import pins
from orchestrator.config.lock import Kind
from orchestrator.config.manifest import load_manifest
from orchestrator.config.sysroots import debian_archive
from orchestrator.config.targets import find_target
from orchestrator.host import machine
from orchestrator.host.errors import InputError
from orchestrator.host.tree import BUILD_FOLDER_MARK
from orchestrator.lock import check, create
from orchestrator.packages import debian
from orchestrator.packages.sysroot import repositories as signed
from orchestrator.packages.sysroot.repositories import Keyring
from tests.support import apt
from tests.support.apt import Package
from tests.support.context import context
from tests.support.locks import Warnings, pinned, plans, refusal, relock, write_manifest
from tests.support.projects import crossarm, shell, write_files
from tests.support.server import serving

KEY = apt.new_key()


@pytest.fixture(scope="module")
def base(arm_tools, tmp_path_factory):
    return apt.base_packages(arm_tools, tmp_path_factory.mktemp("libc"))


@pytest.fixture(autouse=True)
def home(base, tmp_path, monkeypatch):
    monkeypatch.setenv("CROSSARM_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


def own_recipe(folder, content=b"1"):
    about = {"description": "A number", "versions": ["1.0"], "cpu": "baseline"}
    data = {"sources": {"1.0": pinned("file:///mirror/a.tgz", content)}, "crossarm": about}
    files = {"conanfile.py": "", "conandata.yml": json.dumps(data)}
    return write_files(folder / "recipes/answer", files)


def names(lock, kind, host=""):
    return {each.name for each in lock.of(kind) if each.host == host}


def test_every_cell_is_covered_for_both_machines_without_a_download(tmp_path, home, monkeypatch):
    monkeypatch.setenv("CROSSARM_OFFLINE", "1")
    folder = write_manifest(
        tmp_path / "app",
        targets=["rpi4", "native", "rpi3/debian12-armhf"],
        requires={"acl": {"only": "aarch64"}},
        prebuilt={"onnxruntime": {"only": ["aarch64", "x86_64"]}},
        matrix={"allocator": ["system", "jemalloc"]},
    )
    lock = relock(folder)
    assert names(lock, Kind.SOURCE) >= {"acl", "jemalloc"}
    assert lock.of(Kind.RECIPE, "acl")[0].targets == ("native/aarch64", "rpi4/debian12")
    assert len({each.sha256 for each in lock.of(Kind.PREBUILT, "onnxruntime")}) == 2
    assert names(lock, Kind.TOOL, "x86_64") >= {"gcc-14-aarch64", "gcc-14-x86_64", "zig", "ccache"}
    assert names(lock, Kind.TOOL, "aarch64") >= {"gcc-15-aarch64", "sysroot-2.28-aarch64", "zig"}
    text = (folder / lock_file.NAME).read_text()
    assert "://" not in text
    assert str(tmp_path) not in text
    assert not list(home.rglob("downloads/s/*"))


def test_a_machine_of_the_other_kind_writes_and_accepts_the_same_lock(tmp_path, monkeypatch):
    folder = write_manifest(tmp_path / "app", targets=["rpi5", "native"], requires=["kernels"])
    here = relock(folder)
    other = next(host for host in pins.HOSTS if host != machine.architecture())
    board = find_target({"aarch64": "graviton3", "x86_64": "x86-64-v3"}[other]).board
    monkeypatch.setattr(machine, "architecture", lambda: str(other))
    monkeypatch.setattr(
        "orchestrator.config.targets.native_board",
        lambda: replace(board, name="native", extends=()),
    )
    assert plans(folder, "native")[0].target.arch == other
    assert refusal(folder) == ""
    (folder / lock_file.NAME).unlink()
    assert relock(folder) == here


@pytest.mark.parametrize("without", pins.HOSTS)
def test_native_cells_that_only_one_kind_of_machine_has_are_locked_from_either(tmp_path, without):
    excluded = {"target": without, "allocator": "jemalloc"}
    matrix = {"allocator": ["system", "jemalloc"], "exclude": excluded}
    lock = relock(write_manifest(tmp_path, targets=["native"], matrix=matrix))
    (other,) = set(pins.HOSTS) - {without}
    assert [each.targets for each in lock.of(Kind.SOURCE, "jemalloc")] == [(f"native/{other}",)]
    assert refusal(tmp_path) == ""


def test_a_cell_that_one_kind_of_machine_cannot_build_is_locked_for_the_other(tmp_path):
    progress = Warnings()
    lock = relock(write_manifest(tmp_path, abi={"compiler": "gcc-14"}), progress)
    assert names(lock, Kind.TOOL, "aarch64") == set()
    assert "rpi4/debian12 is not locked for aarch64 machines" in progress.seen[0]
    with pytest.raises(InputError, match="acl builds only for"):
        relock(write_manifest(tmp_path, targets=["x86-64-v2"], requires=["acl"]))


def test_each_kind_of_move_is_refused_with_both_sides_until_locked_again(tmp_path):
    folder, source = tmp_path / "app", write_files(tmp_path / "source", {"a.c": "1"})
    recipe = own_recipe(folder)
    write_files(folder, {"fix.patch": "1"})

    def require(**settings):
        write_manifest(folder, requires={"answer": {"version": "1.0", **settings}})

    require()
    old = relock(folder).of(Kind.SOURCE, "answer")[0]
    for change, told in (
        (lambda: own_recipe(folder, b"2"), f"source answer 1.0 ({old.sha256[:12]}) -> 1.0 ("),
        (lambda: (recipe / "conanfile.py").write_text("#"), "recipe answer 1.0 ("),
        (lambda: require(patches="fix.patch"), "source answer/patch-1 (none) -> 1.0 ("),
        (lambda: (folder / "fix.patch").write_text("2"), "source answer/patch-1 1.0 ("),
        (lambda: require(source="../source", version="2.0"), ") -> 2.0 ("),
        (lambda: (source / "a.c").write_text("2"), "source answer 2.0 ("),
        (lambda: write_manifest(folder), ") -> (none)"),
        (lambda: write_manifest(folder, targets=["rpi4", "rpi5"]), "target rpi5/debian12 (none)"),
        (lambda: write_manifest(folder, toolchain="zig"), "tool zig on "),
    ):
        before = (folder / lock_file.NAME).read_bytes()
        change()
        assert told in refusal(folder)
        check.check(
            load_manifest(folder), plans(folder), context(progress := Warnings()), locked=False
        )
        assert told in " ".join(progress.seen[0].split())
        assert (folder / lock_file.NAME).read_bytes() == before
        relock(folder)
        assert refusal(folder) == ""


def test_what_does_not_change_the_bytes_is_no_drift(tmp_path):
    folder = write_files(tmp_path / "app", {"a.c": "1", "b.c": "1"})
    recipe = own_recipe(folder)
    keys = {"targets": ["rpi4", "rpi5"], "matrix": {"allocator": ["system", "jemalloc"]}}
    write_manifest(folder, requires={"answer": {"version": "1.0", "source": "."}}, **keys)
    relock(folder)
    moved = shutil.copytree(folder, tmp_path / "elsewhere", copy_function=shutil.copyfile)
    (moved / "b.c").unlink()
    (moved / "b.c").hardlink_to(moved / "a.c")
    assert refusal(moved) == refusal(moved, "rpi5") == refusal(moved, "graviton3") == ""
    check.check(load_manifest(moved), plans(moved)[:1], context(Warnings()), locked=True)
    assert "add beaglebone-black/" in refusal(moved, "beaglebone-black")
    relock(write_manifest(folder, requires=["answer"]))
    write_files(recipe, {"__pycache__/x.pyc": "", "conanfile.py~": "", "test_package/build/x": ""})
    assert refusal(folder) == ""


def test_a_build_in_a_checkout_that_git_does_not_ignore_is_no_drift(tmp_path):
    folder = write_files(tmp_path / "app", {"a.c": "1"})
    own_recipe(folder)
    shell("git", "init", folder)
    relock(write_manifest(folder, requires={"answer": {"version": "1.0", "source": "."}}))
    write_files(folder, {f"build/cell/{BUILD_FOLDER_MARK}": "", "build/cell/a.o": ""})
    assert refusal(folder) == ""
    write_files(folder, {"build/cell.c": ""})
    assert "source answer" in refusal(folder)


SOURCES = {
    "prebuilt": lambda it: {"prebuilt": {"vendor": it}},
    "part": lambda it: {"prebuilt": {"vendor": {"path": ".", "with": [it]}}},
    "headers": lambda it: {"prebuilt": {"vendor": {"path": ".", "headers": it}}},
    "source": lambda it: {"requires": {"acl": {"version": "1.0", "source": it}}},
}


@pytest.mark.parametrize("url", ["https://[secret/a.tar", "https://me:a/secret#b@host.invalid/a"])
def test_a_faulty_address_is_refused_and_never_repeated(tmp_path, monkeypatch, url):
    monkeypatch.setenv("CROSSARM_OFFLINE", "1")
    manifests = [keys(it) for keys in SOURCES.values() for it in (url, pinned(url, b""))]
    repository = {"url": url, "key": apt.public(KEY)}
    for keys in (*manifests, {"sysroot": {"packages": "cam", "repositories": [repository]}}):
        with pytest.raises(InputError, match="address") as raised:
            relock(write_manifest(tmp_path, **keys))
        assert "secret" not in raised.value.message + raised.value.hint


def test_an_address_may_hold_an_encoded_slash(tmp_path, arm_tools):
    """As those of object stores do."""
    folder = write_files(tmp_path / "app", {"v.c": "int v;"})
    shell(arm_tools.cc, "-shared", "-nostdlib", "v.c", "-o", "libv.so", cwd=folder)
    source = pinned(f"{folder.as_uri()}%2Flibv.so", (folder / "libv.so").read_bytes())
    lock = relock(write_manifest(folder, prebuilt={"vendor": source}))
    assert lock.of(Kind.PREBUILT)[0].origin == "libv.so"
    assert [each.name for each in plans(folder)[0].prebuilts[0].linked] == ["v"]


def test_a_local_prebuilt_is_locked_by_its_content(tmp_path, arm_tools):
    folder = write_files(tmp_path / "app", {"v.c": "int v;", "vendor/include/v.h": "1"})
    shell(arm_tools.cc, "-shared", "-nostdlib", "v.c", "-o", "vendor/libv.so", cwd=folder)
    (folder / "vendor/weights").write_bytes(bytes(5 << 20))
    relock(write_manifest(folder, prebuilt={"vendor": "vendor"}))
    (folder / "vendor/.git").write_text("gitdir: /where/this/machine/keeps/the/submodule")
    assert refusal(folder) == ""
    (folder / "vendor/include/v.h").write_text("2")
    assert "prebuilt vendor (" in refusal(folder)


def test_a_release_left_open_stays_where_it_was_locked(tmp_path):
    def release(**options):
        return relock(tmp_path, **options).of(Kind.PREBUILT, "onnxruntime")[0].version

    write_manifest(tmp_path, prebuilt={"onnxruntime": "1.21.1"})
    assert release() == "1.21.1"
    write_manifest(tmp_path, prebuilt=["onnxruntime"])
    assert release() == release(update=["tool"]) == "1.21.1"
    assert release(update=["onnxruntime"]) != "1.21.1"
    with pytest.raises(InputError, match='no "onnx" to update'):
        release(update=["onnx"])


def test_locked_tools_win_over_those_of_a_newer_crossarm(tmp_path, monkeypatch):
    folder = write_manifest(tmp_path)
    locked, contract = relock(folder), plans(folder)[0].contract
    shipped = pins._shipped

    def newer(host):
        def pin(name, version):
            return pins.Pin(name, version, {f"noarch/x-{version}-0.conda": "0" * 64})

        tools = {name: pin(name, each.version) for name, each in shipped(host).items()}
        added = {"gcc-99-aarch64": "99.1.0", "sysroot-2.27-aarch64": "2.27"}
        return tools | {name: pin(name, version) for name, version in added.items()}

    runtimes = {"gcc-99": contract.abi.compiler.glibcxx, **pins.compiler_runtimes()}
    monkeypatch.setattr(pins, "_shipped", newer)
    monkeypatch.setattr(pins, "compiler_runtimes", lambda: runtimes)
    assert plans(folder)[0].contract == contract
    assert refusal(folder) == ""
    assert relock(folder) == locked
    relock(folder, update=create.UPDATABLE)
    assert plans(folder)[0].contract.abi.compiler.version == "99.1.0"


def test_a_compiler_that_was_asked_for_does_not_become_the_default(tmp_path, monkeypatch):
    monkeypatch.setattr(machine, "architecture", lambda: "x86_64")
    relock(write_manifest(tmp_path, abi={"compiler": "gcc-15"}))
    assert plans(write_manifest(tmp_path))[0].contract.abi.compiler.name == "gcc-14"
    relock(tmp_path, update=["tool"])
    assert "lock --emulated" in refusal(tmp_path, emulated=True)
    relock(tmp_path, emulated=True)
    assert relock(tmp_path).emulated
    assert refusal(tmp_path, emulated=True) == refusal(tmp_path) == ""


def test_a_sysroot_takes_the_locked_packages_on_a_machine_that_never_chose(tmp_path, home, base):
    def cam(version):
        return Package("cam", {"./usr/include/cam.h": version}, version)

    def root(*packages, name="app"):
        repository = {"url": address, "suite": "stable", "key": apt.public(KEY)}
        sysroot = {"debian": "none", "packages": packages, "repositories": [repository]}
        return write_manifest(tmp_path / name, sysroot=sysroot)

    def header():
        return (plans(folder)[0].toolchain.sysroot.folder / "usr/include/cam.h").read_text()

    with serving(apt.repository([*base, cam("1.0")], KEY)) as (address, asked):
        folder = root("cam")
        relock(folder)
        assert not [path for path in asked if path.endswith(".deb")]
    shutil.rmtree(home)
    later = apt.repository([*base, cam("1.0"), cam("2.0"), Package("extra")], KEY)
    with serving(later) as (address, asked):
        assert (refusal(root("cam")), header()) == ("", "1.0")
        assert all(path.endswith(".deb") for path in asked)
        with pytest.raises(InputError, match="are locked"):
            plans(folder, update_sysroot=True)
        relock(root("cam", "extra", name="other"))  # its newer choice is now in the cache
        assert "package extra (none) -> 1.0" in refusal(root("cam", "extra"))
        relock(folder)
        assert (refusal(folder), header()) == ("", "1.0")
        told = crossarm("-C", folder, "lock", "--update", "sysroot").stdout
        assert "package cam 1.0 -> 2.0" in " ".join(told.split())
        assert (refusal(folder), header()) == ("", "2.0")


def test_what_only_the_other_machines_compiler_needs_is_no_drift_here(tmp_path, monkeypatch):
    """An arm64 machine builds for x86 with zig, which adds a package to the sysroot."""
    monkeypatch.setattr(machine, "architecture", lambda: "x86_64")
    monkeypatch.setattr(signed, "_debian_keyring", lambda _: Keyring(apt.public(KEY).encode(), ""))
    monkeypatch.setattr(debian, "machine_mirrors", list)
    packages = [Package(name) for name in ("libc6-dev", "libstdc++6", "libstdc++-12-dev", "cam")]
    date = "Date: Sat, 10 Jan 2026 09:00:00 UTC\n"
    replies = apt.repository(packages, KEY, suite="bookworm", extra=date, architecture="amd64")
    folder = write_manifest(tmp_path, targets=["x86-64-v2/debian12"], sysroot={"packages": "cam"})
    monkeypatch.setattr(
        signed, "debian_archive", lambda: structs.replace(debian_archive(), components=("main",))
    )
    with serving(replies) as (address, _):
        monkeypatch.setenv("CROSSARM_DEBIAN_MIRROR", address)
        monkeypatch.setenv("CROSSARM_DEBIAN_SNAPSHOT", address)
        roots = relock(folder).of(Kind.SYSROOT)
    assert [(each.host, len(each.files)) for each in roots] == [("aarch64", 4), ("x86_64", 3)]
    assert {each.version for each in roots} == {"20260111T090000Z"}
    assert refusal(folder, on_paper_for="x86_64") == ""


def test_a_copied_sysroot_is_locked_by_its_content(tmp_path):
    folder = write_files(tmp_path / "app", {"board/usr/include/a.h": "1"})
    first = relock(write_manifest(folder, sysroot={"path": "board"}))
    assert relock(shutil.copytree(folder, tmp_path / "copy")) == first
    (folder / "board/usr/include/a.h").write_text("22")
    assert relock(folder).of(Kind.SYSROOT) != first.of(Kind.SYSROOT)


def test_the_base_image_is_locked_without_its_registry_and_kept_without_an_engine(tmp_path):
    reference, digest = "registry.example:5000/team/debian:12", "sha256:" + "a" * 64
    assert (
        relock(write_manifest(tmp_path, image={"base": reference}), w := Warnings()).of(Kind.IMAGE)
        == []
    )
    assert "is not locked" in w.seen[0]
    relock(write_manifest(tmp_path, image={"base": f"{reference}@{digest}"}))
    write_manifest(tmp_path, image={"base": reference})
    assert relock(tmp_path, update=["image"]).image_digest(reference) == digest
    assert "example" not in (tmp_path / lock_file.NAME).read_text()


def test_the_command_checks_without_writing(tmp_path):
    folder = write_manifest(tmp_path / "app")
    for arguments in (["lock", "--check"], ["build", "--locked"]):
        write_files(folder, {"CMakeLists.txt": ""})
        assert "has no crossarm.lock" in crossarm("-C", folder, *arguments, status=2).stderr
    old = relock(folder)
    write_manifest(folder, requires=["kernels"])
    report = json.loads(crossarm("-C", folder, "lock", "--check", "--format=json", status=1).stdout)
    assert (report["version"], report["state"]) == (1, "outdated")
    assert ("recipe", "kernels", None) in [
        (c["kind"], c["name"], c["old"]) for c in report["changes"]
    ]
    assert "recipe kernels" in crossarm("-C", folder, "build", "--locked", status=1).stderr
    assert lock_file.read(folder) == old
