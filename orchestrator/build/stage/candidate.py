"""A new stage: assembled with whatever holds of the last one, and published if it passes."""

import time
from collections.abc import Mapping, Set
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from orchestrator.audit.findings import Finding, Report, Severity, Waived
from orchestrator.binary.file_formats import is_pointer
from orchestrator.build import build_folder, models
from orchestrator.build.plan import Plan
from orchestrator.build.stage import debug_files, installed
from orchestrator.build.stage.assemble import Stager, refuse_nothing
from orchestrator.build.stage.data import data_files
from orchestrator.build.workspace import Built, Workspace
from orchestrator.config.context import Context
from orchestrator.config.location import find_manifest
from orchestrator.config.manifest import NO_BUILD_SYSTEM
from orchestrator.config.targets import as_key
from orchestrator.contract.flags import keeps_debug_information
from orchestrator.host import atomic, changes
from orchestrator.host.changes import Memo, Snapshot
from orchestrator.host.data import own_code
from orchestrator.host.digest import digest, file_sha256
from orchestrator.host.tree import leaves_under
from orchestrator.toolchain import programs

if TYPE_CHECKING:  # a project without Python does not load it
    from orchestrator.build.application import Application


@dataclass(frozen=True)
class Verdict:
    report: Report
    clean_results: frozenset[str]
    """What the audit need not walk again, as long as those files stay the same."""


@dataclass(frozen=True)
class Candidate:
    """It lies in build/CELL/refused, where it stays if the audit refuses it."""

    workspace: Workspace
    built: Built
    stager: Stager
    made: Mapping[Path, Path]
    """Where each of its files came from, except the data."""
    contents: Mapping[str, str]
    memo: Memo
    application: "Application | None"
    last_report: Report | None = None
    """Set if the last stage is the same, and so stays."""
    last_verdict: Verdict | None = None
    """Set if only Python sources have changed, which the audit does not read."""
    last_clean_results: frozenset[str] = frozenset()
    same_as_last: Set[Path] = frozenset()

    @property
    def folder(self) -> Path:
        return self.stager.folder

    def publish(self, verdict: Verdict, context: Context) -> Path:
        """Returns the stage; or, if the audit refused it, its own folder."""
        plan = self.workspace.plan
        debug = plan.folder / debug_files.FOLDER
        with build_folder.restaging(plan, context):
            if verdict.report.failed(plan.manifest.strict_audit):
                atomic.discard(plan.stage)
                return self.folder
            # The audit needed these with their debug information. The last stage has them without.
            same = (place for place in self.same_as_last if place in self.made)
            done = {self.folder / p for p in same if _linked(plan.stage / p, self.folder / p)}
            if not keeps_debug_information(plan.manifest.build.type):
                self.stager.strip(self.built, done)
            debug_files.keep_only(debug, debug_files.of_stage(self.folder).values())
            atomic.swap(self.folder, plan.stage)
        value = {
            "contents": self.contents,
            "clean_results": sorted(verdict.clean_results),
            "report": asdict(verdict.report),
        }
        self.memo.keep(value, changes.under(plan.stage) | changes.under(debug) | _bytecode(plan))
        return plan.stage


def assemble(
    workspace: Workspace, built: Built, application: "Application | None", context: Context
) -> Candidate:
    plan = workspace.plan
    has_others = application or workspace.setup.dependencies.programs
    if workspace.system.name != NO_BUILD_SYSTEM or not has_others:
        refuse_nothing(built)
    folder, memo = plan.folder / "refused", Memo(plan.folder / "staged.json", _key(workspace))
    stager, data = (
        Stager(folder, workspace.setup, programs.patchelf(context)),
        data_files(plan.manifest),
    )
    stager.assemble(installed.sifted(built, workspace.original, data, context.progress))
    if application:
        for place, text in application.scripts.items():
            stager.add_script(place, text, find_manifest(plan.manifest.folder) or folder)
    contents = {str(path.relative_to(folder)): _content(path) for path in leaves_under(folder)}
    made = dict(stager.sources)
    listed = (*data.items(), *(application.files.items() if application else ()))
    data = {place: source for place, source in listed if stager.claim(place, source)}
    for package in application.built if application else ():
        made |= {place: file for place, file in data.items() if file.is_relative_to(package.prefix)}
    # Models are too large to read at every build.
    now = time.time_ns()
    contents |= {str(at): f"{path} {changes.signature(path, now)}" for at, path in data.items()}
    candidate = Candidate(workspace, built, stager, made, contents, memo, application)

    last, outputs = memo.last()
    altered = set(changes.changed(outputs)) | (_bytecode(plan).keys() - outputs.keys())
    if last and contents == last["contents"] and not altered:
        atomic.remove(folder)
        return replace(candidate, last_report=_report(last["report"]))
    same = _same_as_last(contents, last["contents"], outputs, altered, plan) if last else set()
    for place, source in data.items():
        if not (place in same and _linked(plan.stage / place, folder / place)):
            stager.add_data(place, source)
    clean_results = frozenset(last["clean_results"] if last else ())
    if last and not altered and contents.keys() == last["contents"].keys():
        edited = (Path(name) for name, now in contents.items() if last["contents"][name] != now)
        if all(place not in made and _is_python_source(folder / place) for place in edited):
            verdict = Verdict(_report(last["report"]), clean_results)
            candidate = replace(candidate, last_verdict=verdict)
    return replace(candidate, last_clean_results=clean_results, same_as_last=same)


def _bytecode(plan: Plan) -> Snapshot:
    """Elsewhere it is litter, but here it would ship."""
    return changes.snapshot(plan.stage.glob("**/__pycache__/*") if plan.python else ())


def _is_python_source(path: Path) -> bool:
    is_own = path.suffix == ".py" and "site-packages" not in path.parts and not path.is_symlink()
    return is_own and b"\0" not in path.read_bytes() and not is_pointer(path)


def _key(workspace: Workspace) -> str:
    """All but the files themselves that decides what is staged and what the audit says of it."""
    plan = workspace.plan
    manifest, target = plan.manifest, as_key(plan.target)
    scope = models.scope(plan)
    audit = (
        plan.python and plan.python.version,
        manifest.waivers,
        manifest.strict_audit,
        scope.runtimes,
        scope.listed,
    )
    return digest(own_code(), workspace.configuration, target, audit, manifest.build.type)


def _content(path: Path) -> str:
    if path.is_symlink():
        return f"-> {path.readlink()}"
    if path.is_dir():
        return "/"
    return f"{path.stat().st_mode:o} {file_sha256(path)}"


def _same_as_last(
    contents: Mapping[str, str],
    last: Mapping[str, str],
    outputs: Snapshot,
    altered: Set[str],
    plan: Plan,
) -> set[Path]:
    """The files of the last stage that would be made the same again, and are as they were left."""
    if any(Path(path).is_relative_to(plan.folder / debug_files.FOLDER) for path in altered):
        return set()
    intact = outputs.keys() - altered
    same = (Path(name) for name, now in contents.items() if last.get(name) == now)
    return {
        place
        for place in same
        if str(old := plan.stage / place) in intact and not old.is_symlink() and old.is_file()
    }


def _linked(old: Path, new: Path) -> bool:
    """Not every file system has hard links."""
    with suppress(OSError):
        with atomic.replacing(new) as scratch:
            scratch.hardlink_to(old)
        return True
    return False


def _report(stored: Mapping[str, Any]) -> Report:
    waived = (Waived(_finding(each["finding"]), each["reason"]) for each in stored["waived"])
    findings = tuple(map(_finding, stored["findings"]))
    return Report(stored["target"], stored["file_count"], findings, tuple(waived))


def _finding(stored: Mapping[str, Any]) -> Finding:
    return Finding(
        stored["rule"],
        Severity(stored["severity"]),
        tuple(stored["files"]),
        stored["message"],
        tuple(stored["evidence"]),
        stored["fix"],
    )
