"""What goes into a bundle's tarball: the stage, and all that should travel with it."""

import json
import os
import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path, PurePosixPath

from orchestrator.audit import report
from orchestrator.binary.elf.reader import is_binary, read_elf
from orchestrator.build.pipeline import Outcome
from orchestrator.build.plan import Plan
from orchestrator.build.stage import debug_files
from orchestrator.bundle import components, leaks, sbom, tarball
from orchestrator.bundle.sbom import Component
from orchestrator.bundle.variants import Variant
from orchestrator.config.context import Context
from orchestrator.host import credentials, environment, outputs
from orchestrator.host.cache import Cache
from orchestrator.host.digest import file_sha256
from orchestrator.host.outputs import OutputState
from orchestrator.host.progress import Progress
from orchestrator.host.text import aligned
from orchestrator.host.tree import files_under, leaves_under
from orchestrator.toolchain import stable_paths

FORMAT = 1
_LONGEST_NAME = 80
_RUNTIME = re.compile(r"ld-|lib(c|m|mvec|dl|rt|pthread|util|resolv|anl|gcc_s|stdc\+\+)[.]")


@dataclass(frozen=True)
class Tarball:
    path: Path
    sha256: str


@dataclass(frozen=True)
class TarballPacker:
    folder: Path
    force: bool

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

    def pack(self, outcome: Outcome, variant: Variant, context: Context) -> Tarball:
        members, progress = _members(outcome, variant, context), context.progress
        if needed := ", ".join(_left_to_board(outcome)):
            progress.note(f"besides its C and C++ runtime, the board must have {needed}")
        path, found = self.check(outcome.plan, variant)
        if found is OutputState.UNSEALED:
            copy = outputs.keep_copy(self.folder, path.name)
            progress.note(f"{path.name} held a bundle of another kind; a copy is {copy}")
        with progress.step(f"Packing {path.name}") as step:
            sha256 = tarball.write(path, members, environment.source_date_epoch(), step)
        return Tarball(path, sha256)


def _members(outcome: Outcome, variant: Variant, context: Context) -> tarball.Members:
    plan, stage = outcome.plan, outcome.folder
    staged = {str(path.relative_to(stage)): path for path in files_under(stage)}
    hashes = {name: file_sha256(f) for name, f in staged.items() if not f.is_symlink()}
    others = components.of_stage(outcome, hashes, context)
    project = components.of_project(plan, others, hashes, context.progress)
    debug = debug_files.of_stage(stage).values()
    contract = json.dumps(_contract(plan, variant), indent=2)
    found: dict[str, Path | bytes] = {
        **{f"stage/{path.relative_to(stage)}": path for path in leaves_under(stage)},
        **{str(path.relative_to(plan.folder)): path for path in debug},
        **_licences(project, others, context.progress),
        tarball.CONTRACT: _without_own_folders(contract, plan, context.cache),
        "audit.json": _without_own_folders(report.as_json(outcome.report), plan, context.cache),
        "sbom.cdx.json": _sbom(plan, project, others, hashes).encode(),
    }
    leaks.check_files({n: what for n, what in found.items() if isinstance(what, Path)}, "bundle")
    return {PurePosixPath(name): what for name, what in found.items()}


def _left_to_board(outcome: Outcome) -> list[str]:
    files = files_under(outcome.folder)
    needed = {name for file in files if is_binary(file) for name in read_elf(file).needed}
    needed -= {file.name for file in files}
    python = [outcome.application.python.command] if outcome.application else []
    return [*python, *sorted(name for name in needed if not _RUNTIME.match(name))]


def _sbom(
    plan: Plan, project: Component, others: Sequence[Component], hashes: Mapping[str, str]
) -> str:
    """It has a time only if the user gave one, as the usual one is no real date."""
    compiler, epoch = plan.contract.abi.compiler, environment.source_date_epoch()
    tool = Component("crossarm", version("crossarm"), type="application", group="tool")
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
    shipped = [each for each in others if each.group != "sysroot" and not each.is_only_for_building]
    for each in (project, *shipped):
        if texts := each.licence_files:
            place = f"{each.group}/{_word(each.name)}" if each.group else "project"
            place = folders.setdefault(tuple(texts.values()), place)
            found |= {f"licenses/{place}/{name}": file.resolve() for name, file in texts.items()}
        elif each.properties.get("linkage") == components.ON_THE_BOARD:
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
