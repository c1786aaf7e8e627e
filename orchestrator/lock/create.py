"""The lock that a manifest calls for. Every cell is planned on paper for both kinds of build
machine, so nothing is installed, and the result is the same on either."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from msgspec import structs
from packaging.utils import canonicalize_name

from orchestrator.build import plan
from orchestrator.build.plan import Plan
from orchestrator.config import lock as lock_file
from orchestrator.config import pins
from orchestrator.config.cells import Cell, cells_on
from orchestrator.config.context import Context
from orchestrator.config.lock import REFERENCE, Entry, Kind, Lock, gathered, label
from orchestrator.config.manifest import Manifest
from orchestrator.config.sysroots import CopiedRoot, PackageRoot
from orchestrator.config.toolchains import Provider
from orchestrator.contract.conflicts import RefusalError
from orchestrator.contract.inputs import OnMismatch
from orchestrator.contract.target import NATIVE, Arch, Target
from orchestrator.host import credentials, machine, outputs
from orchestrator.host.errors import CrossarmError, InputError, suggest
from orchestrator.host.progress import Progress, Step, Unit
from orchestrator.lock import check, inputs, python, references
from orchestrator.lock.changes import Change, between
from orchestrator.packages.conanfile import project as conanfile
from orchestrator.packages.sysroot import install as sysroots
from orchestrator.toolchain.providers import Request

BaseImageEntries = Callable[[Manifest, Lock, bool, Context], list[Entry]]
"""Locks the base of the build image, given the old lock and whether to update it."""

UPDATABLE = (Kind.TOOL, Kind.SYSROOT, Kind.PREBUILT, Kind.CONAN, Kind.PYTHON, Kind.IMAGE, REFERENCE)
"""The rest follow the manifest and the recipes, which leave nothing open."""


@dataclass(frozen=True)
class LockUpdate:
    old: Lock | None
    new: Lock

    @property
    def changes(self) -> list[Change]:
        return between(self.old, self.new) if self.old else []


def relock(
    manifest: Manifest,
    base_image: BaseImageEntries,
    context: Context,
    *,
    update: Sequence[str] = (),
    emulated: bool | None = None,
    write: bool = True,
    force: bool = False,
) -> LockUpdate:
    """What is locked stays, unless `update` names its kind, or it is a prebuilt or a Python
    package of that name."""
    if (old := lock_file.read(manifest.folder)) is None and not write:
        raise check.missing()
    before = references.without(old or Lock())
    emulated = before.emulated if emulated is None else emulated
    context = replace(context, lock=_unpinned(before, update, manifest))
    locker = python.Locker(
        context,
        updates=context.lock.of(Kind.PYTHON) != before.of(Kind.PYTHON) or Kind.PYTHON in update,
    )
    resolver = _Resolver(before, context, Kind.SYSROOT in update, Kind.CONAN in update, locker)
    for by_host in _cells_by_host(manifest):
        resolver.add(by_host, emulated=emulated)
    entries = list(resolver.entries())
    entries += base_image(manifest, before, Kind.IMAGE in update, context)
    # A lock that lacks only tools which the first release did not lock stays current, and gains
    # them with any change.
    later = {*resolver.later, *filter(inputs.is_debians_tool, entries)}
    entries = [each for each in entries if not inputs.is_debians_tool(each)]
    new = gathered(resolver.needs, [*entries, *later & {*before.entries}], emulated=emulated)
    if new != before or Kind.TOOL in update:
        entries += later
        new = gathered(resolver.needs, entries, emulated=emulated)
    else:
        entries = list(new.entries)
    if manifest.tests_models:
        is_updated = REFERENCE in update
        pinned = list(filter(references.is_one, old.entries)) if old and not is_updated else []
        if is_updated or (new != before and (write or update)):
            kept = replace(resolver.quiet, lock=replace(new, entries=(*new.entries, *pinned)))
            pinned = list(references.entries(_cells_by_host(manifest), resolver.warnings, kept))
        new = gathered(resolver.needs, [*entries, *pinned], emulated=emulated)
    for warning in dict.fromkeys(resolver.warnings):
        context.progress.warning(warning)
    if write and new != old:
        text = lock_file.as_text(new)
        lock_file.parse(text.encode())  # what could not be read back is never written
        path = manifest.folder / lock_file.NAME
        outputs.write_file(path, text, lock_file.recognise, context.progress, force=force)
    elif write:
        credentials.scrub(manifest.folder / lock_file.NAME)
    return LockUpdate(old, new)


def _cells_by_host(manifest: Manifest) -> list[dict[Arch, Cell]]:
    by_id: dict[str, dict[Arch, Cell]] = {}
    for host in pins.HOSTS:
        for cell in cells_on(manifest, host):
            by_id.setdefault(cell.id, {})[host] = cell
    return list(by_id.values())


def _unpinned(old: Lock, names: Sequence[str], manifest: Manifest) -> Lock:
    packages = {file.name for entry in old.of(Kind.PYTHON) for file in entry.files}
    valid = [*UPDATABLE, *(each.name for each in manifest.prebuilts), *sorted(packages)]
    for name in names:
        if name not in valid and canonicalize_name(name) not in packages:
            raise InputError(f'there is no "{name}" to update', suggest(name, valid))
    stays = (
        each
        for each in old.entries
        if each.kind not in names and not (each.kind is Kind.PREBUILT and each.name in names)
    )
    released = packages.intersection(map(canonicalize_name, set(names).difference(UPDATABLE)))
    return replace(old, entries=tuple(python.without(each, released) for each in stays))


@dataclass
class _Resolver:
    old: Lock
    context: Context
    updates_sysroots: bool
    updates_conanfile: bool
    locker: python.Locker
    needs: dict[str, dict[str, set[Entry]]] = field(default_factory=dict)
    """By the target's label, then by the kind of build machine."""
    later: set[Entry] = field(default_factory=set)
    """The tools of generators and of virtual boards."""
    warnings: list[str] = field(default_factory=list)
    updated: set[PackageRoot | CopiedRoot] = field(default_factory=set)

    @property
    def quiet(self) -> Context:
        return self.context.reporting_to(_StepsOnly(self.context.progress))

    def entries(self) -> Iterator[Entry]:
        """Another compiler may call for other packages, or for rebuilding a prebuilt."""
        for by_host in self.needs.values():
            shared = set.intersection(*by_host.values())
            yield from shared
            for host, found in by_host.items():
                yield from (replace(each, host=each.host or str(host)) for each in found - shared)

    def add(self, by_host: Mapping[Arch, Cell], *, emulated: bool) -> None:
        """One cell, as each kind of machine has it. If only one can build it, it is locked for
        that one."""
        refusals: dict[str, CrossarmError] = {}
        for host, cell in by_host.items():
            manifest, target = cell.manifest, cell.target
            try:
                found = self._on(host, manifest, target, emulated=False)
            except (InputError, RefusalError) as error:
                refusals[host] = error
                why = error.message.partition("\n")[0]
                self.warnings.append(f"{_name(target)} is not locked for {host} machines: {why}")
                continue
            if emulated and inputs.can_be_emulated(target):
                found += self._on(host, manifest, target, emulated=True)
            self.needs.setdefault(label(target), {}).setdefault(host, set()).update(found)
            self.later.update(inputs.native_compiler(host, self.context.lock))
            if board := inputs.virtual_board(target, host, self.context.lock):
                self.later.update(board, inputs.glibcs_for([Arch.AARCH64], host, self.context.lock))
        if len(refusals) == len(pins.HOSTS):
            raise refusals.get(machine.architecture(), refusals[Arch.X86_64])

    def _on(self, host: str, manifest: Manifest, target: Target, *, emulated: bool) -> list[Entry]:
        request = Request(
            emulated=emulated, on_paper_for=host, update_conanfile=self.updates_conanfile
        )
        opened = (
            manifest
            if _must_open_prebuilts(manifest, target)
            else structs.replace(manifest, prebuilts=())
        )
        planned = replace(plan.make_plan(opened, target, self.quiet, request), manifest=manifest)
        if planned.toolchain.provider is Provider.SYSTEM:
            self.warnings.append(f"{_name(target)} has a compiler of its own, which is not locked")
        return [
            *inputs.libraries(planned, self.context),
            *inputs.tools(planned, host, self.context.lock),
            *inputs.glibcs(planned, host, self.context.lock),
            *self._sysroot(planned, planned.toolchain.root),
            *(self._python(planned, host) if planned.python else ()),
        ]

    def _python(self, planned: Plan, host: str) -> list[Entry]:
        chosen = self.locker.entries(planned, host)
        return [
            *(replace(each, targets=(label(planned.target),)) for each in chosen),
            *python.tools(planned, chosen, host, self.context.lock),
            *self._sysroot(planned, python.headers(planned, chosen)),
        ]

    def _sysroot(self, planned: Plan, root: PackageRoot | CopiedRoot | None) -> list[Entry]:
        if root is None:
            return []
        user, update = label(planned.target), self.updates_sysroots and root not in self.updated
        entry = sysroots.identify(root, user, self.quiet, update=update)
        self.updated.add(root)
        # The same packages keep their date.
        dates = (e.version for e in self.old.of(Kind.SYSROOT, entry.name) if e.files == entry.files)
        return [replace(entry, version=next(dates, entry.version), targets=(user,))]


def _must_open_prebuilts(manifest: Manifest, target: Target) -> bool:
    """Only its bytes tell whether a prebuilt gives way to a recipe, brings in an allocator, or
    stands in for a library that a recipe needs. Otherwise it need not be downloaded."""
    prebuilts = manifest.prebuilts_for(target)
    may_adapt = any(each.on_mismatch is not OnMismatch.REFUSE for each in prebuilts)
    has_needs = any(each.recipe.needs for each in manifest.requirements_for(target))
    has_needs = has_needs or conanfile.find(manifest, Progress()) is not None
    return bool(prebuilts) and (may_adapt or has_needs)


def _name(target: Target) -> str:
    return NATIVE if target.is_native else target.name


class _StepsOnly(Progress):
    """Remarks on a plan belong to its build."""

    def __init__(self, shown: Progress) -> None:
        self._shown = shown

    @contextmanager
    def step(self, title: str, unit: Unit = "steps") -> Iterator[Step]:
        with self._shown.step(title, unit) as step:
            yield step
