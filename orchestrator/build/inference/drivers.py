"""The one place that picks a driver for a model, and the reference that goes with it."""

from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cache, partial

from orchestrator.build import adjustments, application, models, plugins
from orchestrator.build.inference import compiled, reference
from orchestrator.build.inference.runtimes import LLAMA, OwnRuntime, own_runtimes
from orchestrator.build.pipeline import Outcome
from orchestrator.build.plan import Plan
from orchestrator.build.python_packages import packages_of
from orchestrator.config.context import Context
from orchestrator.config.recipes import recipes
from orchestrator.config.targets import find_target
from orchestrator.contract.python import Python
from orchestrator.contract.target import NATIVE, Target
from orchestrator.host.errors import InputError
from orchestrator.infer import wheels
from orchestrator.infer.driver import Driver
from orchestrator.infer.wheels import Wanted
from orchestrator.models.facts import Format, Model
from orchestrator.models.runtimes import Runtime


@dataclass(frozen=True)
class Candidate:
    """A runtime that is chosen, and not yet downloaded or compiled."""

    runtime: Runtime
    target: Target
    python: Python | None
    """What a board needs to run it."""
    driver: Callable[[], Driver]
    reference_for: Callable[[Runtime], Driver]
    """For this machine, and as near to that runtime as can be had."""
    plan: Plan | None = None
    """If it is a project's own."""

    def driver_for(self, model: Model) -> Driver:
        """Unless the runtime is known not to read it."""
        waivers = self.plan.manifest.waivers if self.plan else ()
        models.refuse_unreadable(model, self.runtime, self.target, waivers)
        return self.driver()


@dataclass(frozen=True)
class Drivers:
    """What it gives can be run until `stack` is closed."""

    stack: ExitStack
    context: Context
    _projects: dict[str, dict[Format, Candidate]] = field(default_factory=dict)
    _llamas: dict[tuple[str, Target], Driver] = field(default_factory=dict)

    def makers(self, wanted: Wanted, target: Target) -> Candidate:
        context = self.context
        if wanted.name == LLAMA:
            runtime = compiled.llama(version := _llama_version(wanted)).runtime
            driver = partial(self._llama, version, target)
            return Candidate(runtime, target, None, driver, self.reference_for)
        choice = wheels.choose_wheels(wanted, target, context)
        driver = partial(choice.driver, context)
        return Candidate(choice.runtime, target, choice.python, driver, self.reference_for)

    def own_or_makers(
        self, model: Model, wanted: Wanted, target: Target, plan: Plan | None
    ) -> Candidate:
        """`plan` is a cell whose own runtime is to be used, if it has one."""
        if plan is None:
            return self.makers(wanted, target)
        if plan.cell_id not in self._projects:
            self._projects[plan.cell_id] = self.of_project(plan)
        if own := self._projects[plan.cell_id].get(model.format):
            return own
        self.context.progress.note(
            f"the project has no runtime for {model.format} models on {plan.title}, "
            "so the makers' is used"
        )
        return self.makers(wanted, target)

    def reference_for(self, runtime: Runtime) -> Driver:
        """Where no project keeps the choice."""
        if runtime.name == LLAMA:
            return self._llama(compiled.reference_llama(runtime), find_target(NATIVE))
        return wheels.reference_for(runtime, self.context)

    def of_project(self, plan: Plan, built: Outcome | None = None) -> dict[Format, Candidate]:
        """`built` is its build, if this command has the cell's turn."""
        staged = packages_of(plan, self.context).for_stage() if plan.python else ()
        return self.on(own_runtimes(plan, staged), plan, built)

    def on(
        self, found: Mapping[Format, OwnRuntime], plan: Plan, built: Outcome | None = None
    ) -> dict[Format, Candidate]:
        enter = self.stack.enter_context
        outcome = cache(lambda: built or enter(compiled.staged(plan, self.context)))
        return {each: self._own(own, plan, outcome) for each, own in found.items()}

    def _own(self, own: OwnRuntime, plan: Plan, outcome: Callable[[], Outcome]) -> Candidate:
        context = self.context

        def on_libraries() -> Driver:
            is_static = adjustments.recall(plan).has_static_runtime
            shipped = plugins.with_static_runtime(plan, context) if is_static else plan
            return self.stack.enter_context(compiled.driver(shipped, own, context))

        def on_wheels() -> Driver:
            stage, board = outcome().folder, application.board_python(plan, context)
            script = wheels.script_for(own.runtime.name)
            return Driver(own.runtime, board.recorder(context), script, (stage,), board)

        def reference_for(runtime: Runtime) -> Driver:
            if runtime.name == LLAMA:
                return self.reference_for(runtime)
            return reference.choose(runtime, plan, context).driver(context)

        python, driver = (None, on_libraries) if own.packages else (plan.python, on_wheels)
        return Candidate(
            own.runtime, plan.target, python, cache(driver), cache(reference_for), plan
        )

    def _llama(self, version: str, target: Target) -> Driver:
        if (key := (version, target)) not in self._llamas:
            plan = compiled.llama_plan(version, target, self.context)
            made = compiled.driver(plan, compiled.llama(version), self.context)
            self._llamas[key] = self.stack.enter_context(made)
        return self._llamas[key]


def _llama_version(wanted: Wanted) -> str:
    offered = recipes()[LLAMA].versions
    if wanted.wheel or wanted.version not in (None, *offered):
        raise InputError(
            f"crossarm's recipe builds {LLAMA} {', '.join(offered)}, and its makers have no wheels",
            f"for another release, run in a project that gives its source under requires.{LLAMA}",
        )
    return wanted.version or offered[0]
