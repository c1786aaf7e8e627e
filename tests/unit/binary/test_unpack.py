import bz2
import gzip
import io
import lzma
import os
import random
import stat
import tarfile
import zipfile

import pytest

from orchestrator.binary.unpack import Limits, is_container, unpack
from orchestrator.host.compression import zstd
from orchestrator.host.errors import InputError

LIBRARY = random.Random(0).randbytes(3000)
ENTRIES = [
    ("usr/lib/libx.so.1", tarfile.REGTYPE, LIBRARY),
    ("usr/lib/libx.so", tarfile.SYMTYPE, "libx.so.1"),
    ("usr/bin/app", tarfile.REGTYPE, b"program"),
]


def tarball(entries):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for name, kind, content in entries:
            entry = tarfile.TarInfo(name)
            entry.type, entry.mode = kind, 0o4755 if "bin/" in name else 0o400
            if kind == tarfile.REGTYPE:
                entry.size = len(content)
                archive.addfile(entry, io.BytesIO(content))
            else:
                entry.linkname = content
                archive.addfile(entry)
    return buffer.getvalue()


def wheel(entries):
    buffer = io.BytesIO()
    kinds = {tarfile.SYMTYPE: stat.S_IFLNK, tarfile.CHRTYPE: stat.S_IFCHR}
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, kind, content in entries:
            entry = zipfile.ZipInfo(name)
            mode = kinds.get(kind, stat.S_IFREG) | (0o755 if "bin/" in name else 0o644)
            entry.external_attr = mode << 16
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def ar(members):
    return b"!<arch>\n" + b"".join(
        f"{name:<48}{len(data):<10}`\n".encode() + data + b"\n" * (len(data) % 2)
        for name, data in members.items()
    )


def deb(entries, suffix=".xz", compress=lzma.compress):
    data = {f"data.tar{suffix}": compress(tarball(entries))}
    return ar({"debian-binary": b"2.0\n", "control.tar.gz": b"odd", **data})


FORMATS = {
    "zip": wheel,
    "tar": tarball,
    "gz": lambda entries: gzip.compress(tarball(entries), mtime=0),
    "bz2": lambda entries: bz2.compress(tarball(entries)),
    "xz": lambda entries: lzma.compress(tarball(entries)),
    "zst": lambda entries: zstd.compress(tarball(entries)),
    "deb": deb,
    "deb-zst": lambda entries: deb(entries, ".zst", zstd.compress),
    "deb-plain": lambda entries: deb(entries, "", bytes),
}


def unpacked(folder, data, **options):
    folder.mkdir(exist_ok=True)
    (folder / "input").write_bytes(data)
    unpack(folder / "input", folder / "out", **options)
    return folder / "out"


@pytest.mark.parametrize("form", FORMATS)
def test_files_links_and_executable_bits_survive(tmp_path, form):
    out = unpacked(tmp_path, FORMATS[form](ENTRIES))
    assert is_container(tmp_path / "input")
    assert (out / "usr/lib/libx.so").is_symlink()
    assert (out / "usr/lib/libx.so").read_bytes() == LIBRARY
    assert (out / "usr/bin/app").stat().st_mode & 0o7700 == 0o700
    assert (out / "usr/lib/libx.so.1").stat().st_mode & 0o7700 == 0o600


@pytest.mark.parametrize(
    "data",
    [b"", b"text", ar({"x.o/": b"object"}), gzip.compress(b"a manual page", mtime=0), b"\x7fELF"],
)
def test_other_files_are_not_containers(tmp_path, data):
    with pytest.raises(InputError, match="not a wheel"):
        unpacked(tmp_path, data)
    assert not is_container(tmp_path / "input")
    assert not is_container(tmp_path)


def test_absolute_links_are_rerooted_and_entries_may_lie_behind_links(tmp_path):
    entries = [
        *ENTRIES,
        ("opt/lib", tarfile.SYMTYPE, "/usr/lib"),
        ("opt/lib/liby.so", tarfile.LNKTYPE, "usr/lib/libx.so.1"),
        ("loop", tarfile.SYMTYPE, "loop"),
    ]
    out = unpacked(tmp_path, deb(entries))
    assert (out / "opt/lib").resolve() == out / "usr/lib"
    assert (out / "usr/lib/liby.so").read_bytes() == LIBRARY
    assert (out / "loop").is_symlink()


@pytest.mark.parametrize(
    ("form", "entries"),
    [
        ("tar", [("../x", tarfile.REGTYPE, b"")]),
        ("zip", [("a/../../x", tarfile.REGTYPE, b"")]),
        ("tar", [("{here}/x", tarfile.REGTYPE, b"")]),
        ("zip", [("link", tarfile.SYMTYPE, "/")]),
        ("tar", [("link", tarfile.SYMTYPE, "..")]),
        ("tar", [("link", tarfile.SYMTYPE, ".."), ("link/x", tarfile.REGTYPE, b"")]),
        ("tar", [("link", tarfile.SYMTYPE, "later/.."), ("later", tarfile.SYMTYPE, ".")]),
        ("tar", [("link", tarfile.LNKTYPE, "../input")]),
    ],
)
def test_entries_cannot_leave_the_folder(tmp_path, form, entries):
    entries = [(name.format(here=tmp_path), *rest) for name, *rest in entries]
    with pytest.raises(InputError, match="leads out of the folder"):
        unpacked(tmp_path, FORMATS[form](entries))
    assert {path.name for path in tmp_path.iterdir()} == {"input", "out"}


@pytest.mark.parametrize("form", ["tar", "zip"])
def test_devices_are_refused_and_their_names_escaped(tmp_path, form):
    with pytest.raises(InputError, match="device") as refusal:
        unpacked(tmp_path, FORMATS[form]([("\x1b[2Jtty", tarfile.CHRTYPE, "")]))
    assert "\x1b" not in refusal.value.message


@pytest.mark.parametrize("form", ["zip", "gz"])
@pytest.mark.parametrize(
    ("limits", "message"), [(Limits(2000, 9), "2,000 bytes"), (Limits(10**6, 2), "2 entries")]
)
def test_limits_are_stated(tmp_path, form, limits, message):
    with pytest.raises(InputError, match=message):
        unpacked(tmp_path, FORMATS[form](ENTRIES), limits=limits)


def test_a_tarball_cut_between_entries_is_truncated(tmp_path):
    with pytest.raises(InputError, match="truncated"):
        unpacked(tmp_path, tarball(ENTRIES)[:3584])


@pytest.mark.parametrize("form", FORMATS)
def test_a_damaged_container_unpacks_inside_or_is_refused(tmp_path, form):
    original, dice = FORMATS[form](ENTRIES), random.Random(form)
    refused = 0
    for attempt in range(60):
        data = bytearray(original)
        if attempt % 3 == 0:
            del data[dice.randrange(len(data)) :]
        else:
            for _ in range(dice.randint(1, 4)):
                near_an_end = dice.randrange(-300, 300)
                data[dice.choice([near_an_end, dice.randrange(len(data))])] = dice.randrange(256)
        folder = tmp_path / str(attempt)
        try:
            out = unpacked(folder, data)
        except InputError:
            refused += 1
        else:
            assert all(os.path.realpath(path).startswith(str(out)) for path in out.rglob("*"))
        assert {path.name for path in folder.iterdir()} <= {"input", "out"}
    assert refused > 10


@pytest.mark.parametrize("pack", [tarball, wheel])
def test_omitted_files_are_checked_but_not_written(tmp_path, pack):
    def unpack_with(name, folder, size=1 << 20):
        container = tmp_path / "container"
        container.write_bytes(pack([*ENTRIES, (name, tarfile.REGTYPE, b" " * 50_000)]))
        unpack(container, tmp_path / folder, Limits(size, 100), omitted=(".h",))

    unpack_with("usr/x.h", "plain")
    assert sorted(path.name for path in (tmp_path / "plain/usr").iterdir()) == ["bin", "lib"]
    with pytest.raises(InputError, match="leads out"):
        unpack_with("../x.h", "escaping")
    with pytest.raises(InputError, match="past the limit"):
        unpack_with("usr/x.h", "large", size=40_000)
