"""All that crossarm put in the cache. A thing is listed only if its place and its name or mark
show that, as CROSSARM_HOME may be a folder that holds other things too."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from orchestrator.cache.items import Item, Kind, children, disk_size, plain
from orchestrator.host import atomic, download
from orchestrator.host.cache import Cache, damage, is_filled, lock_of, record_of
from orchestrator.host.digest import digest, file_sha256
from orchestrator.packages import conan_store

_FILLED_AREAS = {
    "tools": Kind.TOOLS,
    "toolchains": Kind.TOOLS,
    "aids": Kind.TOOLS,
    "sysroots": Kind.SYSROOTS,
    "unpacked": Kind.PREBUILTS,
    "prebuilt": Kind.PREBUILTS,
    "recipes": Kind.PACKAGES,
    "image-roots": Kind.IMAGES,
}
_DIGEST, _SHA256, _TEMPORARY = "[0-9a-f]{16}", "[0-9a-f]{64}", "[a-z0-9_]{8}"
_BY_NAME = (
    ("", Kind.UNFINISHED, rf"\.install-{_TEMPORARY}"),
    ("tools", Kind.UNFINISHED, rf"\.unpack-{_TEMPORARY}"),
    ("downloads", Kind.UNFINISHED, f"tmp{_TEMPORARY}"),
    ("downloads/s", Kind.UNFINISHED, rf"tmp{_TEMPORARY}|{_SHA256}\{download.PARTIAL_SUFFIX}"),
    ("bazel", Kind.BAZEL, _DIGEST),
    ("logs", Kind.RECORDS, r"(install-.+|pip|image|image-pip)\.log"),
    ("digests", Kind.RECORDS, _DIGEST),
    ("installs", Kind.RECORDS, rf"{_DIGEST}\.json"),
    ("templates", Kind.RECORDS, _DIGEST),
    ("sharing", Kind.UNFINISHED, f"(build|worker)-{_TEMPORARY}"),
    ("sharing", Kind.RECORDS, "distcc"),
    ("wheels", Kind.RECORDS, rf"{_DIGEST}\.json"),
    ("uploaded", Kind.RECORDS, _DIGEST),
    ("sysroots", Kind.RECORDS, f"copy-{_DIGEST}"),
)
_LASTING = (
    ("sysroots", rf"choice-{_DIGEST}\.json"),
    ("features", rf"{_DIGEST}-\w+-\w+"),
    ("openmp", _DIGEST),
    ("linker-scripts", _DIGEST),
)
_SCRATCH = re.escape(atomic.SCRATCH_PREFIX) + "[0-9a-f]+"
_ZIG_FOLDERS = ("h", "o", "z", "b", "tmp")
"""Its records of what it has built come first."""


def inventory(cache: Cache) -> list[Item]:
    found = [
        *_filled_folders(cache),
        *_downloads(cache),
        *_conan(cache),
        *_ccache(cache),
        *_zig(cache),
        *_stamps(cache),
    ]
    found += (plain(Kind.IMAGES, p) for p in _named("", "containers", cache) if lock_of(p).exists())
    for area, kind, pattern in _BY_NAME:
        found += (plain(kind, path) for path in _named(area, pattern, cache))
    for area, pattern in _LASTING:
        found += (
            replace(plain(Kind.RECORDS, p), expires=False) for p in _named(area, pattern, cache)
        )
    for area in ("", "downloads/s", "conan", *(path.name for path in children(cache.folder()))):
        found += (plain(Kind.UNFINISHED, path) for path in _named(area, _SCRATCH, cache))
    return list({item.path: item for item in found}.values())


def links(cache: Cache) -> list[Path]:
    """The parts of the cache that lead elsewhere, and are left alone."""
    root = cache.folder()
    return [root] if root.is_symlink() else sorted(filter(Path.is_symlink, root.glob("*")))


def _named(area: str, pattern: str, cache: Cache) -> list[Path]:
    folder = cache.folder(area)
    if folder.resolve() != folder:
        return []
    return [path for path in children(folder) if re.fullmatch(pattern, path.name)]


def _filled_folders(cache: Cache) -> Iterator[Item]:
    for area, kind in _FILLED_AREAS.items():
        for path in filter(Path.is_dir, _named(area, "[^.].*", cache)):
            if is_filled(path):
                check = partial(damage, path, thorough=True)
                yield replace(plain(kind, path), check=check if record_of(path).exists() else None)
            elif lock_of(path).exists():
                yield plain(Kind.UNFINISHED, path)


def _downloads(cache: Cache) -> Iterator[Item]:
    """A checkout's archive is made again in moments, but a commit's takes the network."""
    records: dict[str, list[Path]] = {}
    for record in filter(Path.is_file, _named("origins", f"{_DIGEST}|[0-9a-f]{{40}}", cache)):
        records.setdefault(record.read_text(errors="replace"), []).append(record)
    for path in filter(Path.is_file, _named("downloads/s", _SHA256, cache)):
        own = records.pop(path.name, [])
        is_checkout = own and all(re.fullmatch(_DIGEST, record.name) for record in own)
        # Only a file that was fetched has a lock; a user's own archive may have the same bytes.
        is_checkout = is_checkout and not lock_of(path).exists()
        item = plain(Kind.CHECKOUTS if is_checkout else Kind.DOWNLOADS, path, *own)
        uses = (plain(Kind.RECORDS, record).last_use for record in own)
        yield replace(
            item, last_use=max([item.last_use, *uses]), check=partial(_wrong_checksum, path)
        )
    yield from (plain(Kind.CHECKOUTS, record) for stale in records.values() for record in stale)


def _wrong_checksum(path: Path) -> str | None:
    return None if file_sha256(path) == path.name else "it has the wrong checksum"


def _conan(cache: Cache) -> Iterator[Item]:
    home = cache.folder("conan")
    if not _named("conan/p", ".*", cache):
        return
    listed = conan_store.listing(home)
    index = plain(Kind.RECORDS, home / conan_store.INDEX)
    wrong = "it cannot be read" if listed is None else None
    reset = partial(conan_store.start_afresh, home)
    yield replace(index, name="Conan's index", remove=reset, check=lambda: wrong, expires=False)
    entries = listed.entries if listed else ()
    used: dict[str, float] = {}
    for each in entries:  # packages come first, and a recipe is as recent as they are
        key, last_use = each.recipe, each.last_use()
        used[key] = max(last_use, used.get(key, 0))
        if not each.is_inside:
            continue
        yield Item(
            Kind.PACKAGES,
            f"{each.reference} ({'package' if each.is_package else 'recipe'})",
            each.folder,
            disk_size([each.folder], without=each.work_folder),
            last_use if each.is_package else used[key],
            each,
            partial(each.damage, thorough=True),
        )
        for path in children(each.folder):
            if path == each.work_folder:
                work = plain(Kind.CONAN_WORK, path)
                yield replace(work, name=each.reference, remove=each)
            elif re.fullmatch(_SCRATCH, path.name):
                yield plain(Kind.UNFINISHED, path)
    known = {each.folder for each in entries}
    for area in ("conan/p", "conan/p/b", "conan/p/t"):
        named = _named(area, f".{{1,5}}[0-9a-f]{{13}}|{_SCRATCH}", cache)
        yield from (plain(Kind.UNFINISHED, path) for path in named if path not in known)


def _ccache(cache: Cache) -> Iterator[Item]:
    """ccache touches a file at each hit, lets any be removed, and checks its own."""
    waiting = _named("ccache", "[0-9a-f]", cache)
    while waiting:
        for path in children(waiting.pop()):
            if len(path.name) == 1:
                waiting.append(path)
            elif re.match("[0-9a-v]{20}", path.name):
                yield plain(Kind.CCACHE, path)


def _zig(cache: Cache) -> Iterator[Item]:
    folders = [path for name in _ZIG_FOLDERS for path in _named("zig", name, cache)]
    if {"h", "o"} <= {path.name for path in folders}:
        yield replace(plain(Kind.RECORDS, *folders), name="zig's cache")


def _stamps(cache: Cache) -> Iterator[Item]:
    def changed(path: Path) -> str | None:
        return None if digest(path.read_text(errors="replace")) == path.stem else "it has changed"

    for path in _named("stamps", rf"{_DIGEST}\.h", cache):
        yield replace(plain(Kind.RECORDS, path), check=partial(changed, path), expires=False)
