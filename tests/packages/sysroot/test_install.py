"""Roots from a signed repository on loopback, and from a copy of a board's files."""

import bz2
import lzma
import os
import shutil
import tarfile
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from orchestrator.config.sysroots import CopiedRoot, PackageRoot, Repository
from orchestrator.contract.target import Arch
from orchestrator.host.compression import zstd
from orchestrator.host.errors import InputError, WorkError
from orchestrator.packages.sysroot.deb import Deb
from orchestrator.packages.sysroot.install import install
from orchestrator.packages.sysroot.layout import Layout, UnsafeMemberError
from tests.support import apt
from tests.support.apt import LIB, Link, Package
from tests.support.context import context
from tests.support.seeded import seeded
from tests.support.server import serving

KEY = apt.new_key()
INRELEASE, LISTING = "/dists/stable/InRelease", "/dists/stable/main/binary-arm64/Packages.xz"


@pytest.fixture(scope="module")
def base(arm_tools, tmp_path_factory):
    return apt.base_packages(arm_tools, tmp_path_factory.mktemp("libc"))


@pytest.fixture(autouse=True)
def home(base, tmp_path, monkeypatch):
    monkeypatch.setenv("CROSSARM_HOME", str(tmp_path / "home"))


def request(address, *packages, suite="stable", key=None):
    key = key or apt.public(KEY).encode()
    repository = Repository(address, suite, ("main",), key, "vendor.asc")
    return PackageRoot(Arch.AARCH64, None, packages, (repository,))


def installed(base, *packages):
    with serving(apt.repository([*base, *packages], KEY)) as (address, _):
        return install(request(address, *(each.name for each in packages)), context())


def test_a_root_is_merged_and_described(base):
    root = installed(base, Package("docs", {"./usr/share/doc/docs/README": ""}))
    assert (str(root.glibc), root.multiarch) == ("2.36", "aarch64-linux-gnu")
    assert root.library_folders == (root.folder / LIB, root.folder / "usr/lib")
    assert [each.name for each in root.packages] == ["docs", "libc6", "libc6-dev", "libstdc++6"]
    assert (root.folder / "lib").readlink() == Path("usr/lib")
    assert (root.folder / LIB / "libc.so").readlink() == Path("libc.so.6")
    assert not (root.folder / "usr/share/doc").exists()


@pytest.mark.parametrize("compress", [bytes, bz2.compress, lzma.compress, zstd.compress])
def test_every_compression_is_read(base, compress):
    root = installed(base, Package("one", {"./usr/include/one.h": "1"}, compress=compress))
    assert (root.folder / "usr/include/one.h").read_text() == "1"


@pytest.mark.parametrize(("suite", "detached"), [("./", False), ("sbsa/", True), ("stable", True)])
def test_flat_repositories_and_detached_signatures(base, suite, detached):
    with serving(apt.repository(base, KEY, suite=suite, detached=detached)) as (address, _):
        assert len(install(request(address, suite=suite), context()).packages) == 3


@pytest.mark.parametrize(
    "key",
    [
        bytes(KEY.extract_certificate()),
        apt.public(KEY).replace("\n", " \r\n").encode("utf-8-sig"),
        apt.public(KEY).encode("utf-16"),
        (apt.public(apt.new_key()) + apt.public(KEY)).encode(),
    ],
    ids=["binary", "windows", "utf-16", "two"],
)
def test_keys_as_people_save_them(base, key):
    with serving(apt.repository(base, KEY)) as (address, _):
        assert len(install(request(address, key=key), context()).packages) == 3


def test_a_web_page_is_no_key():
    with serving({}) as (address, _), pytest.raises(InputError, match=r"vendor\.asc holds no Open"):
        install(request(address, key=b"<html>Not found</html>"), context())


def test_a_root_changes_only_when_asked_to(base):
    replies = apt.repository([*base, Package("cam", {"./usr/include/cam.h": "1"})], KEY)
    with serving(replies) as (address, asked):
        first = install(request(address, "cam"), context())
        replies |= apt.repository([*base, Package("cam", {"./usr/include/cam.h": "2"}, "2.0")], KEY)
        asked.clear()
        assert install(request(address, "cam"), context()) == first
        shutil.rmtree(first.folder)
        assert install(request(address, "cam"), context()) == first
        assert asked == []
        second = install(request(address, "cam"), context(), update=True)
        assert install(request(address, "cam"), context()) == second
        replies.clear()
        with pytest.raises(WorkError, match="InRelease: HTTP 404"):
            install(request(address, "cam"), context(), update=True)
        assert install(request(address, "cam"), context()) == second
    assert [(each.folder / "usr/include/cam.h").read_text() for each in (first, second)] == [
        "1",
        "2",
    ]
    assert first.digest != second.digest


@pytest.mark.parametrize(
    ("path", "change", "message"),
    [
        (INRELEASE, lambda text: text.replace(b"arm64\n", b"arm64 armhf\n"), "no valid signature"),
        (INRELEASE, lambda text: text.split(b"\n\n")[1].split(b"-----")[0], "no valid signature"),
        (LISTING, lambda _: lzma.compress(b"Package: other\n"), "wrong checksum"),
        ("/pool/libc6_1.0.deb", lambda _: Package("libc6").deb(), "wrong checksum"),
    ],
    ids=["altered", "unsigned", "list", "package"],
)
def test_a_break_anywhere_in_the_chain_is_refused(base, path, change, message):
    replies = apt.repository(base, KEY)
    good, replies[path] = replies[path], change(replies[path])
    with serving(replies) as (address, _):
        with pytest.raises(WorkError, match=message):
            install(request(address), context())
        replies[path] = good
        assert len(install(request(address), context()).packages) == 3


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"key": apt.new_key()}, "no valid signature by vendor.asc"),
        ({"key": apt.new_key(), "detached": True}, "no valid signature by vendor.asc"),
        ({"key": KEY, "extra": "Valid-Until: Sat, 01 Jan 2022 00:00:00 UTC\n"}, "expired on Sat"),
    ],
)
def test_a_strangers_or_an_expired_list_is_refused(base, options, message):
    replies = apt.repository(base, **options)
    with serving(replies) as (address, _), pytest.raises(WorkError, match=message):
        install(request(address), context())


def test_text_around_the_signed_part_does_not_count(base):
    replies = apt.repository(base, KEY)
    replies[INRELEASE] = f"SHA256:\n {'0' * 64} 1 {LISTING[14:]}\n\n".encode() + replies[INRELEASE]
    with serving(replies) as (address, _):
        assert len(install(request(address), context()).packages) == 3


def test_a_repository_without_the_architecture_says_what_it_has(base):
    with serving(apt.repository(base, KEY)) as (address, _), pytest.raises(WorkError) as caught:
        install(replace(request(address), arch=Arch.ARM), context())
    assert "main/binary-armhf/Packages" in caught.value.message
    assert "architectures arm64" in caught.value.hint


def test_the_alternative_of_highest_priority_is_linked(base):
    def blas(name, priority):
        script = f"""
            folder=/{LIB}
            # update-alternatives --install /{LIB}/libblas.so.3 blas /{LIB}/crt1.o 999
            update-alternatives --install "$(unknown)" other /usr/bin/x 1
            update-alternatives --quiet --install ${{folder}}/libblas.so.3 blas \\
                $folder/{name}/libblas.so.3 {priority} \\
                --slave /usr/include/cblas.h cblas.h /usr/include/{name}.h || true
        """
        files = {f"./{LIB}/{name}/libblas.so.3": name, f"./usr/include/{name}.h": name}
        return Package(name, files, postinst=script)

    root = installed(base, blas("atlas", 35), blas("openblas", 100), blas("reference", 10))
    assert (root.folder / LIB / "libblas.so.3").read_text() == "openblas"
    assert (root.folder / "usr/include/cblas.h").read_text() == "openblas"


def test_pkg_config_and_cmake_files_point_into_the_root(base):
    texts = {
        "cam.pc": "prefix=@/usr\nlibdir=${prefix}/lib\nCflags: -I@/usr/include/cam\nx=/usr/bin/x\n",
        "cam.cmake": 'set(A "@/usr/include/cam;@/lib/a/libz.so" "${P}/usr/lib" "/lib/cmake")\n',
    }
    files = {f"./{LIB}/{name}": text.replace("@", "") for name, text in texts.items()}
    root = installed(base, Package("cam", files))
    for name, text in texts.items():
        assert (root.folder / LIB / name).read_text() == text.replace("@", str(root.folder))


@pytest.mark.parametrize(
    "files",
    [{"../../outside": "x"}, {"./a": Link("../../outside", tarfile.LNKTYPE)}, {"a": "", "a/b": ""}],
)
def test_a_package_that_cannot_stay_in_the_root_is_refused(base, files):
    with pytest.raises(WorkError, match="the package bad is refused"):
        installed(base, Package("bad", files))


@seeded(60)
@given(st.data())
def test_a_damaged_package_is_unpacked_or_refused(tmp_path_factory, data):
    compress = data.draw(st.sampled_from([bytes, bz2.compress, lzma.compress, zstd.compress]))
    deb = bytearray(Package("a", {"./a": "text"}, compress=compress).deb())
    at = data.draw(st.one_of(st.integers(0, 130), st.integers(10372, 10500)))
    deb[at:] = data.draw(st.sampled_from([b"", b"?" + deb[at + 1 :]]))
    folder = tmp_path_factory.mktemp("damaged")
    (folder / "a.deb").write_bytes(deb)
    try:
        Deb(folder / "a.deb", "a").unpack(Layout(folder))
    except WorkError as error:
        assert "the package a is refused" in error.message  # noqa: PT017


PATHS = st.lists(st.sampled_from(["a", "lib", "usr", "..", ".", ""]), min_size=1, max_size=4)


@seeded(100)
@given(st.lists(st.tuples(st.sampled_from("fdlh"), PATHS, PATHS), max_size=6))
def test_nothing_leaves_the_root(tmp_path_factory, members):
    outer = tmp_path_factory.mktemp("outer")
    root = outer / "1/2/3/4/root"
    root.mkdir(parents=True)
    layout = Layout(root)
    with open(os.devnull, "rb") as empty:  # noqa: PTH123
        add = {
            "f": lambda name, _: layout.add_file(name, empty, 0, 0),
            "d": lambda name, _: layout.add_folder(name),
            "l": layout.add_link,
            "h": layout.add_hard_link,
        }
        try:
            for kind, name, other in members:
                add[kind]("/".join(name), "/".join(other))
            layout.finish()
        except UnsafeMemberError:
            pass
    for path in outer.rglob("*"):
        assert root.is_relative_to(path) or Path(os.path.realpath(path)).is_relative_to(root)


def board_copy(base, folder):
    for package in base:
        for name, content in package.files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, Link):
                (folder / name).symlink_to(content.destination)
            else:
                (folder / name).write_bytes(
                    content if isinstance(content, bytes) else content.encode()
                )
    return folder


def test_a_copy_is_mended_elsewhere_and_followed(base, tmp_path):
    def state():
        return {path: path.lstat().st_ctime_ns for path in board.rglob("*")}

    extra = {
        "etc/alternatives/c": Link(f"/{LIB}/libc.so"),
        "etc/ld.so.conf": "/opt/vc/lib\n",
        "etc/shadow": "",
        "opt/vc/lib/libvc.so": Link("/etc/alternatives/c"),
    }
    board = board_copy([*base, Package("vc", extra)], tmp_path / "the board")
    os.mkfifo(board / "usr/pipe")
    before = state()
    root = install(CopiedRoot(Arch.AARCH64, board), context())
    assert state() == before
    assert (root.library_folders[0] / "libvc.so").resolve() == root.folder / LIB / "libc.so.6"
    assert not (root.folder / "etc/shadow").exists()
    (board / LIB / "crt1.o").touch()
    assert install(CopiedRoot(Arch.AARCH64, board), context()).digest == root.digest
    (board / LIB / "crt1.o").write_text("changed")
    changed = install(CopiedRoot(Arch.AARCH64, board), context())
    assert (changed.folder / LIB / "crt1.o").read_text() == "changed"
    times = (board / LIB / "crt1.o").stat()
    (board / LIB / "crt1.o").write_text("CHANGED")
    os.utime(board / LIB / "crt1.o", ns=(times.st_atime_ns, times.st_mtime_ns))
    assert install(CopiedRoot(Arch.AARCH64, board), context()).digest != changed.digest


@pytest.mark.parametrize(
    ("packages", "arch", "message"),
    [
        (slice(None), Arch.ARM, "is for aarch64, and the target is arm"),
        (slice(0, 1), Arch.AARCH64, "lacks the C library's headers"),
        (slice(1, 2), Arch.AARCH64, "holds no glibc"),
    ],
)
def test_a_copy_that_cannot_serve_says_why(base, tmp_path, packages, arch, message):
    with pytest.raises(InputError, match=message):
        install(CopiedRoot(arch, board_copy(base[packages], tmp_path / "board")), context())
