"""A folder with a cache of its own, in which commands are run and timed."""

import os
import platform
import re
import resource
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from orchestrator.build import install, plan
from orchestrator.config.context import Context
from orchestrator.config.manifest import Manifest
from orchestrator.config.targets import find_target
from orchestrator.host import download, environment, machine
from orchestrator.host.settings import Settings
from side_by_side import CHECKOUT
from side_by_side.results import Cost

PREFIX = "aarch64-linux-gnu-"
# Another machine's objects or packages would make a cold build warm.
_KEPT_SETTINGS = re.compile(r"CROSSARM_(JOBS|OFFLINE|\w+_(MIRROR|SNAPSHOT))")
_DROPPED = ("CROSSARM_", "CCACHE_", "DISTCC_", "PYTHONDONTWRITEBYTECODE")


def context() -> Context:
    return Context(Settings(dict(os.environ)))


class Bench:
    def __init__(self, folder: Path) -> None:
        """Only downloads are taken over from the user's cache, and no download is timed."""
        self.folder, self.jobs = folder, context().settings.jobs()
        downloads = download.store(context().cache)
        for name in list(os.environ):
            if name.startswith(_DROPPED) and not _KEPT_SETTINGS.fullmatch(name):
                del os.environ[name]
        os.environ["CROSSARM_HOME"] = str(folder / "home")
        os.environ["CROSSARM_JOBS"] = str(self.jobs)
        os.environ["PYTHONPATH"] = str(CHECKOUT)
        context().cache.folder().mkdir(parents=True)
        with suppress(OSError):
            shutil.copytree(downloads, download.store(context().cache), copy_function=_link_or_copy)
        self.output = ""
        """What the last command wrote to stdout."""

    def crossarm(self, folder: Path, *arguments: str | Path, **variables: str) -> Cost:
        argv = (sys.executable, "-P", "-m", "orchestrator", *arguments)
        return self._timed(argv, folder, os.environ | variables)

    def by_hand(self, folder: Path, *argv: str | Path) -> Cost:
        """With the pinned compiler first on PATH: no wrapper of crossarm's, and no ccache."""
        env = environment.for_builds([self.tools]) | {"CONAN_HOME": str(self.folder / "conan")}
        return self._timed(argv, folder, env)

    @cached_property
    def tools(self) -> Path:
        planned = plan.make_plan(
            Manifest(name="tools", folder=self.folder), find_target("rpi4"), context()
        )
        toolchain = install.toolchain_setup(planned, context()).toolchain
        (folder := self.folder / "bin").mkdir(exist_ok=True)
        for name, program in toolchain.programs.items():
            flags = [f"--sysroot={toolchain.sysroot}", *toolchain.link_flags]
            command = shlex.join([str(program), *(flags if name in ("gcc", "g++") else ())])
            (folder / f"{PREFIX}{name}").write_text(f'#!/bin/sh\nexec {command} "$@"\n')
            (folder / f"{PREFIX}{name}").chmod(0o755)
        return folder

    def new_folder(self, name: str) -> Path:
        return Path(tempfile.mkdtemp(prefix=f"{name}-", dir=self.folder))

    def install_tools(self, *options: str) -> None:
        """By building a project that shares no file with those that are timed."""
        folder = self.new_folder("tools")
        (folder / "crossarm.yaml").write_text("name: tools\ntargets: rpi4\n")
        (folder / "main.c").write_text("int main(void) { return 0; }\n")
        (folder / "CMakeLists.txt").write_text(
            "cmake_minimum_required(VERSION 3.21)\nproject(tools C)\nadd_executable(tools main.c)\n"
        )
        self.crossarm(folder, "build", *options)

    def _timed(self, argv: tuple[str | Path, ...], folder: Path, env: dict[str, str]) -> Cost:
        started, cpu = time.perf_counter(), _childrens_cpu()
        done = subprocess.run(argv, cwd=folder, env=env, capture_output=True, text=True)
        cost = Cost(time.perf_counter() - started, _childrens_cpu() - cpu)
        if done.returncode != 0:
            said = (done.stdout + done.stderr)[-4000:]
            raise RuntimeError(f"in {folder}, {shlex.join(map(str, argv))} failed:\n{said}")
        self.output = done.stdout
        return cost


def hardware() -> str:
    model = re.search(r"(?m)^model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    system = platform.freedesktop_os_release().get("PRETTY_NAME", "Linux")
    cpus = f"{machine.usable_cpus()} CPUs of {model[1] if model else platform.machine()}"
    return f"{cpus}, {system}, Python {platform.python_version()}"


def _childrens_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _link_or_copy(source: str, destination: str) -> None:
    try:
        os.link(source, destination)
    except OSError:
        shutil.copy2(source, destination)
