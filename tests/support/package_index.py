"""Wheels and sdists that a test makes, and an index of them in a folder or on loopback."""

import hashlib
import io
import os
import tarfile
import zipfile

from orchestrator.config.python import choose
from orchestrator.config.targets import find_target
from tests.support.company import Reply

ARM = "cp311-cp311-manylinux_2_17_aarch64"
X86 = "cp311-cp311-manylinux_2_17_x86_64"


def board(target="rpi4", version=None):
    return choose(find_target(target), version)


def sha256(file):
    return hashlib.sha256(file.read_bytes()).hexdigest()


def headers(name, version, requires=(), more=(), edition="2.1"):
    lines = [f"Metadata-Version: {edition}", f"Name: {name}", f"Version: {version}", *more]
    return "\n".join([*lines, *(f"Requires-Dist: {each}" for each in requires), ""])


def use_only(monkeypatch, **settings):
    """In place of this machine's own pip settings."""
    for name in [name for name in os.environ if name.startswith("PIP_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    for name, value in settings.items():
        monkeypatch.setenv(f"PIP_{name.upper()}", str(value))


class Packages:
    def __init__(self, folder):
        self.folder = folder
        folder.mkdir(exist_ok=True)

    def wheel(self, name, version, *requires, tag="py3-none-any", files=None, more=()):
        stem = f"{name.replace('-', '_')}-{version}"
        files = {f"{name.replace('-', '_')}/__init__.py": ""} if files is None else dict(files)
        files[f"{stem}.dist-info/METADATA"] = headers(name, version, requires, more)
        files[f"{stem}.dist-info/WHEEL"] = (
            f"Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: {tag}\n"
        )
        record = f"{stem}.dist-info/RECORD"
        files[record] = "".join(f"{each},,\n" for each in (*files, record))
        with zipfile.ZipFile(path := self.folder / f"{stem}-{tag}.whl", "w") as archive:
            for place, content in files.items():
                archive.writestr(place, content)
        return path

    def sdist(self, name, version, files):
        with tarfile.open(path := self.folder / f"{name}-{version}.tar.gz", "w:gz") as archive:
            for place, text in ({"PKG-INFO": headers(name, version)} | files).items():
                member = tarfile.TarInfo(f"{name}-{version}/{place}")
                member.size = len(text.encode())
                archive.addfile(member, io.BytesIO(text.encode()))
        return path

    def replies(self, *, has_hashes=True, yanked=()):
        """For `company.site`, with the index at /simple."""
        replies, pages = {}, {}
        for file in self.folder.iterdir():
            replies[f"/files/{file.name}"] = file.read_bytes()
            address = f"/files/{file.name}" + f"#sha256={sha256(file)}" * has_hashes
            link = f'<a href="{address}"{" data-yanked" * (file in yanked)}>{file.name}</a>'
            pages.setdefault(file.name.partition("-")[0].replace("_", "-"), []).append(link)
        for name, links in pages.items():
            page = "".join(links).encode()
            replies[f"/simple/{name}/"] = Reply(page, headers={"Content-Type": "text/html"})
        return replies


def in_folder(folder, monkeypatch):
    use_only(monkeypatch, no_index=1, find_links=folder)
    return Packages(folder)
