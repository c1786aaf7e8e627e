"""What a project turns out to need only once its build has run.

Each is found by a build that goes without it. The memo only spares the next build that try.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from orchestrator.build import plugins
from orchestrator.build.plan import Plan
from orchestrator.build.workspace import PREFIX
from orchestrator.config.context import Context
from orchestrator.host.changes import Memo
from orchestrator.host.digest import digest


@dataclass(frozen=True)
class Adjustments:
    written: Sequence[str] = ()
    """Where it writes outside its build tree."""
    has_private_prefix: bool = False
    """A superbuild installs under the prefix while it compiles."""
    has_static_runtime: bool = False
    """It makes plugins that their host's C++ runtime would be too old for."""
    is_runtime_recalled: bool = False
    """An earlier build found that, so it may no longer be so."""

    def with_writes(self, paths: Sequence[Path]) -> "Adjustments":
        others = [str(path) for path in paths if not _is_of_prefix(path)]
        return replace(
            self,
            written=sorted({*self.written, *others}),
            has_private_prefix=self.has_private_prefix or len(others) < len(paths),
        )


def recall(plan: Plan) -> Adjustments:
    needs = Adjustments(*_memo(plan).recall() or ())
    return replace(needs, is_runtime_recalled=needs.has_static_runtime)


def apply(needs: Adjustments, plan: Plan, context: Context) -> Plan:
    """The plan to build by. They are kept at once, as the build may yet fail."""
    _memo(plan).keep((needs.written, needs.has_private_prefix, needs.has_static_runtime))
    return plugins.with_static_runtime(plan, context) if needs.has_static_runtime else plan


def _memo(plan: Plan) -> Memo:
    libraries = [(each.name, each.options) for each in plan.requirements]
    prebuilts = [each.name for each in plan.prebuilts]
    key = digest(plan.folder, plan.contract.process.id, libraries, prebuilts)
    return Memo(plan.folder / "adjustments.json", key)


def _is_of_prefix(path: Path) -> bool:
    return path.is_relative_to(PREFIX) or PREFIX.is_relative_to(path)
