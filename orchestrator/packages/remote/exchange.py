"""Taking packages from the team's remote before Conan would build them, and giving back ours.

Nothing here fails a build: what cannot be had, or cannot be trusted, is built.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from orchestrator.binary.elf.archive import is_archive
from orchestrator.binary.elf.reader import is_elf
from orchestrator.config.context import Context
from orchestrator.contract.dependencies import names_prebuilt
from orchestrator.host import atomic, credentials, private_files, sharing
from orchestrator.host.cache import Cache
from orchestrator.host.digest import digest
from orchestrator.host.sharing import ConanRemote
from orchestrator.host.tree import files_under
from orchestrator.packages import conan_home, conan_store
from orchestrator.packages.conan_home import Export
from orchestrator.packages.remote import quarantine, transfer
from orchestrator.packages.remote.transfer import RemoteError, Transfer, UnusableError

_KINDS_WITH_CODE = ("shared-library", "static-library")
_PRESENT, _TO_BE_REPLACED = "present", "refused"


@dataclass(frozen=True)
class Label:
    """What Conan's graph says of a package."""

    name: str
    recipe: str
    """With its revision."""
    package_id: str
    is_tool: bool
    holds_code: bool

    @property
    def reference(self) -> str:
        return f"{self.recipe}:{self.package_id}"

    @property
    def short_reference(self) -> str:
        """As link stamps have it."""
        return f"{self.recipe.partition('#')[0]}:{self.package_id}"


Inspect = Callable[[Path, Label], Sequence[str]]
"""How the files in a package's folder break the contract."""


def download(
    exports: Sequence[Export],
    graph_arguments: Sequence[str],
    inspect: Inspect | None,
    env: Mapping[str, str],
    log: Path,
    context: Context,
) -> set[str]:
    """The names of the packages that are now known to need no build."""
    if inspect is None or (remote := sharing.conan_remote(context.settings)) is None:
        return set()
    title = f"Looking for packages on {remote.url}"
    with conan_home.opened(env, context) as home, context.progress.step(title) as step:
        home.export(exports, log, step)
        graph = home.run("resolving the packages", ["graph", "info", *graph_arguments], log, step)
        nodes = graph["graph"]["nodes"].values()
        missing = {_label(node) for node in nodes if node["binary"] == "Build"}
        trusted = list(conan_store.entries(home.folder)) if missing else []
        with transfer.opened(home, remote, log.with_name("download.log"), step) as link:
            try:
                for label in _shareable(missing):
                    quarantine.begin(home.folder, trusted)
                    if admitted := _take(label, link, home.folder, remote, inspect, context):
                        trusted += admitted
                        missing.remove(label)
            except RemoteError as error:
                context.progress.warning(
                    f"cannot download from {remote.url}, so building here: {error}"
                )
    return {export.name for export in exports} - {label.name for label in missing}


def upload(
    nodes: Iterable[Mapping[str, Any]],
    inspect: Inspect | None,
    env: Mapping[str, str],
    log: Path,
    context: Context,
) -> None:
    """Those that the remote is not known to have, if they would pass the audit on arrival."""
    if (
        inspect is None
        or (remote := sharing.conan_remote(context.settings)) is None
        or not remote.takes_uploads
    ):
        return
    known = {_label(node): node for node in nodes}
    new = [each for each in _shareable(known) if _recalled(remote, each, context.cache) != _PRESENT]
    if not new:
        return
    title = f"Uploading {', '.join(each.name for each in new)} to {remote.url}"
    with (
        conan_home.opened(env, context) as home,
        context.progress.step(title) as step,
        transfer.opened(home, remote, log.with_name("upload.log"), step) as link,
    ):
        for label in new:
            if wrong := inspect(Path(known[label]["package_folder"]), label):
                context.progress.warning(
                    f"{label.name} is not uploaded, as others would drop it: {wrong[0]}"
                )
                continue
            if private := _private_in(known[label]):
                context.progress.warning(f"{label.name} is not uploaded, as it holds {private}")
                continue
            replacing = _recalled(remote, label, context.cache) == _TO_BE_REPLACED
            try:
                link.upload(f"{label.reference}#latest", replacing=replacing)
            except RemoteError as error:
                context.progress.warning(f"cannot upload to {remote.url}: {error}")
                return
            atomic.write(_mark(remote, label, context.cache), _PRESENT)


def _private_in(node: Mapping[str, Any]) -> str:
    """The recipe goes up with its package, and neither can be sent in part."""
    entries = [Path(node[key]).parent for key in ("recipe_folder", "package_folder")]
    for entry in entries:
        if found := conan_store.private_in(entry):
            return private_files.described(conan_store.as_exported(found))
    for path in filter(Path.is_file, files_under(Path(node["package_folder"]))):
        with path.open("rb") as file:
            if name := credentials.name_found_in(file):
                return f"the value of ${{{name}}}"
    return ""


def _take(
    label: Label,
    link: Transfer,
    home: Path,
    remote: ConanRemote,
    inspect: Inspect,
    context: Context,
) -> list[conan_store.Entry]:
    """What arrived and passed the audit."""
    _mark(remote, label, context.cache).unlink(missing_ok=True)
    try:
        link.download(label.reference)
        if not (arrived := quarantine.arrived(home)):
            quarantine.admit(home)
            return []
        for each in arrived:
            if not each.is_package:
                raise UnusableError("it came with a recipe")
            damage = each.damage(thorough=True)
            if wrong := damage or _objection(each.folder / "p", label, inspect):
                raise UnusableError(wrong)
    except UnusableError as error:
        quarantine.discard(home)
        atomic.write(_mark(remote, label, context.cache), _TO_BE_REPLACED)
        context.progress.warning(
            f"{label.name} from {remote.url} is dropped and built here: {error}"
        )
        return []
    quarantine.admit(home)
    atomic.write(_mark(remote, label, context.cache), _PRESENT)
    context.progress.note(f"{label.name} came from {remote.url}, and passed the audit")
    return arrived


def _objection(folder: Path, label: Label, inspect: Inspect) -> str | None:
    files = filter(Path.is_file, folder.rglob("*"))
    if label.holds_code and not any(is_elf(each) or is_archive(each) for each in files):
        return "it holds no library"
    return next(iter(inspect(folder, label)), None)


def _label(node: Mapping[str, Any]) -> Label:
    holds_code = node.get("package_type") in _KINDS_WITH_CODE
    is_tool = node["context"] == "build"
    return Label(node["name"], node["ref"], node["package_id"], is_tool, holds_code)


def _shareable(labels: Iterable[Label]) -> list[Label]:
    """A prebuilt is its vendor's to hand out. One package can serve as both tool and library."""
    distinct = {each.reference: each for each in labels if not names_prebuilt(each.short_reference)}
    return [distinct[reference] for reference in sorted(distinct)]


def _mark(remote: ConanRemote, label: Label, cache: Cache) -> Path:
    """What was last seen of a package on a remote."""
    return cache.folder("uploaded", digest(remote.url, label.reference))


def _recalled(remote: ConanRemote, label: Label, cache: Cache) -> str | None:
    mark = _mark(remote, label, cache)
    return mark.read_text(errors="replace") if mark.exists() else None
