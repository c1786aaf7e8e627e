"""A build's part in a team: the audit of arriving packages, shared objects and workers."""

import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Literal

from orchestrator.build.plan import Plan
from orchestrator.build.systems import find_build_system
from orchestrator.config.context import Context
from orchestrator.host import sharing, templates
from orchestrator.host.settings import Settings
from orchestrator.host.sharing import Worker
from orchestrator.packages.remote.exchange import Audit, PackageNode
from orchestrator.toolchain import ccache, distcc, files
from orchestrator.toolchain.wrappers import Setup

Part = Literal["dependencies", "project"]


def inspector(plan: Plan, build_machine: Setup | None) -> Audit:
    def inspect(folder: Path, package: PackageNode) -> Sequence[str]:
        from orchestrator.audit import dependency  # noqa: PLC0415 - slow to load

        contract = build_machine.contract if package.is_tool and build_machine else plan.contract
        return dependency.objections(
            folder, package.short_reference, contract, plan.manifest.waivers
        )

    return inspect


@contextmanager
def compiling(plan: Plan, setup: Setup, part: Part, context: Context) -> Iterator[Context]:
    """A context in which build tools share their compiles, as far as the settings ask."""
    address = sharing.ccache_remote(context.settings)
    workers = _usable_workers(plan, setup, part, context)
    sets_remote = bool(address) or context.settings.is_offline  # which overrules ccache's own files
    if not workers and not sets_remote:
        yield context
        return
    context.cache.folder("sharing").mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        scratch = tempfile.TemporaryDirectory(
            dir=context.cache.folder("sharing"), prefix="build-", ignore_cleanup_errors=True
        )
        folder, variables = Path(stack.enter_context(scratch)), {}
        if address:
            stack.enter_context(ccache.remote_storage(address, folder, context.progress))
        if workers and (program := distcc.find("distcc")):
            jobs, log = _local_jobs(plan, part, context.settings), plan.log(f"workers-{part}")
            files.write(distcc.client_files(folder, program, workers, jobs, context.cache), folder)
            variables = distcc.client_variables(log, jobs, context)
            stack.enter_context(_reported(workers, log, context))
        script = templates.render(
            "sharing/settings.sh.j2", folder=folder, sets_remote=sets_remote, distcc=variables
        )
        (folder / "settings").write_text(script, errors="surrogateescape")
        # The compiler wrapper reads the script that this names.
        settings = context.settings.with_variables(CROSSARM_SHARING=str(folder / "settings"))
        slots = sum(each.slots for each in workers)
        yield replace(context, settings=replace(settings, worker_slots=slots))


def _usable_workers(plan: Plan, setup: Setup, part: Part, context: Context) -> Sequence[Worker]:
    if not (workers := sharing.workers(context.settings)):
        return ()
    is_project = part == "project"
    if distcc.find("distcc") is None:
        reason = f"distcc is missing: {distcc.INSTALL_HINT}"
    elif not distcc.is_pinned_gcc(setup.toolchain, context.cache):
        reason = "they have only the pinned GCC"
    elif is_project and plan.toolchain.is_emulated:
        reason = "the project's compiler is emulated"
    elif is_project and (why := find_build_system(plan.manifest)[0].why_no_workers):
        reason = why
    else:
        return workers
    if is_project:  # once is enough
        context.progress.warning(f"the workers are not used for {plan.title}, as {reason}")
    return ()


def _local_jobs(plan: Plan, part: Part, settings: Settings) -> int:
    """The whole machine's, not this cell's share, as all cells wait for the same slots."""
    recipes = plan.requirements if part == "dependencies" else ()
    gibibytes = max((each.recipe.gibibytes_per_job for each in recipes), default=1)
    return replace(settings, job_share=None).jobs(gibibytes)


@contextmanager
def _reported(workers: Sequence[Worker], log: Path, context: Context) -> Iterator[None]:
    log.parent.mkdir(parents=True, exist_ok=True)
    log.write_text("")
    started = time.time()
    yield
    if count := distcc.compiles_on_workers(log):
        context.progress.note(f"files compiled on workers: {count}")
    for worker in (
        distcc.failed_workers(workers, started, context.cache) if log.stat().st_size else ()
    ):
        context.progress.warning(
            f"the worker {worker.address} failed, so others did its part: it is down or silent, "
            f"does not allow this machine, or has another toolchain; see {log}"
        )
