"""A tailored runtime is staged only once it has given the right answer for each model."""

import time
from contextlib import ExitStack

from orchestrator.build.inference import checking, subjects
from orchestrator.build.inference.drivers import Drivers
from orchestrator.build.inference.runtimes import own_runtimes
from orchestrator.build.plan import Plan
from orchestrator.build.stage import data
from orchestrator.config.context import Context
from orchestrator.config.requirements import ACL, ONNXRUNTIME
from orchestrator.config.targets import as_key
from orchestrator.host import changes
from orchestrator.host.changes import Memo
from orchestrator.host.data import own_code
from orchestrator.host.digest import digest
from orchestrator.host.errors import WorkError
from orchestrator.infer import formats, report
from orchestrator.infer.result import Result
from orchestrator.models.facts import Format
from orchestrator.toolchain.wrappers import Setup


def prove(plan: Plan, setup: Setup, context: Context) -> None:
    progress = context.progress
    tailored = {each.name for each in plan.requirements if each.tailor}
    if ACL in tailored and not any(each.has_acl_provider for each in plan.requirements):
        progress.warning(
            f"{ACL} reads no model files, so its tailored build has not run the models\n"
            "  fix: have a test of your own run each of them, and use `crossarm test`"
        )
        if ONNXRUNTIME not in tailored:
            return
    listed = [each for each in subjects.listed(plan.manifest) if each.format is Format.ONNX]
    for each in listed:
        if each.why_not_run:
            progress.warning(f"the tailored runtime has not run {each.name}: {each.why_not_run}")
    chosen = [each for each in listed if not each.why_not_run]
    packages = [each.folder for each in setup.dependencies.packages]
    key = digest(own_code(), packages, as_key(plan.target), repr(chosen))
    if (memo := Memo(plan.folder / "proven.json", key)).recall():
        return
    read = (*data.data_files(plan.manifest).values(), *data.model_inputs(plan.manifest))
    files = changes.snapshot(read, time.time_ns())
    with ExitStack() as stack:
        drivers = Drivers(stack, context)
        candidate = drivers.on(own_runtimes(plan, ()), plan)[Format.ONNX]
        for each in chosen:
            network = formats.open_network(formats.find_model(each.path, each.name))
            check = checking.prepare(network, each.terms, drivers)
            _accept(checking.result_on(check, candidate, plan.title, None))
            progress.note(f"the tailored runtime gives the right answer for {each.name}")
    memo.keep(True, files)


def _accept(result: Result) -> None:
    if not result.passed:
        heading = f"the tailored runtime did not pass for {result.model}, so it is not shipped"
        raise WorkError(
            "\n".join((heading, *report.explanations(result))),
            "if it lacks an operator or a type, add that to its options 'operators' or "
            "'data_types'. Otherwise the model's entry can set input, rtol and atol, or skip it",
        )
