"""Stands in for a program that a test starts: asks crossarm how to run it, then ends as it did.

    python -I -S shim.py FOLDER LD_PRELOAD LD_LIBRARY_PATH KIND [NAME] COMMAND...

This file is started for each program, so it imports little.
"""

import ctypes
import errno
import json
import os
import resource
import signal
import stat
import sys
from _socket import AF_UNIX, socket
from collections.abc import Callable
from typing import Any, NoReturn

SOCKET = "socket"
TEST, PROGRAM = "test", "program"
"""The kinds of call: a test begins, or the test that is running starts a program."""

_PASSED_ON = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGUSR1, signal.SIGUSR2)
_SHELL_SIGNALS = range(129, 160)
_NEW_MOUNTS, _NEW_USERS = 0x20000, 0x10000000
_READ_ONLY, _REMOUNT, _BIND, _RECURSIVE, _PRIVATE = 1, 32, 0x1000, 0x4000, 0x40000
_PR_SET_PDEATHSIG = 1
_MOST_BORROWED = 256 << 20

_libc = ctypes.CDLL(None)


def _has_own_mounts() -> bool:
    user, group = os.getuid(), os.getgid()
    if _libc.unshare(_NEW_MOUNTS):
        if _libc.unshare(_NEW_MOUNTS | _NEW_USERS):
            return False
        maps = {
            "setgroups": "deny",
            "uid_map": f"{user} {user} 1",
            "gid_map": f"{group} {group} 1",
        }
        for name, text in maps.items():
            with open(f"/proc/self/{name}", "w") as file:  # noqa: PTH123
                file.write(text)
    return _mount("none", "/", _RECURSIVE | _PRIVATE)


def _mount(source: str, folder: str, flags: int) -> bool:
    return not _libc.mount(
        source.encode(), os.fsencode(folder), b"tmpfs", ctypes.c_ulong(flags), None
    )


def hide(folders: dict[str, bool]) -> bool:
    """Cover each folder that is marked, but for the unmarked ones within it."""
    if not _has_own_mounts():
        return False
    kept = {name: os.open(name, os.O_PATH) for name, is_hidden in folders.items() if not is_hidden}
    covered = []
    for name in sorted(folders):
        if name in kept:
            os.makedirs(name, exist_ok=True)  # noqa: PTH103
            _mount(f"/proc/self/fd/{kept[name]}", name, _BIND | _RECURSIVE)
        elif _mount("none", name, 0):
            covered.append(name)
    for name in covered:
        _mount("none", name, _REMOUNT | _READ_ONLY)
    return bool(covered)


def _can_hide(folder: str) -> bool:
    try:
        return hide({folder: True})
    except OSError:  # some systems grant the namespace, and nothing in it
        return False


def _become(order: dict[str, Any]) -> NoReturn:
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    os.chdir(order["cwd"])
    try:
        os.execvpe(order["argv"][0], order["argv"], order["env"])
    except OSError as error:
        if error.errno != errno.ENOEXEC or order["is_board_program"]:
            raise
        os.execve("/bin/sh", ["sh", *order["argv"]], order["env"])  # a script without #!


def _run(order: dict[str, Any]) -> dict[str, Any]:
    limit = resource.getrlimit(resource.RLIMIT_CORE)[1]
    reader, writer = os.pipe()
    if not (child := os.fork()):
        try:
            if order["hidden"]:
                hide(order["hidden"])
            _libc.prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))
            resource.setrlimit(resource.RLIMIT_CORE, (order["core_bytes"], limit))
            _become(order)
        except (OSError, ValueError) as error:
            os.write(writer, os.fsencode(f"cannot start {order['argv'][0]}: {error}"))
        finally:
            os._exit(127)
    os.close(writer)
    passed = []

    def pass_on(number: int, _frame: object) -> None:
        passed.append(number)
        _libc.kill(child, number)  # it may just have ended

    for number in _PASSED_ON:
        signal.signal(number, pass_on)
    fault = os.fsdecode(os.read(reader, 1 << 12))
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    for number in _PASSED_ON:
        signal.signal(number, signal.SIG_IGN)
    if order["is_remote"] and (passed or status in _SHELL_SIGNALS):
        status = -passed[0] if passed else 128 - status
    return {"status": status, "fault": fault}


def _borrow_input() -> Callable[[], object] | None:
    """ssh reads all the input, whether or not the program does, which would end a script's
    `while read` early. What this returns puts it back."""
    try:
        own = os.fstat(0)
        is_shared = os.path.samestat(own, os.stat(f"/proc/{os.getppid()}/fd/0"))  # noqa: PTH116
    except OSError:
        return None
    if stat.S_ISREG(own.st_mode):
        offset = os.lseek(0, 0, os.SEEK_CUR)
        return lambda: os.lseek(0, offset, os.SEEK_SET)
    if not (is_shared and stat.S_ISFIFO(own.st_mode)):
        return None
    if len(text := sys.stdin.buffer.read(_MOST_BORROWED + 1)) > _MOST_BORROWED:
        raise OverflowError("on a board, pipe so long an input straight into the program")
    pipe = os.open("/proc/self/fd/0", os.O_WRONLY | os.O_NONBLOCK)
    with open(os.memfd_create("input"), "w+b") as copy:  # noqa: PTH123
        copy.write(text)
        copy.seek(0)
        os.dup2(copy.fileno(), 0)

    def give_back() -> None:
        if not os.fork():  # the pipe may hold less than the text
            os.dup2(pipe, 1)
            os.closerange(2, os.sysconf("SC_OPEN_MAX"))
            os.set_blocking(1, True)
            signal.signal(signal.SIGPIPE, signal.SIG_DFL)
            os.write(1, text)
            os._exit(0)

    return give_back


def _ask(server: socket, message: dict[str, Any]) -> dict[str, Any]:
    server.sendall(json.dumps(message).encode() + b"\n")
    answer = b""
    while not answer.endswith(b"\n"):
        if not (chunk := server.recv(1 << 16)):
            _end(-signal.SIGKILL)
        answer += chunk
    reply: dict[str, Any] = json.loads(answer)
    if reply.get("fault"):
        os.write(2, os.fsencode(f"crossarm: {reply['fault']}\n"))
        _end(-signal.SIGKILL)  # an exit status might be what the test expects
    return reply


def _end(status: int) -> NoReturn:
    if status < 0:
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        if -status != signal.SIGKILL:
            signal.signal(-status, signal.SIG_DFL)
        os.kill(os.getpid(), -status)
    os._exit(status & 0xFF)


def _main(folder: str, preload: str, libraries: str, kind: str, *argv: str) -> NoReturn:
    with open("/proc/self/environ", "rb") as file:  # noqa: PTH123 - Python has added to os.environ
        entries = (os.fsdecode(entry).partition("=") for entry in file.read().split(b"\0"))
    env = {name: value for name, _, value in entries if name}
    env |= {"LD_PRELOAD": preload, "LD_LIBRARY_PATH": libraries}
    cwd, server = os.getcwd(), socket(AF_UNIX)  # noqa: PTH109
    os.chdir(folder)  # the path of a socket must be short
    server.connect(SOCKET)
    order = _ask(server, {"kind": kind, "argv": argv, "cwd": cwd, "env": env})
    if not order["is_board_program"]:
        try:
            _become(order)
        except OSError as error:
            _ask(server, {"fault": f"cannot start {order['argv'][0]}: {error.strerror}"})
    try:
        give_back = _borrow_input() if order["is_remote"] else None
    except OverflowError as error:
        _ask(server, {"fault": str(error)})
    ending = _run(order)
    if give_back:
        give_back()
    _ask(server, ending)
    _end(ending["status"])


if __name__ == "__main__":
    if not sys.argv[2:]:  # with only a folder, it tells whether that can be hidden
        sys.exit(not _can_hide(sys.argv[1]))
    _main(*sys.argv[1:])
