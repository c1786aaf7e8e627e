"""The audit of a stage: every rule, and this machine's folders in the files that a build made."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from orchestrator.audit import wording
from orchestrator.audit.engine import judge
from orchestrator.audit.findings import Finding, Severity
from orchestrator.audit.rules.build_path import RULE
from orchestrator.audit.subject import CleanResults, open_subject
from orchestrator.binary.contents import file_contents
from orchestrator.build import models
from orchestrator.build.stage.candidate import Candidate, Verdict
from orchestrator.build.workspace import PREFIX, Workspace
from orchestrator.config.context import Context
from orchestrator.host import tree
from orchestrator.host.data import data_dir

_NAME = rb"[\w.+-]"
_REST = rb"(?:/[^\0\s\"';:<>()]{0,200})?"
_SHOWN = 5


def audit(candidate: Candidate, context: Context) -> Verdict:
    workspace, plan = candidate.workspace, candidate.workspace.plan
    sysroot, scope = workspace.setup.toolchain.board_root, models.scope(plan)
    clean_results = CleanResults(candidate.last_clean_results)
    with open_subject(
        [candidate.folder], plan.target, sysroot=sysroot, models=scope, python=plan.python
    ) as subject:
        subject.clean_results = clean_results
        packages = workspace.setup.dependencies.packages
        subject.header_folders = [package.include_folder for package in packages]
        found = list(_own_paths(candidate.folder, candidate.made, workspace))
        if app := candidate.application:
            from orchestrator.build import application  # noqa: PLC0415 - others are spared it

            found += application.observed(subject, candidate.folder, plan, app, context)
        report = judge(subject, plan.manifest.waivers, found, strict=plan.manifest.strict_audit)
    if app and report.failed(plan.manifest.strict_audit):
        report = application.advised(report, plan, workspace.setup, app, context)
    return Verdict(report, frozenset(clean_results.current))


def _own_paths(
    stage: Path, sources: Mapping[Path, Path], workspace: Workspace
) -> Iterator[Finding]:
    """One for each file, so that each can be waived. `sources` are by their places in the stage."""
    folders, packages = _folders(workspace), workspace.setup.dependencies.packages
    # Somebody else's library cannot name them, and the user cannot mend one of crossarm's recipes.
    theirs = [workspace.setup.toolchain.runtime, *(p.folder for p in packages if p.is_prebuilt)]
    recipes = (each.recipe for each in workspace.plan.requirements)
    names = {each.name for each in recipes if each.folder.is_relative_to(data_dir("recipes"))}
    shipped = [each.folder for each in packages if each.name in names]
    for place, source in sources.items():
        if any(map(source.is_relative_to, theirs)):
            continue
        if paths := _named_in(stage / place, [*folders, PREFIX]):
            finding = _finding(place, paths, workspace)
            is_shipped = any(map(source.is_relative_to, shipped))
            yield replace(finding, severity=Severity.WARNING) if is_shipped else finding


def _finding(place: Path, paths: list[str], workspace: Workspace) -> Finding:
    real = [path for path in paths if not Path(path).is_relative_to(PREFIX)]
    if real and not all(Path(each).is_relative_to(workspace.prefix) for each in real):
        what = "a folder of the build machine, which the board will not have"
        fix = (
            "find files from the program's own place or through an argument, not through a macro "
            "or a script that holds the source or build folder"
        )
    else:
        what = "the install prefix, which is not where the stage will lie"
        fix = (
            "find files from the program's own place, or set CMAKE_INSTALL_PREFIX under "
            "build.variables to the stage's folder on the board, such as /opt/app"
        )
    severity = Severity.ERROR if real else Severity.WARNING
    evidence = (wording.listed((real or paths)[:_SHOWN]),)
    return Finding(RULE.name, severity, (str(place),), f"{place} names {what}", evidence, fix)


def _folders(workspace: Workspace) -> list[Path]:
    """A name as short as /app or /src is in many files by chance, and may be the board's too."""
    project, cell = workspace.plan.manifest.folder, workspace.plan.folder
    own = (
        project,
        tree.repository_of(project),
        workspace.original,
        cell,
        workspace.setup.cache.folder(),
    )
    found = {each for folder in own for each in (folder, folder.resolve())}
    return [each for each in found if len(each.parts) > 2 and each != Path.home()]


def _named_in(file: Path, folders: Iterable[Path]) -> list[str]:
    target = os.fsencode(file.readlink()) if file.is_symlink() else None
    if target is None and not file.is_file():
        return []
    content, found = target or file_contents(file), set()
    for folder in map(os.fsencode, folders):
        for match in re.finditer(re.escape(folder) + rb"(?!%b)%b" % (_NAME, _REST), content):
            before = bytes(content[max(0, match.start() - 64) : match.start()])
            # It may be the end of another path. And a coverage build is for this machine.
            if not re.search(rb"/%b+\Z" % _NAME, before) and not match[0].endswith(b".gcda"):
                found.add(os.fsdecode(match[0]))
    return sorted(found)
