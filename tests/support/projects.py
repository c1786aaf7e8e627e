"""Projects written to a folder and built by the real command."""

import os
import shutil
import subprocess
import sys
import textwrap
from dataclasses import dataclass
from pathlib import Path

from orchestrator.config.targets import find_target
from orchestrator.contract.target import Arch
from orchestrator.run.launcher import launcher_for
from orchestrator.toolchain import gcc
from tests.support.context import context
from tests.support.tools import contract_for

CHECKOUT = Path(__file__).resolve().parents[2]


def crossarm(*arguments, cwd=None, env=None, status=0, stdin=""):
    """Run the command. Unless `status` is None, it must exit with that, and never a traceback."""
    done = subprocess.run(
        [sys.executable, "-m", "orchestrator", *map(str, arguments)],
        cwd=cwd,
        env=os.environ | (env or {}),
        input=stdin,
        capture_output=True,
        text=True,
        check=False,
    )
    assert "Traceback (most recent" not in done.stderr, done.stderr
    assert status is None or done.returncode == status, done.stdout + done.stderr
    return done


def write_files(folder, files):
    for name, text in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text).lstrip("\n"))
    return folder


def copy_project(source, folder):
    ignored = shutil.ignore_patterns("build", "__pycache__")
    return shutil.copytree(source, folder, ignore=ignored, dirs_exist_ok=True)


def stage_of(project, target):
    return project / "build" / find_target(target).folder_name / "stage"


def shell(*argv, cwd=None, env=None, status=0):
    done = subprocess.run(
        list(map(str, argv)), cwd=cwd, env=env, capture_output=True, text=True, check=False
    )
    assert status is None or done.returncode == status, done.stdout + done.stderr
    return done


def committed(folder):
    git = ("git", "-c", "user.name=test", "-c", "user.email=test@example.com", "-C", folder)
    for words in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m."], ["tag", "release-7"]):
        shell(*git, *words)


@dataclass(frozen=True)
class Staged:
    folder: Path
    target: str

    def launcher(self):
        target = find_target(self.target)
        if target.arch is Arch.ARM:  # no GCC is pinned for it
            return launcher_for(target, target.system.glibc, [], context())
        abi = contract_for(self.target).abi
        return launcher_for(
            target, abi.libc_floor, [gcc.install(abi, context()).runtime], context()
        )

    def run(self, *arguments, program=None, env=None, stdin=b""):
        launcher = self.launcher()
        programs = self.folder / "bin"
        path = programs / program if program else next(programs.iterdir())
        return subprocess.run(
            [*launcher.prefix, path, *map(str, arguments)],
            env=launcher.environment() | (env or {}),
            input=stdin,
            capture_output=True,
            check=False,
        )
