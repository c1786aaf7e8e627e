"""A root made of packages. They are chosen once, and the choice is kept: in the project's
lock, or else in the cache."""

import json
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from orchestrator.config.context import Context
from orchestrator.config.lock import Entry, File, Kind, Lock, of_files
from orchestrator.config.sysroots import PackageRoot
from orchestrator.contract.dependencies import Sysroot, SystemPackage
from orchestrator.contract.target import Arch
from orchestrator.host import atomic, credentials
from orchestrator.host.digest import digest
from orchestrator.host.errors import InputError, WorkError
from orchestrator.host.progress import Progress
from orchestrator.packages.sysroot import alternatives, facts
from orchestrator.packages.sysroot.layout import FORMAT, Layout, UnsafeMemberError

ARCHITECTURES = {Arch.AARCH64: "arm64", Arch.ARM: "armhf", Arch.X86_64: "amd64"}
_ALWAYS = ("libc6-dev", "libstdc++6")
_DOWNLOADS_AT_ONCE = 4
_ROOT_FORMAT = 2
"""Of what a root holds besides its packages' files."""


@dataclass(frozen=True)
class _Package:
    name: str
    version: str
    sha256: str
    origin: int
    path: str


@dataclass(frozen=True)
class _Choice:
    moment: str
    picks: tuple[_Package, ...]
    """The fields' names are the keys of the record in the cache."""


def install(root: PackageRoot, user: str | None, context: Context, *, update: bool) -> Sysroot:
    if update and _locked(root, user, context.lock):
        raise InputError(
            "the sysroot's packages are locked, so --update-sysroot cannot change them",
            "run `crossarm lock --update sysroot`",
        )
    name = _name(root)
    with _chosen(root, user, context, update=update) as choice:
        content = digest(FORMAT, _ROOT_FORMAT, [package.sha256 for package in choice.picks])
        folder = context.cache.folder("sysroots", content)
        context.cache.filled(
            folder, name, context.progress, lambda _: _fill(folder, root, choice, context)
        )
    packages = tuple(SystemPackage(each.name, each.version, each.sha256) for each in choice.picks)
    return facts.describe(folder, content, root.arch, name, packages)


def identify(root: PackageRoot, user: str, context: Context, *, update: bool) -> Entry:
    with _chosen(root, user, context, update=update) as choice:
        files = (File(p.name, p.sha256, p.version, p.path, p.origin) for p in choice.picks)
        version = choice.moment if root.debian else ""
        return of_files(Kind.SYSROOT, _name(root), version, files, _asked(root))


@contextmanager
def _chosen(
    root: PackageRoot, user: str | None, context: Context, *, update: bool
) -> Iterator[_Choice]:
    """A new choice is kept only if the caller's work on it succeeds."""
    if not update and (locked := _locked(root, user, context.lock)):
        picks = (_Package(f.name, f.version, f.sha256, f.repository, f.path) for f in locked.files)
        yield _Choice(locked.version, tuple(picks))
        return
    former = (each for each in context.lock.of(Kind.SYSROOT) if user in each.targets and not update)
    preferred = {file.sha256: file.path for entry in former for file in entry.files}
    record = context.cache.folder("sysroots", f"choice-{_request_digest(root, preferred)}.json")
    with context.cache.locked(record, f"the sysroot of {_name(root)}", context.progress):
        kept = _recorded(record)
        choice = _choose(root, preferred, context) if update or kept is None else kept
        yield choice
        if choice is not kept:
            atomic.write(record, json.dumps({"format": FORMAT, **asdict(choice)}, indent=1))
    if update and kept:
        context.progress.note(_changes(kept, choice))


def _locked(root: PackageRoot, user: str | None, lock: Lock) -> Entry | None:
    """A lock has no addresses, so only a root of Debian's alone can serve another target."""
    count = len(root.repositories) + bool(root.debian)
    fitting = [
        each
        for each in lock.of(Kind.SYSROOT, _name(root))
        if user and each.origin == _asked(root)
        if each.files and all(0 <= file.repository < count for file in each.files)
        if user in each.targets or not root.repositories
    ]
    return max(fitting, key=lambda each: user in each.targets, default=None)


def _name(root: PackageRoot) -> str:
    architecture = ARCHITECTURES[root.arch]
    return f"Debian {root.debian} {architecture}" if root.debian else f"{architecture} packages"


def _asked(root: PackageRoot) -> str:
    suites = (f"from {each.suite} {' '.join(each.components)}" for each in root.repositories)
    return " ".join([*sorted(root.packages), *suites])


def _request_digest(root: PackageRoot, preferred: dict[str, str]) -> str:
    """A choice that keeps one lock's versions is of no use to another project."""
    repositories = [
        (credentials.without_secrets(each.url), each.suite, each.components, each.key.hex())
        for each in root.repositories
    ]
    return digest(root.arch, root.debian, sorted(root.packages), repositories, *sorted(preferred))


def _recorded(record: Path) -> _Choice | None:
    with suppress(OSError, ValueError, LookupError, TypeError):
        stored = json.loads(record.read_text())
        if stored["format"] == FORMAT:
            return _Choice(stored["moment"], tuple(_Package(**each) for each in stored["picks"]))
    return None


def _choose(root: PackageRoot, preferred: dict[str, str], context: Context) -> _Choice:
    # python-debian takes a tenth of a second to import, which a rebuild is spared.
    from orchestrator.packages.sysroot import closure, index, repositories  # noqa: PLC0415

    if root.debian or not all(each.url.startswith("file:") for each in root.repositories):
        context.settings.require_network(f"the choice of packages for the sysroot of {_name(root)}")
    moment = repositories.snapshot_moment()
    silent = context.reporting_to(Progress())
    available = index.Index(ARCHITECTURES[root.arch], preferred)
    with context.progress.step(f"Reading the package lists of {_name(root)}"):
        origins = repositories.archives(root, moment, context)
        for origin, archive in enumerate(origins):
            release = archive.release(silent)
            moment = repositories.snapshot_moment(release) if archive.is_debian else moment
            for text in archive.package_lists(release, available.architecture, silent):
                available.add(text, origin)
        entries = closure.closure([*root.packages, *_ALWAYS], available)
        picks = []
        for each in entries:
            sha256 = origins[each.origin].sha256_of(each.path, each.checksum, silent)
            picks.append(_Package(each.name, each.version, sha256, each.origin, each.path))
    return _Choice(moment, tuple(picks))


def _fill(folder: Path, root: PackageRoot, choice: _Choice, context: Context) -> None:
    # As above, a rebuild is spared python-debian.
    from orchestrator.packages.sysroot import database, deb, repositories  # noqa: PLC0415

    origins = repositories.archives(root, choice.moment, context)
    layout, scripts = Layout(folder), []
    installed = database.Writer(layout)
    silent = context.reporting_to(Progress())

    def fetch(package: _Package) -> deb.Deb:
        file = origins[package.origin].fetch(package.path, package.sha256, silent)
        return deb.Deb(file, package.name)

    pool = ThreadPoolExecutor(_DOWNLOADS_AT_ONCE)
    try:
        with context.progress.step(
            f"Installing {len(choice.picks)} packages into the sysroot"
        ) as step:
            for done, file in enumerate(pool.map(fetch, choice.picks), 1):
                package, files = choice.picks[done - 1], file.unpack(layout)
                control = file.read("control", "postinst", *database.CONTROL_FILES)
                scripts.append(control.get("postinst", b"").decode(errors="replace"))
                installed.add(package.name, package.version, control, files)
                step.advance(done, len(choice.picks))
            alternatives.add_links(scripts, layout)
            installed.finish()
            layout.finish()
    except UnsafeMemberError as error:
        raise WorkError(
            f"the sysroot's packages do not fit together: {error}", "change sysroot.packages"
        ) from None
    finally:
        pool.shutdown(cancel_futures=True)


def _changes(old: _Choice, new: _Choice) -> str:
    before, after = ({each.name: each.version for each in choice.picks} for choice in (old, new))
    changed = [
        f"{name} {before.get(name, '(none)')} to {after.get(name, '(none)')}"
        for name in sorted(before | after)
        if before.get(name) != after.get(name)
    ]
    return f"the sysroot changes: {', '.join(changed)}" if changed else "the sysroot is up to date"
