"""Running a driver on this machine: natively, under QEMU, or on a virtual board."""

import os
import tempfile
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from orchestrator.config.context import Context
from orchestrator.host import machine
from orchestrator.infer import tensors
from orchestrator.infer.driver import Answer, Driver, RunError, message_from
from orchestrator.infer.meters import meters_for
from orchestrator.infer.tensors import Message
from orchestrator.models.facts import Model
from orchestrator.run.crash.recorder import Recorder
from orchestrator.run.execution import RunResult, run_captured


@dataclass(frozen=True)
class Command:
    program: Path
    arguments: tuple[str, ...]
    variables: dict[str, str]


def command(driver: Driver, model: Model, given: Message, folder: Path) -> Command:
    """It writes the inputs to `folder`, where the driver will leave `outputs`."""
    threads = min(driver.threads, machine.usable_cpus())
    tensors.write(folder / "inputs", replace(given, facts={"threads": str(threads), **given.facts}))
    files = (model.path.absolute(), folder / "inputs", folder / "outputs")
    if (interpreter := driver.interpreter) is None:
        return Command(driver.program, tuple(map(str, files)), {})
    sites = (str(each / interpreter.python.site_packages) for each in driver.folders)
    variables = interpreter.variables(driver.folders[0]) | {"PYTHONPATH": os.pathsep.join(sites)}
    return Command(interpreter.program, tuple(map(str, (driver.program, *files))), variables)


@dataclass(frozen=True)
class Local:
    driver: Driver
    seconds: float
    context: Context
    on_vm: Recorder | None = None
    """In place of the driver's own."""

    @property
    def place(self) -> str:
        return (self.on_vm or self.driver.recorder).launcher.description

    def run(self, model: Model, given: Message, *, is_measured: bool = False) -> Answer:
        recorder = self.on_vm or self.driver.recorder
        answer = self._run(recorder, model, given, is_measured=is_measured)
        if self.on_vm and is_measured and self.driver.recorder.launcher.emulator:
            with suppress(RunError):  # only user-mode QEMU counts, and the answer matters more
                counted = self._run(self.driver.recorder, model, given, is_measured=True)
                return replace(answer, arithmetic=counted.arithmetic)
        return answer

    def _run(
        self, recorder: Recorder, model: Model, given: Message, *, is_measured: bool
    ) -> Answer:
        driver = self.driver
        with tempfile.TemporaryDirectory(prefix="crossarm-infer-") as scratch:
            start = command(driver, model, given, folder := Path(scratch))
            meters = meters_for(recorder, folder, self.context) if is_measured else None
            ending = self._ending(meters.recorder if meters else recorder, start, folder)
            if meters and ending.status > 0 and meters.stopped_the_run:  # the answer matters more
                meters, ending = None, self._ending(recorder, start, folder)
            said = message_from(folder / "outputs", ending, driver, self.seconds)
            if meters:
                return Answer(said.tensors, said.facts, meters.peak_memory(), meters.arithmetic())
        has_kernel = recorder.launcher.emulator is None
        return Answer(
            said.tensors, said.facts, int(said.facts["peak_memory"]) if has_kernel else None
        )

    def _ending(self, recorder: Recorder, start: Command, folder: Path) -> RunResult:
        return run_captured(
            recorder,
            start.program,
            start.arguments,
            name=str(self.driver.runtime),
            cwd=folder,
            timeout=self.seconds,
            variables=start.variables,
        )
