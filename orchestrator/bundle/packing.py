"""The steps of `crossarm bundle`, which are the same whatever a stage is packed as."""

from collections.abc import Callable, Iterator, Sequence
from typing import Protocol, TypeVar

from orchestrator.build import build_folder
from orchestrator.build.pipeline import Outcome
from orchestrator.build.plan import Plan
from orchestrator.bundle.variants import Variant
from orchestrator.config.context import Context

_Bundle_co = TypeVar("_Bundle_co", covariant=True)


class Packer(Protocol[_Bundle_co]):
    """One kind of bundle, such as a tarball or an image."""

    def check(self, plan: Plan, variant: Variant) -> object:
        """Raises if the bundle would replace something that it may not."""

    def pack(self, outcome: Outcome, variant: Variant, context: Context) -> _Bundle_co:
        """For a build that has passed, while its cell is locked."""


def check(
    cells: Sequence[tuple[Plan, Variant]], packer: Packer[object], *, force: bool, with_docker: bool
) -> None:
    """So that a refusal comes before any compile."""
    for plan, variant in cells:
        packer.check(plan, variant)
        build_folder.check(plan.folder, force=force, with_docker=with_docker)


def build_and_pack(
    cells: Sequence[tuple[Plan, Variant]],
    build: Callable[[Plan], Outcome],
    packer: Packer[_Bundle_co],
    context: Context,
) -> Iterator[tuple[Plan, _Bundle_co]]:
    """Each bundle, as soon as it is made. `build` raises unless the audit passes."""
    with build_folder.turn((plan for plan, _ in cells), context):
        for plan, variant in cells:
            yield plan, packer.pack(build(plan), variant, context)
