"""Starting a program so that it waits for gdb, and the command that attaches."""

import os
import shutil
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from orchestrator.host import process
from orchestrator.run.crash.recorder import Recorder
from orchestrator.run.execution import RunResult
from orchestrator.run.launcher import Launcher

_LONGEST_SOCKET_FOLDER = 70  # a socket's whole path must fit in 108 bytes


def run_for_debugger(
    recorder: Recorder,
    program: Path,
    arguments: Sequence[str],
    announce: Callable[[str], None],
    options: Sequence[str] = (),
    cwd: Path | None = None,
) -> RunResult:
    """`announce` is given the command that attaches. The program stops before its loader runs."""
    launcher = recorder.launcher
    env = launcher.environment()
    parent = tempfile.gettempdir()
    is_plain = len(os.fsencode(parent)) <= _LONGEST_SOCKET_FOLDER and " " not in parent
    # QEMU's port would take commands from any machine; this socket, only from its owner.
    with (
        tempfile.TemporaryDirectory(
            prefix="crossarm-gdb-", dir=parent if is_plain else "/tmp"
        ) as it,
        recorder.recording([]),
    ):
        socket = Path(it, "socket")
        argv = launcher.command_prefix({}, ["-g", str(socket)])
        if launcher.emulator is None and recorder.support:
            argv.insert(
                len(argv) - len(launcher.loader_prefix), str(recorder.support.await_debugger)
            )

        if launcher.emulator and recorder.has_python:
            root = _with_own_folder(launcher.emulator.root, program, Path(it, "root"))
            launcher = replace(launcher, emulator=replace(launcher.emulator, root=root))

        def on_start(pid: int) -> None:
            announce(process.quote([*_gdb_command(launcher, program, socket, pid), *options]))

        status = process.attach([*argv, program, *arguments], env=env, cwd=cwd, on_start=on_start)
    return RunResult(status, "", None)


def _with_own_folder(root: Path, program: Path, folder: Path) -> Path:
    """A sysroot in which gdb also finds the libraries that Python opens by their whole paths."""
    tops = {Path(*path.parts[:2]) for path in (program, program.resolve())} - {Path("/usr")}
    folder.mkdir()
    for name, entry in {entry.name: entry for entry in (*root.iterdir(), *tops)}.items():
        (folder / name).symlink_to(entry)
    return folder


def _gdb_command(launcher: Launcher, program: Path, socket: Path, pid: int) -> list[str]:
    if launcher.emulator is None:
        return ["gdb", "-q", "-p", str(pid), "-ex", "tcatch exec", "-ex", "continue"]
    # gdb looks for every library under the sysroot first, and then in these by its name.
    folders = (program.parent.parent / "lib", program.parent, *launcher.library_folders)
    steps = (
        f"set sysroot {launcher.emulator.root}",
        f"set solib-search-path {os.pathsep.join(map(str, folders))}",
        f"target remote {socket}",
    )
    # Debian's plain gdb knows one architecture; other systems' know all, and have no such name.
    is_debian = Path("/etc/debian_version").exists()
    gdb = "gdb-multiarch" if is_debian or shutil.which("gdb-multiarch") else "gdb"
    return [gdb, "-q", str(program), *(word for step in steps for word in ("-ex", step))]
