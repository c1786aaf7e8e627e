"""A stage assembled and audited, with whatever still holds of the last one."""

import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from orchestrator.audit.engine import judge
from orchestrator.audit.findings import Finding, Report, Severity, Waived
from orchestrator.audit.subject import CleanResults, open_subject
from orchestrator.build import cell_lock, models
from orchestrator.build.plan import Plan
from orchestrator.build.stage import audit as own_paths
from orchestrator.build.stage import debug_files, installed
from orchestrator.build.stage.assemble import Stager
from orchestrator.build.stage.data import data_files
from orchestrator.build.workspace import Built, Workspace
from orchestrator.config.context import Context
from orchestrator.contract.flags import keeps_debug_information
from orchestrator.host import atomic, changes, records
from orchestrator.host.cache import file_sha256
from orchestrator.host.digest import digest
from orchestrator.host.tree import leaves_under
from orchestrator.toolchain import programs

_RECORD = "staged.json"


def staged(workspace: Workspace, built: Built, context: Context) -> tuple[Report, Path]:
    """The audit's report, and the stage; or, when it refuses, a folder that nothing ships from."""
    plan, candidate = workspace.plan, workspace.plan.folder / "refused"
    last = records.read(plan.folder / _RECORD)
    if last.get("setting") != (setting := _setting(workspace)):
        last = {}
    stager = Stager(candidate, workspace.setup, programs.patchelf(context))
    data = data_files(plan.manifest)
    stager.assemble(installed.sifted(built, workspace.original, data, context.progress))
    contents = {
        str(path.relative_to(candidate)): _content(path) for path in leaves_under(candidate)
    }
    made = dict(stager.sources)
    data = {place: source for place, source in data.items() if stager.claim(place, source)}
    contents |= {str(place): _state(path) for place, path in data.items()}
    if contents == last.get("contents") and not any(changes.changed(last["stage"] | last["debug"])):
        atomic.remove(candidate)
        return _report(last["report"]), plan.stage

    kept = _still_right(contents, last, plan)
    for place, source in data.items():
        if not (place in kept and _linked(plan.stage / place, candidate / place)):
            stager.add_data(place, source)
    clearances = CleanResults(frozenset(last.get("clearances", ())))
    sysroot, scope = workspace.setup.toolchain.board_root, models.scope(plan)
    with open_subject([candidate], plan.target, sysroot=sysroot, models=scope) as subject:
        subject.clean_results = clearances
        paths = own_paths.findings(candidate, made, workspace)
        report = judge(subject, plan.manifest.waivers, paths, strict=plan.manifest.strict_audit)
    with cell_lock.restaging(plan, context):
        if report.failed(plan.manifest.strict_audit):
            atomic.discard(plan.stage)
            return report, candidate
        # The audit needed these with their debug information. The last stage has them without.
        done = {candidate / p for p in kept - data.keys() if _linked(plan.stage / p, candidate / p)}
        if not keeps_debug_information(plan.manifest.build.type):
            stager.strip(built, done)
        wanted = debug_files.of_stage(candidate).values()
        debug_files.keep_only(plan.folder / debug_files.FOLDER, wanted)
        atomic.swap(candidate, plan.stage)
    record = {
        "setting": setting,
        "contents": contents,
        "clearances": sorted(clearances.current),
        "report": asdict(report),
        "stage": changes.under(plan.stage),
        "debug": changes.under(plan.folder / debug_files.FOLDER),
    }
    records.write(plan.folder / _RECORD, record)
    return report, plan.stage


def _setting(workspace: Workspace) -> str:
    """All but the files themselves that decides what is staged and what the audit says of it."""
    plan = workspace.plan
    manifest, target = plan.manifest, _ordered(asdict(plan.target))
    scope = models.scope(plan)
    audit = (manifest.waivers, manifest.strict_audit, scope.runtimes, scope.listed)
    return digest(changes.code(), workspace.inputs, target, audit, manifest.build.type)


def _ordered(value: object) -> object:
    """The order of a set differs from run to run."""
    if isinstance(value, Mapping):
        return {str(key): _ordered(each) for key, each in value.items()}
    if isinstance(value, set | frozenset):
        return sorted(map(str, value))
    return [_ordered(each) for each in value] if isinstance(value, list | tuple) else value


def _state(source: Path) -> str:
    """Models are too large to read at every build."""
    changes.note(source)
    state = changes.signature(source, now := time.time_ns())
    return f"{source} {now if state == changes.UNSETTLED else state}"


def _content(path: Path) -> str:
    if path.is_symlink():
        return f"-> {path.readlink()}"
    if path.is_dir():
        return "/"
    return f"{path.stat().st_mode:o} {file_sha256(path)}"


def _still_right(contents: Mapping[str, str], last: Mapping[str, Any], plan: Plan) -> set[Path]:
    """The files of the last stage that would be made the same again, and are as they were left."""
    if not last or any(changes.changed(last["debug"])):
        return set()
    same = (Path(name) for name, now in contents.items() if last["contents"].get(name) == now)
    return {
        place
        for place in same
        if last["stage"].get(str(old := plan.stage / place)) == changes.signature(old)
        and not old.is_symlink()
        and old.is_file()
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
