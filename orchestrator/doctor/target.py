"""One target's checks: a small program is compiled, linked and run as a project's would be."""

import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from orchestrator.config.context import Context
from orchestrator.config.manifest import Manifest
from orchestrator.contract.resolve import resolve
from orchestrator.contract.target import Target
from orchestrator.doctor.checks import Check, State, attempt, output_of, version_of
from orchestrator.doctor.machine import reinstalling
from orchestrator.host import environment
from orchestrator.host.data import data_dir
from orchestrator.host.errors import WorkError
from orchestrator.run.launcher import launcher_for_build
from orchestrator.toolchain import files, providers
from orchestrator.toolchain.wrappers import Setup, tool_files


def check_target(manifest: Manifest, target: Target, context: Context) -> Iterator[Check]:
    with tempfile.TemporaryDirectory(prefix="crossarm-doctor-") as scratch:
        smoke = _SmokeBuild(manifest, target, Path(scratch), context)
        steps = {"compiler": smoke.compile, "sysroot": smoke.link, "emulator": smoke.run}
        failed = None
        for part, use in steps.items():
            name = f"{part} for {target.name}"
            if failed:
                yield Check(name, State.SKIPPED, f"needs a working {failed}")
                continue
            yield (check := attempt(name, use))
            failed = part if check.state is State.FAULT else None


@dataclass(frozen=True)
class _SmokeBuild:
    manifest: Manifest
    target: Target
    folder: Path
    context: Context

    @cached_property
    def setup(self) -> Setup:
        toolchain = providers.select(self.manifest, self.target, providers.Request(), self.context)
        contract = resolve(self.target, self.manifest.requested_abi, toolchain.available).contract
        contract = providers.fitted(contract, toolchain, self.context.progress)
        return Setup(contract, toolchain.install(contract.abi, self.context), self.context.cache)

    def compile(self) -> str:
        """Without headers, which are the sysroot's."""
        files.write(tool_files(self.setup, "bin", exact=True), self.folder)
        source, contract = self.folder / "plain.cpp", self.setup.contract
        source.write_text("int twice(int number) { return 2 * number; }\n")
        fix = reinstalling(self.setup.toolchain.program("g++"), self.context.cache)
        self._build(["-c", source, "-o", self.folder / "plain.o"], "it cannot compile", fix)
        return f"{contract.abi.compiler} compiles for {contract.isa.exact}"

    def link(self) -> str:
        source, sysroot = data_dir("templates") / "runner/doctor.cpp", self.setup.toolchain.sysroot
        failure = "a threaded C++ program does not build"
        self._build(
            [source, "-o", self.folder / "program"],
            failure,
            reinstalling(sysroot, self.context.cache),
        )
        return f"a threaded C++ program links against {self.setup.contract.abi.libc_title}"

    def run(self) -> str:
        launcher = launcher_for_build(self.setup, self.context, staged=False)
        env, how = launcher.environment(), "none is needed: the program runs natively"
        fix = "unset LD_LIBRARY_PATH and LD_PRELOAD, and let programs in TMPDIR run"
        if emulator := launcher.emulator:
            fix = reinstalling(emulator.program, self.context.cache)
            version = version_of([emulator.program], env, fix)
            how = f"QEMU {version} runs the program with -cpu {emulator.cpu}"
        argv = [*launcher.prefix, str(self.folder / "program"), "it"]
        if "caught it" not in (said := output_of(argv, env, "the program does not run", fix)):
            raise WorkError(f'the program printed "{said.strip()[:100]}", not "caught it"', fix)
        return how

    def _build(self, arguments: list[str | Path], failure: str, fix: str) -> None:
        # An object from ccache would say nothing of the compiler.
        env = environment.for_builds() | {"CCACHE_DISABLE": "1"}
        compiler = self.folder / "bin" / f"{self.setup.triplet}-g++"
        with self.context.progress.step(f"Trying the toolchain for {self.target.name}"):
            output_of([compiler, *arguments], env, failure, fix)
