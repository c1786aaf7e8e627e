"""A build's part in a team: the audit of arriving packages, shared objects and workers."""

import contextvars
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Literal

from orchestrator.build.plan import Plan
from orchestrator.build.systems import detect
from orchestrator.host import cache, settings, shared_work, sharing, templates
from orchestrator.host.progress import Progress
from orchestrator.host.sharing import Worker
from orchestrator.packages.remote.exchange import Inspect, Label
from orchestrator.toolchain import distcc, files, remote_objects
from orchestrator.toolchain.wrappers import Setup

Part = Literal["dependencies", "project"]


def inspector(plan: Plan, build_machine: Setup | None) -> Inspect:
    def inspect(folder: Path, label: Label) -> Sequence[str]:
        from orchestrator.audit import dependency

        contract = build_machine.contract if label.is_tool and build_machine else plan.contract
        return dependency.objections(folder, label.short_reference, contract, plan.manifest.waivers)

    return inspect


@contextmanager
def compiling(plan: Plan, setup: Setup, part: Part, progress: Progress) -> Iterator[None]:
    """Build tools that are started within share their compiles, as far as the settings ask."""
    address, workers = sharing.ccache_remote(), _usable_workers(plan, setup, part, progress)
    sets_remote = bool(address) or settings.is_offline()  # which overrules ccache's own files
    if not workers and not sets_remote:
        yield
        return
    cache.folder("sharing").mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        scratch = tempfile.TemporaryDirectory(
            dir=cache.folder("sharing"), prefix="build-", ignore_cleanup_errors=True
        )
        folder, variables = Path(stack.enter_context(scratch)), {}
        if address:
            stack.enter_context(remote_objects.offered(address, folder, progress))
        if workers and (program := distcc.find("distcc")):
            jobs, log = _local_jobs(plan, part), plan.log(f"workers-{part}")
            files.write(distcc.client_files(folder, program, workers, jobs), folder)
            variables = distcc.client_variables(log, jobs)
            stack.enter_context(_reported(workers, log, progress))
        script = templates.render(
            "sharing/settings.sh.j2", folder=folder, sets_remote=sets_remote, distcc=variables
        )
        (folder / "settings").write_text(script, errors="surrogateescape")
        with shared_work.through(folder / "settings", sum(each.slots for each in workers)):
            yield


def _usable_workers(plan: Plan, setup: Setup, part: Part, progress: Progress) -> Sequence[Worker]:
    if not (workers := sharing.workers()):
        return ()
    is_project = part == "project"
    if distcc.find("distcc") is None:
        reason = f"distcc is missing: {distcc.INSTALL_HINT}"
    elif not distcc.is_pinned_gcc(setup.toolchain):
        reason = "they have only the pinned GCC"
    elif is_project and plan.toolchain.is_emulated:
        reason = "the project's compiler is emulated"
    elif is_project and detect.find_build_system(plan.manifest)[0] == "bazel":
        reason = "Bazel runs the project's compiles in its own way"
    else:
        return workers
    if is_project:  # once is enough
        progress.warning(f"the workers are not used for {plan.title}, as {reason}")
    return ()


def _local_jobs(plan: Plan, part: Part) -> int:
    """The whole machine's, not this cell's share, as all cells wait for the same slots."""
    recipes = plan.requirements if part == "dependencies" else ()
    gibibytes = max((each.recipe.gibibytes_per_job for each in recipes), default=1)
    return contextvars.Context().run(settings.jobs, gibibytes)


@contextmanager
def _reported(workers: Sequence[Worker], log: Path, progress: Progress) -> Iterator[None]:
    log.parent.mkdir(parents=True, exist_ok=True)
    log.write_text("")
    started = time.time()
    yield
    if count := distcc.compiles_on_workers(log):
        progress.note(f"files compiled on workers: {count}")
    for worker in distcc.shunned(workers, started) if log.stat().st_size else ():
        progress.warning(
            f"the worker {worker.address} failed, so others did its part: it is down or silent, "
            f"does not allow this machine, or has another toolchain; see {log}"
        )
