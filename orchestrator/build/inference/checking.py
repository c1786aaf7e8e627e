"""One model on one runtime, here or on a board: what `infer` and `test` share."""

from dataclasses import replace

from orchestrator.build.inference.drivers import Candidate, Drivers
from orchestrator.build.inference.subjects import Terms
from orchestrator.build.on_board import base_folder_word
from orchestrator.contract.python import Python
from orchestrator.host.errors import InputError
from orchestrator.infer import memory
from orchestrator.infer.check import USUAL_SECONDS, Check
from orchestrator.infer.driver import Runner
from orchestrator.infer.local import Local
from orchestrator.infer.network import Network
from orchestrator.infer.remote import Remote
from orchestrator.infer.result import Result
from orchestrator.run.remote import python as boards_python
from orchestrator.run.ssh import Connection
from orchestrator.run.vm.boards import VirtualBoards


def prepare(network: Network, terms: Terms, drivers: Drivers) -> Check:
    context, seconds = drivers.context, terms.seconds or USUAL_SECONDS
    inputs = network.inputs(terms.given, context.progress)
    return Check(network, inputs, terms.tolerance, seconds, drivers.reference_for, context)


def result_on(
    check: Check,
    candidate: Candidate,
    title: str,
    connection: Connection | None,
    boards: VirtualBoards | None = None,
) -> Result:
    """Raises what keeps it from having a driver."""
    model, seconds, context = check.network.model, check.seconds, check.context
    memory.check_weights(model, candidate.target.board)
    python = _python_on(connection, candidate.python) if connection and candidate.python else None
    driver = candidate.driver_for(model)
    on_vm = boards.recorder(driver.recorder, driver.folders) if boards else driver.recorder
    runner: Runner = Local(driver, seconds, context, on_vm if on_vm.launcher.guest else None)
    if connection:
        base = base_folder_word(connection)
        runner = Remote(driver, model, connection, base, python, seconds, context)
    return replace(check, reference_for=candidate.reference_for).on(runner, title)


def _python_on(connection: Connection, wanted: Python) -> str:
    connection.open()
    if program := (found := boards_python.find(connection, wanted)).program:
        return program
    has = f"Python {found.instead}" if found.instead else "no Python"
    raise InputError(
        f"{connection.address} has {has}, and the runtime's wheels are for {wanted}",
        f"name its own system with --target, or install {wanted.command} there",
    )
