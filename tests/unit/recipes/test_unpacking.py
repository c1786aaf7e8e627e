"""Archives as people make them, unpacked by the recipes' base."""

import runpy
import tarfile
import zipfile

import pytest
from conan import ConanFile
from conan.errors import ConanException
from conan.internal.model.conf import Conf

from orchestrator.host.data import data_dir


@pytest.fixture
def unpack(tmp_path, monkeypatch):
    """Unpacks the file `archive` to the folder `source`."""
    module = runpy.run_path(data_dir("recipes") / "crossarm-base/crossarm_sources.py")
    monkeypatch.setenv("CROSSARM_DOWNLOADS", str(tmp_path))
    recipe = ConanFile()
    recipe.conf = Conf()
    return lambda **more: module["unpack"](
        recipe, {"sha256": "archive", **more}, tmp_path / "source"
    )


@pytest.mark.parametrize(("link", "more"), [("top", {}), ("top/lib", {"folder": "lib"})])
def test_a_link_to_the_users_folder_takes_nothing_from_it(unpack, tmp_path, link, more):
    (tmp_path / "work").mkdir()
    (tmp_path / "work/a.c").touch()
    member = tarfile.TarInfo(link)
    member.type, member.linkname = tarfile.SYMTYPE, str(tmp_path / "work")
    with tarfile.open(tmp_path / "archive", "w") as tar:
        tar.addfile(member)
    with pytest.raises(ConanException, match="leaves the archive"):
        unpack(**more)
    assert (tmp_path / "work/a.c").exists()


def test_a_zips_files_are_readable_and_its_scripts_run(unpack, tmp_path):
    with zipfile.ZipFile(tmp_path / "archive", "w") as archive:
        for name, attributes in (("top/windows.c", 0x20), ("top/configure", 0o755 << 16)):
            member = zipfile.ZipInfo(name)
            member.external_attr = attributes
            archive.writestr(member, "")
    unpack()
    modes = {path.name: path.stat().st_mode & 0o500 for path in (tmp_path / "source").iterdir()}
    assert modes == {"windows.c": 0o400, "configure": 0o500}
