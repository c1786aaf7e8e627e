"""What goes into a bundle: the stage, and all that should travel with it."""

import json
import os
import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from importlib import metadata
from pathlib import Path, PurePosixPath

from orchestrator.audit import report
from orchestrator.build.pipeline import Outcome
from orchestrator.build.plan import Plan
from orchestrator.build.stage import debug_files
from orchestrator.bundle import (
    board,
    board_packages,
    components,
    development_files,
    leaks,
    sbom,
    tarball,
)
from orchestrator.bundle.board import BoardNeeds
from orchestrator.bundle.sbom import Component
from orchestrator.bundle.variants import Variant
from orchestrator.config.context import Context
from orchestrator.host import credentials, environment, outputs
from orchestrator.host.cache import Cache
from orchestrator.host.digest import file_sha256
from orchestrator.host.outputs import OutputState
from orchestrator.host.progress import Progress
from orchestrator.host.text import aligned
from orchestrator.host.tree import leaves_under
from orchestrator.toolchain import stable_paths

FORMAT = 1
_LONGEST_NAME = 80


@dataclass(frozen=True)
class Contents:
    stage: Mapping[str, Path]
    """The stage's files that ship, by their places in it."""
    records: Mapping[str, Path | bytes]
    """The licences, the SBOM and their kin."""
    board: BoardNeeds


@dataclass(frozen=True)
class BundleFile:
    path: Path
    sha256: str
    board: BoardNeeds
    facts: Mapping[str, str] = field(default_factory=dict)
    """What else the command's JSON says of it."""


@dataclass(frozen=True)
class TarballPacker:
    folder: Path
    force: bool
    runtime_only: bool = False

    def check(self, plan: Plan, variant: Variant) -> tuple[Path, OutputState]:
        """Where the bundle goes, and what is there, if that may be replaced."""
        path = self.folder / f"{_word(plan.manifest.name)}-{variant.name}{tarball.SUFFIX}"
        found, contract = tarball.recognise(path)
        why = variant.difference(contract.get("edition", contract))
        if found is OutputState.OWN and why:  # the first release gave every build type this name
            found = OutputState.DIFFERENT if "edition" in contract else OutputState.UNSEALED
        found = outputs.check(path, lambda _: found, force=self.force, why=why)
        outputs.check(tarball.checksum_file(path), tarball.recognise_checksum, force=self.force)
        return path, found

    def pack(self, outcome: Outcome, variant: Variant, context: Context) -> BundleFile:
        plan, progress = outcome.plan, context.progress
        stated = plan.manifest.version.text() if plan.manifest.version else ""
        held = of_stage(outcome, variant, context, version=stated, runtime_only=self.runtime_only)
        debug = {
            str(f.relative_to(plan.folder)): f
            for f in debug_files.of_stage(outcome.folder).values()
        }
        leaks.check_files(debug, "bundle")
        staged = {f"stage/{place}": file for place, file in held.stage.items()}
        files = {**staged, **debug, **held.records}
        members = {PurePosixPath(name): what for name, what in files.items()}
        _note_needs(held.board, progress)
        path, found = self.check(outcome.plan, variant)
        if found is OutputState.UNSEALED:
            copy = outputs.keep_copy(self.folder, path.name)
            progress.note(f"{path.name} held a bundle of another kind; a copy is {copy}")
        with progress.step(f"Packing {path.name}") as step:
            sha256 = tarball.write(path, members, environment.source_date_epoch(), step)
        return BundleFile(path, sha256, held.board)


def of_stage(
    outcome: Outcome, variant: Variant, context: Context, *, version: str, runtime_only: bool
) -> Contents:
    plan, stage, progress = outcome.plan, outcome.folder, context.progress
    files = {str(path.relative_to(stage)): path for path in leaves_under(stage)}
    if runtime_only:
        files = development_files.without(files, outcome, progress)
    hashes = {n: file_sha256(f) for n, f in files.items() if f.is_file() and not f.is_symlink()}
    needs = board.needs_of(outcome, files)
    board.report(needs, plan, progress)
    built = components.of_stage(outcome, hashes, context)
    others = [*built, *board_packages.of_board(outcome, needs)]
    project = components.of_project(plan, version, others, hashes, progress)
    linked = (each for each in others[len(built) :] if each.provided_by == "bundle")
    contract = json.dumps(_contract(plan, variant), indent=2)
    records: dict[str, Path | bytes] = {
        **_licences(project, [*built, *linked], progress),
        tarball.CONTRACT: _without_own_folders(contract, plan, context.cache),
        "audit.json": _without_own_folders(report.as_json(outcome.report), plan, context.cache),
        "sbom.cdx.json": _sbom(plan, project, others, hashes).encode(),
        "DEPENDS.txt": os.fsencode(credentials.with_names(needs.as_text())),
    }
    leaks.check_files({f"stage/{place}": file for place, file in files.items()}, "bundle")
    leaks.check_files({n: what for n, what in records.items() if isinstance(what, Path)}, "bundle")
    return Contents(files, records, needs)


def _note_needs(needs: BoardNeeds, progress: Progress) -> None:
    if names := ", ".join(each.name for each in needs.needs if not each.is_runtime):
        progress.note(f"besides its C and C++ runtime, the board must have {names}")
    if needs.install_line:
        unpackaged = ", ".join(each.name for each in needs.unpackaged)
        rest = f" (that does not install {unpackaged})" if unpackaged else ""
        progress.note(f"on {needs.system}{rest}: {needs.install_line}")


def _sbom(
    plan: Plan, project: Component, others: Sequence[Component], hashes: Mapping[str, str]
) -> str:
    """It has a time only if the user gave one, as the usual one is no real date."""
    compiler, epoch = plan.contract.abi.compiler, environment.source_date_epoch()
    tool = Component("crossarm", metadata.version("crossarm"), type="application", group="tool")
    tools = [tool, replace(tool, name=compiler.name.partition("-")[0], version=compiler.version)]
    given = None if epoch == environment.DEFAULT_EPOCH else epoch
    return sbom.as_json(project, others, tools, hashes, given)


def _licences(
    project: Component, others: Sequence[Component], progress: Progress
) -> dict[str, Path | bytes]:
    """Each text once for the components that share it, and a table of them all."""
    found: dict[str, Path | bytes] = {}
    folders: dict[tuple[Path, ...], str] = {}
    rows, lacking = [("component", "version", "licence", "text")], []
    shipped = [each for each in others if not each.is_only_for_building]
    for each in (project, *shipped):
        if texts := each.licence_files:
            place = f"{each.group}/{_word(each.name)}" if each.group else "project"
            place = folders.setdefault(tuple(texts.values()), place)
            found |= {f"licenses/{place}/{name}": file.resolve() for name, file in texts.items()}
        elif each.provided_by == "board":
            place = "not shipped"
        else:
            place = "none found"
            lacking += [each.name] * (each is not project)
        rows.append((each.name, each.version or "-", each.licence or "not declared", place))
    if lacking:
        progress.note(f"the bundle has no licence text for {', '.join(lacking)}: none was found")
    return found | {"licenses/INDEX.txt": "\n".join([*aligned(rows), ""]).encode(errors="replace")}


def _contract(plan: Plan, variant: Variant) -> dict[str, object]:
    fields = {
        name: {"value": value, "reason": why} for name, value, why in plan.contract.explained()
    }
    return {
        "version": FORMAT,
        "project": plan.manifest.name,
        "cell": plan.cell_id,
        "target": plan.target.name,
        "build_type": plan.manifest.build.type,
        "edition": variant.facts,
        "contract": fields,
    }


def _without_own_folders(document: str, plan: Plan, cache: Cache) -> bytes:
    """Messages in a JSON text may name a file of the project, or of the cache."""
    aliases = {plan.manifest.folder: "", cache.folder(): f"{stable_paths.CACHE_ALIAS}/"}
    for folder in sorted(aliases, key=lambda each: -len(each.parts)):
        written = re.escape(json.dumps(f"{folder}/")[1:-1])
        document = re.sub(rf"(?<![\w./-]){written}", aliases[folder], document)
    return f"{credentials.with_names(document)}\n".encode()


def _word(name: str) -> str:
    """Letters of any script stay, as UTF-8 whatever the locale."""
    word = re.sub(r"[^\w.+]+", "-", unicodedata.normalize("NFC", name)).encode()[:_LONGEST_NAME]
    return os.fsdecode(word.decode(errors="ignore").strip("-.").encode()) or "project"
