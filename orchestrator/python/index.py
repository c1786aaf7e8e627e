"""The files that the user's package indexes offer, and those of them that the board's pip takes."""

import ipaddress
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pypi_simple
from packaging.tags import Tag
from packaging.utils import canonicalize_name, parse_wheel_filename
from packaging.version import Version

from orchestrator.audit.wording import listed
from orchestrator.config.context import Context
from orchestrator.contract.python import Python
from orchestrator.host import credentials, download, pip_config, text, web
from orchestrator.host.cache import Cache
from orchestrator.host.digest import digest, file_sha256
from orchestrator.host.errors import UnavailableError, WorkError
from orchestrator.host.progress import Progress
from orchestrator.python import metadata
from orchestrator.python.requirements import ARCHIVES, Asked, Link, local_path

_LARGEST_TEXT = 32 << 20
_CHUNK_BYTES = 1 << 16
_SHORTEST_TOKEN = 8
_NOT_FOUND, _FORBIDDEN = 404, 403
_CHECK = "check the network, and pip's index settings (`pip config list`)"


@dataclass(frozen=True)
class Release:
    name: str
    version: Version
    usable: tuple[Link, ...]
    """What the board's pip could take, in its order: wheels, then the sdist."""
    links: tuple[Link, ...]
    """For every platform."""

    def __str__(self) -> str:
        return f"{self.name} {self.version}"

    @property
    def has_wheel(self) -> bool:
        return bool(self.usable) and is_wheel(self.usable[0])


def is_wheel(link: Link) -> bool:
    return link.file_name.endswith(".whl")


def tags_of(link: Link) -> frozenset[Tag]:
    return parse_wheel_filename(link.file_name)[3] if is_wheel(link) else frozenset()


def offered(release: Release, python: Python) -> tuple[str, ...]:
    """What a release has in place of a wheel for the board."""
    tags = {tag for link in release.links for tag in tags_of(link)}
    own = {t for t in tags if t.platform.endswith(python.machine) and "linux" in t.platform}
    same = {tag for tag in own if tag.interpreter == python.tags[0].interpreter}
    lines = [
        f"It needs Python {link.requires_python}."
        for link in release.links
        if python.markers["python_full_version"] not in metadata.specifier(link.requires_python)
    ][:1]
    if same and {tag.platform for tag in same}.isdisjoint(python.platforms):
        platforms = listed(sorted(tag.platform for tag in same))
        lines.append(f"Its wheels are for {platforms}; the board has {python.platforms[0]}.")
    elif own and not same:
        interpreters = sorted({tag.interpreter for tag in own}, key=lambda name: (len(name), name))
        lines.append(f"Its wheels for {python.machine} are for {listed(interpreters, 6)}.")
    elif tags and not own:
        lines.append(f"Its wheels are for {listed(sorted(tag.platform for tag in tags))}.")
    return tuple(lines)


def cached(file_name: str, sha256: str, context: Context) -> Path | None:
    """A stored download, under its own name. In a container the store is another file system."""
    if not download.has(context.cache, sha256):
        return None

    def fill(folder: Path) -> None:
        shutil.copyfile(download.stored(context.cache, sha256), folder / file_name)

    folder = context.cache.folder("python-packages", f"file-{digest(sha256, file_name)}")
    return context.cache.filled(folder, file_name, context.progress, fill) / file_name


class Index:
    """All the indexes and folders of pip's settings, changed by a requirements file's options."""

    def __init__(self, asked: Asked, context: Context) -> None:
        self.context = context
        self._asked = asked
        self._links: dict[str, list[Link]] = {}
        self._hashes: dict[str, str] = {}

    @cached_property
    def config(self) -> pip_config.PipConfig:
        return pip_config.read("install").with_options(self._asked.options)

    @property
    def is_local(self) -> bool:
        return all(map(local_path, (*self._indexes, *self.config.words("find-links"))))

    def shown(self, address: str) -> str:
        return self._with_names(credentials.without_secrets(address))

    def links(self, name: str) -> list[Link]:
        if name not in self._links:
            found, refusals = [each for each in self._loose if _version(each, name)], []
            for index in self._indexes:
                try:
                    found += self._page(f"{index.rstrip('/')}/{name}/", name)
                except _ForbiddenError as error:  # which some say of what they do not have
                    refusals.append(error)
            if refusals and not found:
                raise refusals[0]
            self._links[name] = found
        return self._links[name]

    def releases(
        self, name: str, python: Python, links: Iterable[Link] | None = None
    ) -> list[Release]:
        """Oldest first. `links` stand in for the indexes' own."""
        by_version: dict[Version, list[Link]] = {}
        for link in self.links(name) if links is None else links:
            if version := _version(link, name):
                by_version.setdefault(version, []).append(link)
        ranks = {tag: -rank for rank, tag in reversed(list(enumerate(python.tags)))}
        takes_wheels, takes_sdists = self.config.formats(name)

        def fits(link: Link) -> bool:
            pythons = metadata.specifier(link.requires_python)
            is_taken = takes_wheels and not tags_of(link).isdisjoint(ranks)
            is_taken = is_taken if is_wheel(link) else takes_sdists
            return is_taken and pythons.contains(python.markers["python_full_version"])

        def preference(link: Link) -> tuple[object, ...]:
            rank = max((ranks[tag] for tag in tags_of(link) if tag in ranks), default=-len(ranks))
            build = parse_wheel_filename(link.file_name)[2] if is_wheel(link) else ()
            return not link.is_yanked, is_wheel(link), rank, build

        return [
            Release(name, v, (*sorted(filter(fits, all_), key=preference, reverse=True),), (*all_,))
            for v, all_ in sorted(by_version.items())
        ]

    def sha256(self, link: Link) -> str:
        """A file whose index states none is downloaded for it."""
        if link.sha256:
            return link.sha256
        if link.address not in self._hashes:
            self._hashes[link.address] = self._store_unhashed(link)
        return self._hashes[link.address]

    def fetch(self, link: Link, *others: Link) -> Path:
        """`others` are further places of the same file."""
        name, sha256, context = link.file_name, self.sha256(link), self.context
        if not download.has(context.cache, sha256):
            addresses = [self._with_login(each.address) for each in (link, *others)]
            try:
                download.fetch(self._cache, name, sha256, addresses.copy, context.progress, _CHECK)
            except WorkError as error:
                raise WorkError(self._with_names(error.message), error.hint) from None
        found = cached(name, sha256, context)
        assert found
        return found

    def metadata_of(self, wheel: Link, name: str) -> metadata.Metadata:
        """Most indexes serve it beside the wheel, though their mirrors may not say so."""
        if path := local_path(wheel.address):
            return metadata.of_wheel(path)
        is_stored = wheel.sha256 and download.stored(self._cache, wheel.sha256).exists()
        if wheel.has_metadata is not False and not is_stored:
            parts = urlsplit(self._with_login(wheel.address))
            address = parts._replace(path=f"{parts.path}.metadata").geturl()
            with suppress(UnavailableError):
                found = metadata.parse(download.read(self._cache.settings, address, _LARGEST_TEXT))
                if found.name == name:
                    return found
        return metadata.of_wheel(self.fetch(wheel))

    def read(self, address: str) -> bytes:
        try:
            return download.read(self._cache.settings, self._with_login(address), _LARGEST_TEXT)
        except UnavailableError as error:
            raise WorkError(self._cannot_read(address, error), _CHECK) from None

    @cached_property
    def _cache(self) -> Cache:
        return Cache(self.config.applied_to(self.context.settings))

    @cached_property
    def _indexes(self) -> list[str]:
        return list(filter(self._is_safe, self.config.indexes(pypi_simple.PYPI_SIMPLE_ENDPOINT)))

    @cached_property
    def _loose(self) -> list[Link]:
        """What --find-links gives."""
        found = []
        for place in filter(self._is_safe, self.config.words("find-links")):
            path = local_path(place)
            if path and (path := path.expanduser().absolute()).is_dir():
                found += [Link(each.name, each.as_uri()) for each in sorted(path.iterdir())]
            elif urlsplit(place).path.endswith(ARCHIVES):
                name = unquote(urlsplit(place).path.rpartition("/")[2])
                found.append(Link(name, path.as_uri() if path else place))
            else:
                if path and not path.exists():
                    self.context.progress.warning(f"--find-links names {path}, which is not there")
                found += self._page(place, "")
        return found

    def _is_safe(self, address: str) -> bool:
        if local_path(address):
            return True
        parts = urlsplit(address)
        is_local = parts.hostname == "localhost"
        with suppress(ValueError):
            is_local = ipaddress.ip_address(parts.hostname or "").is_loopback
        if parts.scheme != "http" or is_local or web.is_trusted(address, self._cache.settings):
            return True
        shown = self.shown(address)
        self.context.progress.warning(f"pip does not use {shown} without --trusted-host")
        return False

    def _page(self, address: str, name: str) -> list[Link]:
        if path := local_path(address):
            path = path.expanduser().absolute()
            if not (path := path / "index.html" if path.is_dir() else path).is_file():
                return []
            content = text.decode(path.read_bytes())
            return list(_listed(pypi_simple.ProjectPage.from_html(name, content, path.as_uri())))
        self.context.settings.require_network(f"the list of {name or 'a page'}'s releases")
        try:
            return download.retried(partial(self._remote_page, address, name))
        except UnavailableError as error:
            kind = _ForbiddenError if str(error).startswith(f"HTTP {_FORBIDDEN}") else WorkError
            raise kind(self._cannot_read(address, error), _CHECK) from None

    def _remote_page(self, address: str, name: str) -> list[Link]:
        headers = {"Accept": pypi_simple.ACCEPT_JSON_PREFERRED}
        with web.session(self._cache.settings) as session:
            reply = session.get(
                self._with_login(address), headers=headers, timeout=web.TIMEOUT_SECONDS
            )
            if reply.status_code == _NOT_FOUND:
                return []
            reply.raise_for_status()
            try:
                return list(_listed(pypi_simple.ProjectPage.from_response(reply, name)))
            except (ValueError, pypi_simple.UnsupportedRepoVersionError):
                raise UnavailableError("it gave no page of a package index") from None

    def _with_names(self, said: str) -> str:
        """Some indexes take a token in the path, which a ${VARIABLE} then holds."""
        for name in self._asked.variables:
            if len(value := os.environ.get(name, "")) >= _SHORTEST_TOKEN:
                said = said.replace(value, f"${{{name}}}")
        return said

    def _cannot_read(self, address: str, error: UnavailableError) -> str:
        return f"cannot read {self.shown(address)}: {error}"

    def _with_login(self, address: str) -> str:
        places = (*self.config.indexes(""), *self.config.words("find-links"))
        return pip_config.with_login(address, places)

    def _store_unhashed(self, link: Link) -> str:
        with tempfile.TemporaryDirectory() as scratch:
            file = local_path(link.address) or Path(scratch, "download")
            try:
                if not local_path(link.address):
                    self.context.settings.require_network(link.file_name)
                    with self.context.progress.step(f"Downloading {link.file_name}"):
                        download.retried(partial(self._save, link.address, file))
                return store(file, self.context)
            except UnavailableError as error:
                raise WorkError(self._cannot_read(link.address, error), _CHECK) from None

    def _save(self, address: str, file: Path) -> None:
        address, plain = self._with_login(address), {"Accept-Encoding": "identity"}
        with (
            web.session(self._cache.settings) as session,
            session.get(address, headers=plain, stream=True, timeout=web.TIMEOUT_SECONDS) as reply,
            file.open("wb") as saved,
        ):
            reply.raise_for_status()
            saved.writelines(reply.raw.stream(_CHUNK_BYTES, decode_content=False))


def store(file: Path, context: Context) -> str:
    """Copies a file among the downloads, and gives its SHA-256."""
    sha256 = file_sha256(file)
    download.fetch(context.cache, file.name, sha256, [file.as_uri()].copy, Progress(), "try again")
    return sha256


class _ForbiddenError(WorkError):
    pass


def _listed(page: pypi_simple.ProjectPage) -> Iterator[Link]:
    for each in page.packages:
        name = unquote(urlsplit(each.url).path.rpartition("/")[2])
        sha256 = each.digests.get("sha256", "").lower()
        link = Link(name if name.endswith(ARCHIVES) else each.filename, each.url, sha256)
        yield replace(
            link,
            requires_python=each.requires_python or "",
            is_yanked=each.is_yanked,
            has_metadata=each.has_metadata,
            size=each.size or 0,
        )


def _version(link: Link, name: str) -> Version | None:
    """None unless it is a wheel or an sdist of that project."""
    if "/" in link.file_name or (link.sha256 and not link.sha256.isalnum()):
        return None
    with suppress(ValueError):
        if is_wheel(link):
            project, version, *_ = parse_wheel_filename(link.file_name)
            return version if project == name else None
        for suffix in filter(link.file_name.endswith, ARCHIVES):
            words = link.file_name.removesuffix(suffix).split("-")
            for count in range(1, len(words)):
                if canonicalize_name("-".join(words[:count])) == name:
                    return Version("-".join(words[count:]))
    return None
