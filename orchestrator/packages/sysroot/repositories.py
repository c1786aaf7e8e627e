"""Reading apt repositories. A key vouches for Release, Release for the lists, a list for a file."""

import hashlib
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime
from functools import cache
from pathlib import Path, PurePosixPath
from urllib.parse import quote

import pysequoia
from debian.deb822 import Deb822
from pysequoia.packet import PacketPile

from orchestrator.config.context import Context
from orchestrator.config.sysroots import PackageRoot, Repository, debian_archive
from orchestrator.host import atomic, compression, credentials, download
from orchestrator.host.data import data_dir
from orchestrator.host.digest import file_sha256
from orchestrator.host.errors import InputError, WorkError
from orchestrator.host.settings import Settings
from orchestrator.host.text import from_utf16
from orchestrator.packages import debian
from orchestrator.packages.sysroot import deb
from orchestrator.packages.sysroot.index import Checksum

_LARGEST_RELEASE = 16 << 20
_LARGEST_LIST = 1 << 30
_LARGEST_UNKEYED = 2 << 30
_LIST_NAMES = ("Packages.xz", "Packages.gz", "Packages.bz2", "Packages.zst", "Packages")
_UPDATE = "run `crossarm lock --update sysroot`, or without a lock build with --update-sysroot"
_CHECKSUM_LINE = re.compile(r"(?m)^[ \t]*([0-9a-fA-F]+)[ \t]+\d+[ \t]+(\S+)")
_ARMOURED = re.compile(rb"(?s)-----BEGIN PGP PUBLIC KEY BLOCK-----.*?-----END PGP [A-Z ]+-----")


class Keyring:
    def __init__(self, content: bytes, name: str) -> None:
        self.name = name
        try:
            blocks = _blocks(content)
            self._keys = [key for block in blocks for key in pysequoia.Cert.split_bytes(block)]
        except RuntimeError:
            self._keys = []
        if not self._keys:
            raise InputError(
                f"{name} holds no OpenPGP public key",
                "use the repository's .asc or .gpg file, or the output of gpg --export",
            )

    def signed_text(self, message: bytes, detached: bytes | None = None) -> bytes | None:
        """Only what one of the keys has signed: text around a signed part is dropped."""
        for signature in [None] if detached is None else _signatures(detached):
            with suppress(RuntimeError):
                result = pysequoia.verify(
                    bytes=message, store=lambda _: self._keys, signature=signature, policy=_policy()
                )
                if result.valid_sigs:
                    return result.bytes if detached is None else message
        return None


@cache
def _policy() -> pysequoia.Policy:
    return pysequoia.Policy.from_sequoia_config_file(data_dir("toolchains") / "archive-policy.toml")


def _signatures(detached: bytes) -> list[pysequoia.Sig]:
    """An archive that is changing keys signs with both, and the user may have either."""
    try:
        return [pysequoia.Sig.from_bytes(bytes(each)) for each in PacketPile.from_bytes(detached)]
    except RuntimeError:
        return []


def _blocks(content: bytes) -> list[bytes]:
    """Each armoured block, however an editor saved it; else the binary keys."""
    blocks = _ARMOURED.findall(from_utf16(content))
    return [b"\n".join(map(bytes.strip, block.splitlines())) for block in blocks] or [content]


@dataclass(frozen=True)
class Archive:
    name: str
    suite: str
    components: tuple[str, ...]
    mirrors: Callable[[], list[str]]
    keyring: Callable[[Context], Keyring]
    hint: str
    is_debian: bool = False

    def release(self, context: Context) -> Deb822:
        return self._release(self.keyring(context), context.settings)

    def package_lists(self, release: Deb822, architecture: str, context: Context) -> Iterator[str]:
        hashes = _listed(release)
        by_hash = release.get("Acquire-By-Hash") == "yes"
        for folder in self._list_folders(architecture, release, hashes):
            forms = {folder + n: hashes[folder + n] for n in _LIST_NAMES if folder + n in hashes}
            if not forms:
                raise WorkError(
                    f"{self.name} lists no {folder}Packages with a SHA-256 or SHA-512",
                    f"it has the components {release.get('Components', '(none)')} and the"
                    f" architectures {release.get('Architectures', '(none)')}: correct the"
                    " repository's entry, or limit it with 'only'",
                )
            yield self._list_text(self._fetch_list(forms, context, by_hash=by_hash))

    def fetch(self, path: str, sha256: str, context: Context) -> Path:
        return self._fetch([path], Checksum("SHA256", sha256), context)

    def sha256_of(self, path: str, checksum: Checksum, context: Context) -> str:
        """The cache and the lock know a file by that alone, so it may have to be fetched."""
        if checksum.field == "SHA256":
            return checksum.value
        return file_sha256(self._fetch([path], checksum, context))

    @property
    def _is_flat(self) -> bool:
        return self.suite.endswith("/")

    @property
    def _folder(self) -> str:
        return (
            self.suite.removeprefix("./").lstrip("/") if self._is_flat else f"dists/{self.suite}/"
        )

    def _list_folders(
        self, architecture: str, release: Deb822, hashes: dict[str, Checksum]
    ) -> list[str]:
        if self._is_flat:
            return [""]
        folders = [f"{each}/binary-{architecture}/" for each in self.components]
        if "No-Support-for-Architecture-all" not in release:
            shared = (f"{each}/binary-all/" for each in self.components)
            folders += [each for each in shared if any(each + n in hashes for n in _LIST_NAMES)]
        return folders

    def _fetch_list(self, forms: dict[str, Checksum], context: Context, *, by_hash: bool) -> Path:
        """Release may list a compression that the server does not keep."""
        failures = []
        for path, checksum in forms.items():
            # By its hash, a list is still there while the mirror is being updated.
            hashed = PurePosixPath(path).parent / "by-hash" / checksum.field / checksum.value
            places = [f"{self._folder}{each}" for each in ([hashed, path] if by_hash else [path])]
            try:
                return self._fetch(places, checksum, context)
            except WorkError as error:
                failures.append(error)
        raise WorkError("\n".join(each.message for each in failures), failures[0].hint)

    def _fetch(self, paths: list[str], checksum: Checksum, context: Context) -> Path:
        def addresses() -> list[str]:
            quoted = [quote(path, safe="/+~") for path in paths]
            return [f"{mirror}/{path}" for mirror in self.mirrors() for path in quoted]

        name, failures = PurePosixPath(paths[-1]).name, ""
        if checksum.field == "SHA256":
            return download.fetch(
                context.cache, name, checksum.value, addresses, context.progress, self.hint
            )
        for address in addresses():
            try:
                return _stored_by_sha512(address, checksum.value, context)
            except download.UnavailableError as error:
                failures += f"\n  {credentials.without_secrets(address)}: {error}"
        raise WorkError(f"cannot download {name}{failures}", self.hint)

    def _release(self, keyring: Keyring, settings: Settings) -> Deb822:
        failures = ""
        for mirror in self.mirrors():
            folder = f"{mirror}/{self._folder}"
            try:
                message, signature = _signed_release(folder, settings)
            except download.UnavailableError as error:
                failures += f"\n  {credentials.without_secrets(folder)}InRelease: {error}"
                continue
            if (text := keyring.signed_text(message, signature)) is None:
                raise WorkError(
                    f"the package list at {credentials.without_secrets(folder)} has no valid"
                    f" signature by {keyring.name}",
                    "it was altered or signed with SHA-1, or the key is another's or has expired: "
                    + ("try another mirror" if self.is_debian else "get the current key"),
                )
            return self._current(Deb822(text.decode(errors="replace")))
        raise WorkError(f"cannot get a signed package list of {self.name}{failures}", self.hint)

    def _current(self, release: Deb822) -> Deb822:
        """A good signature may be on another release's list, or on one that is out of date."""
        if self.is_debian and (codename := release.get("Codename")) != self.suite:
            raise WorkError(f"the mirror gave the list of {codename} for {self.name}", self.hint)
        if (until := release.get("Valid-Until")) and _has_passed(until):
            raise WorkError(
                f"the package list of {self.name} expired on {until}",
                "check this machine's clock, or use a mirror that is kept up to date",
            )
        return release

    def _list_text(self, path: Path) -> str:
        try:
            with path.open("rb") as file:
                content = compression.decompressed(file).read(_LARGEST_LIST + 1)
        except compression.DAMAGE as error:
            raise WorkError(
                f"a package list of {self.name} is damaged: {error}", self.hint
            ) from None
        if len(content) > _LARGEST_LIST:
            raise WorkError(f"a package list of {self.name} is larger than 1 GiB", self.hint)
        return content.decode(errors="replace")


def archives(root: PackageRoot, moment: str, context: Context) -> list[Archive]:
    """`moment` is when the packages were chosen, as the snapshot archive writes a time."""
    own = [_users(repository) for repository in root.repositories]
    return [*own, _debians(root.debian, moment, context)] if root.debian else own


def snapshot_moment(release: Deb822 | None = None) -> str:
    """When the snapshot archive had this release, which is signed hours before it is published.
    Going by its date, machines that choose on different days write the same lock."""
    date = _date(release.get("Date", "")) if release else None
    return (date + timedelta(days=1) if date else datetime.now(UTC)).strftime("%Y%m%dT%H%M%SZ")


def _users(repository: Repository) -> Archive:
    return Archive(
        name=f"{credentials.without_secrets(repository.url)} {repository.suite}",
        suite=repository.suite,
        components=repository.components,
        mirrors=lambda: [repository.url],
        keyring=lambda _: Keyring(repository.key, repository.key_name),
        hint="check the network and the repository's url and suite; if it has replaced the file,"
        f" {_UPDATE}",
    )


def _debians(codename: str, moment: str, context: Context) -> Archive:
    @cache
    def mirrors() -> list[str]:
        return debian.mirrors(context.settings, moment)

    return Archive(
        name=f"Debian {codename}",
        suite=codename,
        components=debian_archive().components,
        mirrors=mirrors,
        keyring=_debian_keyring,
        hint="check the network, or set CROSSARM_DEBIAN_MIRROR to a Debian mirror; if Debian has"
        f" replaced the file, {_UPDATE}",
        is_debian=True,
    )


def _debian_keyring(context: Context) -> Keyring:
    """From a package that is pinned by its hash, so that the machine need not be Debian."""
    archive = debian_archive()
    package = deb.Deb(debian.fetch(archive.keyring.package, context), "debian-archive-keyring")
    member = archive.keyring.member
    return Keyring(package.read("data", member).get(member, b""), "Debian's archive keys")


def _listed(release: Deb822) -> dict[str, Checksum]:
    """SHA-256 wins where there are both."""
    return {
        path.removeprefix("./"): Checksum(field, value.lower())
        for field, digits in reversed(Checksum.DIGITS.items())
        for value, path in _CHECKSUM_LINE.findall(release.get(field, ""))
        if len(value) == digits
    }


def _stored_by_sha512(address: str, sha512: str, context: Context) -> Path:
    content = download.read(context.settings, address, _LARGEST_UNKEYED)
    if (actual := hashlib.sha512(content).hexdigest()) != sha512:
        raise download.UnavailableError(f"wrong checksum: its SHA-512 is {actual}, not {sha512}")
    path = download.stored(context.cache, hashlib.sha256(content).hexdigest())
    atomic.write(path, content)
    return path


def _signed_release(folder: str, settings: Settings) -> tuple[bytes, bytes | None]:
    try:
        return download.read(settings, f"{folder}InRelease", _LARGEST_RELEASE), None
    except download.UnavailableError as error:
        if error.is_transient:
            raise
        try:
            signature = download.read(settings, f"{folder}Release.gpg", _LARGEST_RELEASE)
            return download.read(settings, f"{folder}Release", _LARGEST_RELEASE), signature
        except download.UnavailableError:
            raise error from None


def _has_passed(text: str) -> bool:
    date = _date(text)
    return date is None or date < datetime.now(UTC)


def _date(text: str) -> datetime | None:
    try:
        date = parsedate_to_datetime(text)
    except ValueError:
        return None
    return date.replace(tzinfo=date.tzinfo or UTC).astimezone(UTC)
