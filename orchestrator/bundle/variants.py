"""What sets one bundle or image of a project apart from its others, and the name that says so."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from orchestrator.build.plan import Plan
from orchestrator.config import targets
from orchestrator.config.manifest import Manifest
from orchestrator.contract.target import Target
from orchestrator.host.digest import digest
from orchestrator.host.errors import InputError


@dataclass(frozen=True)
class Variant:
    name: str
    """The cell's id, then whatever the command line changed in that cell."""
    facts: Mapping[str, str]
    """Two variants can have one name, as when the manifest's build type changes. These differ."""

    def difference(self, other: object) -> str:
        """In words, or empty. A fact that the other does not state is no difference."""
        for key, value in self.facts.items():
            if isinstance(other, dict) and other.get(key, value) != value:
                return f"is for another {key.replace('_', ' ')} ({other[key] or 'none'})"
        return ""


def variant_of(
    plan: Plan, project: Manifest, asked: Sequence[str], *, emulated: bool, trimmed: bool = False
) -> Variant:
    """`project` is the manifest as it is written, and `asked` holds the values of --target."""
    words, build_type = [plan.cell_id], plan.manifest.build.type
    if build_type != project.build.type and build_type.lower() not in plan.manifest.variant:
        words.append(build_type.lower())
    if emulated:
        words.append("emulated")
    if trimmed:
        words.append("runtime")
    own = {*project.targets, *(t for each in project.matrix.include for t in each.targets)}
    file = "" if plan.target in own else _file_of(plan.target, asked, project.folder)
    if plan.target not in own and any(t.folder_name == plan.target.folder_name for t in own):
        words.append(digest(file)[:6])
    facts = {
        "project": project.name,
        "cell": plan.cell_id,
        "architecture": str(plan.target.arch),
        "build_type": build_type,
        "sanitizer": str(plan.contract.abi.sanitizer),
        "target_file": file,
    }
    return Variant("-".join(words), facts)


def _file_of(target: Target, asked: Sequence[str], project: Path) -> str:
    """Empty if the target's name finds it. No path of this machine may ship."""
    with suppress(InputError):
        if targets.find_target(target.name) == target:
            return ""
    word = next((each for each in asked if targets.find_target(each) == target), "")
    path = Path(word).expanduser().resolve()
    if path.is_relative_to(project):
        return str(path.relative_to(project))
    return digest(os.path.normpath(word))
