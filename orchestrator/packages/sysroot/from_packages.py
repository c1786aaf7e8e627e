"""A root made of packages. They are chosen once, and the choice is kept."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from pathlib import Path

from orchestrator.contract.sysroot import Sysroot, SystemPackage
from orchestrator.contract.target import Arch
from orchestrator.host import cache, download
from orchestrator.host.digest import digest
from orchestrator.host.errors import WorkError
from orchestrator.host.progress import Progress
from orchestrator.packages.sysroot import facts
from orchestrator.packages.sysroot.layout import FORMAT, Layout, UnsafeMemberError
from orchestrator.project.sysroots import PackageRoot

_ARCHITECTURES = {Arch.AARCH64: "arm64", Arch.ARM: "armhf", Arch.X86_64: "amd64"}
_ALWAYS = ("libc6-dev", "libstdc++6")
_DOWNLOADS_AT_ONCE = 4


@dataclass(frozen=True)
class _Pick:
    name: str
    version: str
    sha256: str
    origin: int
    path: str


@dataclass(frozen=True)
class _Choice:
    moment: str
    picks: tuple[_Pick, ...]


def install(root: PackageRoot, progress: Progress, *, update: bool) -> Sysroot:
    architecture = _ARCHITECTURES[root.arch]
    name = f"Debian {root.debian} {architecture}" if root.debian else f"{architecture} packages"
    record = cache.folder("sysroots", f"choice-{_request_digest(root)}.json")
    with cache.locked(record, f"the sysroot of {name}", progress):
        kept = _recorded(record)
        choice = _choose(root, name, progress) if update or kept is None else kept
        content = digest(FORMAT, [pick.sha256 for pick in choice.picks])
        folder = cache.folder("sysroots", content)
        cache.filled(folder, name, progress, lambda _: _fill(folder, root, choice, progress))
        if choice is not kept:
            record.write_text(json.dumps({"format": FORMAT, **asdict(choice)}, indent=1))
    if update and kept:
        progress.note(_changes(kept, choice))
    packages = tuple(SystemPackage(pick.name, pick.version, pick.sha256) for pick in choice.picks)
    return facts.describe(folder, content, root.arch, name, packages)


def _request_digest(root: PackageRoot) -> str:
    repositories = [
        (download.without_secrets(each.url), each.suite, each.components, each.key.hex())
        for each in root.repositories
    ]
    return digest(root.arch, root.debian, sorted(root.packages), repositories)


def _recorded(record: Path) -> _Choice | None:
    with suppress(OSError, ValueError):
        stored = json.loads(record.read_text())
        if stored["format"] == FORMAT:
            return _Choice(stored["moment"], tuple(_Pick(**pick) for pick in stored["picks"]))
    return None


def _choose(root: PackageRoot, name: str, progress: Progress) -> _Choice:
    # A rebuild needs none of the libraries behind these.
    from orchestrator.packages.sysroot.archives import archives
    from orchestrator.packages.sysroot.closure import closure
    from orchestrator.packages.sysroot.index import Index

    moment = datetime.now(UTC).strftime("%Y%m%dT%H%M%SZ")
    index = Index(_ARCHITECTURES[root.arch])
    with progress.step(f"Reading the package lists of {name}"):
        for origin, archive in enumerate(archives(root, moment)):
            for text in archive.package_lists(index.architecture, Progress()):
                index.add(text, origin)
        entries = closure([*root.packages, *_ALWAYS], index)
    picks = (
        _Pick(each.name, each.version, each.sha256, each.origin, each.path) for each in entries
    )
    return _Choice(moment, tuple(picks))


def _fill(folder: Path, root: PackageRoot, choice: _Choice, progress: Progress) -> None:
    from orchestrator.packages.sysroot import alternatives
    from orchestrator.packages.sysroot.archives import archives
    from orchestrator.packages.sysroot.deb import Deb

    origins, layout, scripts = archives(root, choice.moment), Layout(folder), []

    def fetch(pick: _Pick) -> Deb:
        return Deb(origins[pick.origin].fetch(pick.path, pick.sha256, Progress()), pick.name)

    pool = ThreadPoolExecutor(_DOWNLOADS_AT_ONCE)
    try:
        with progress.step(f"Installing {len(choice.picks)} packages into the sysroot") as step:
            for done, package in enumerate(pool.map(fetch, choice.picks), 1):
                package.unpack(layout)
                scripts.append(package.read("control", "postinst").decode(errors="replace"))
                step.advance(done, len(choice.picks))
            alternatives.add_links(scripts, layout)
            layout.finish()
    except UnsafeMemberError as error:
        raise WorkError(
            f"the sysroot's packages do not fit together: {error}", "change sysroot.packages"
        ) from None
    finally:
        pool.shutdown(cancel_futures=True)


def _changes(old: _Choice, new: _Choice) -> str:
    before, after = ({pick.name: pick.version for pick in each.picks} for each in (old, new))
    changed = [
        f"{name} {before.get(name, '(none)')} to {after.get(name, '(none)')}"
        for name in sorted(before | after)
        if before.get(name) != after.get(name)
    ]
    return f"the sysroot changes: {', '.join(changed)}" if changed else "the sysroot is up to date"
