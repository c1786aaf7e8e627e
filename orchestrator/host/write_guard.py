"""Runs a command that may not write in some folders, and notes where it tried to.

    python -I -S write_guard.py RULES REPORT COMMAND...

The kernel asks this process about each call that would change a file (seccomp's user
notification). That needs no privileges and works in containers, unlike mount namespaces, and it
tells what was tried, unlike Landlock. It stops accidents, and is no sandbox.

This file is started for each step of a build, so it imports little.
"""

import ctypes
import errno
import fcntl
import json
import os
import select
import signal
import struct
import sys
from _socket import AF_UNIX, CMSG_SPACE, SCM_RIGHTS, SOL_SOCKET, socket, socketpair

ALLOW, DENY, DENY_QUIETLY = "allow", "deny", "deny quietly"
Rules = dict[str, str]
"""A verdict for each start of a path. The longest that fits decides. A key that does not start
with a slash is sought anywhere in a path that would be denied."""
ALLOW_NEW = "allow new"
"""For a temporary folder: all but the folders that it holds already."""

_AUDIT_ARCHS = {"x86_64": 0xC000003E, "aarch64": 0xC00000B7}
_SECCOMP_CALLS = {"x86_64": 317, "aarch64": 277}
_OPENS, _MAKES, _ALTERS, _REMOVES, _REPLACES = range(5)
# The numbers on x86-64 and arm64, what the call does, and its (folder, path) arguments.
_CALLS: dict[str, tuple[int, int | None, int, tuple[tuple[int | None, int], ...]]] = {
    "open": (2, None, _OPENS, ((None, 0),)),
    "creat": (85, None, _OPENS, ((None, 0),)),
    "openat": (257, 56, _OPENS, ((0, 1),)),
    "openat2": (437, 437, _OPENS, ((0, 1),)),
    "mkdir": (83, None, _MAKES, ((None, 0),)),
    "mkdirat": (258, 34, _MAKES, ((0, 1),)),
    "mknod": (133, None, _MAKES, ((None, 0),)),
    "mknodat": (259, 33, _MAKES, ((0, 1),)),
    "link": (86, None, _MAKES, ((None, 1),)),
    "linkat": (265, 37, _MAKES, ((2, 3),)),
    "symlink": (88, None, _MAKES, ((None, 1),)),
    "symlinkat": (266, 36, _MAKES, ((1, 2),)),
    "truncate": (76, 45, _ALTERS, ((None, 0),)),
    "chmod": (90, None, _ALTERS, ((None, 0),)),
    "fchmodat": (268, 53, _ALTERS, ((0, 1),)),
    "fchmodat2": (452, 452, _ALTERS, ((0, 1),)),
    "chown": (92, None, _ALTERS, ((None, 0),)),
    "fchownat": (260, 54, _ALTERS, ((0, 1),)),
    "utimensat": (280, 88, _ALTERS, ((0, 1),)),
    "rmdir": (84, None, _REMOVES, ((None, 0),)),
    "unlink": (87, None, _REMOVES, ((None, 0),)),
    "unlinkat": (263, 35, _REMOVES, ((0, 1),)),
    "rename": (82, None, _REPLACES, ((None, 0), (None, 1))),
    "renameat": (264, 38, _REPLACES, ((0, 1), (2, 3))),
    "renameat2": (316, 276, _REPLACES, ((0, 1), (2, 3))),
}
_OPEN_FLAGS = {"open": 1, "openat": 2}
_LINK_FLAGS = {"fchmodat2": 3, "fchownat": 4, "utimensat": 3}
_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
_OPEN_ALREADY = ("/dev/stdout", "/dev/stderr", "/dev/fd/", "/proc/self/fd/")
_AT_FDCWD, _AT_SYMLINK_NOFOLLOW = -100, 0x100

_LOAD, _IF_EQUAL, _IF_ANY, _RETURN = 0x20, 0x15, 0x45, 0x06
_GO_ON, _ASK = 0x7FFF0000, 0x7FC00000
_NO_NEW_PRIVILEGES, _ADOPT_ORPHANS = 38, 36
_SET_FILTER, _WITH_LISTENER, _AT_FULL_SPEED = 1, 8, 4
_RECEIVE, _ANSWER, _CARRY_OUT = 0xC0502100, 0xC0182101, 1
_QUESTION, _REPLY = struct.Struct("QIIiIQ6Q"), struct.Struct("QqiI")
_FIRST_KERNEL = (5, 8)  # which tells when the last guarded process has ended
_PATH_MAX = 4096
_UNAVAILABLE = 125

_libc = ctypes.CDLL(None, use_errno=True)


def command(rules: Rules, report: str) -> list[str]:
    """What goes before a command. Refused paths are added to `report`, each ended by a NUL."""
    return [sys.executable, "-I", "-S", __file__, json.dumps(rules), report]


def verdict(rules: Rules, path: str) -> str:
    start = max((each for each in rules if f"{path}/".startswith(each)), key=len, default="")
    found = rules.get(start, ALLOW)
    excuses = (rules[each] for each in rules if each[0] != "/" and each in f"{path}/")
    return next(excuses, found) if found == DENY else found


def _spelled_out(rules: Rules) -> Rules:
    held: Rules = {}
    for folder in (each for each in rules if rules[each] == ALLOW_NEW):
        with os.scandir(folder) as entries:
            held |= {f"{entry.path}/": DENY for entry in entries if entry.is_dir()}
    return held | {start: ALLOW if each == ALLOW_NEW else each for start, each in rules.items()}


def _names() -> dict[int, str]:
    is_arm = os.uname().machine == "aarch64"
    numbers = {name: arm if is_arm else x86 for name, (x86, arm, *_) in _CALLS.items()}
    return {number: name for name, number in numbers.items() if number is not None}


def _filter() -> bytes:
    steps = [(_LOAD, 0, 0, 4), (_IF_EQUAL, 1, 0, _AUDIT_ARCHS[os.uname().machine])]
    steps += [(_RETURN, 0, 0, _GO_ON), (_LOAD, 0, 0, 0)]
    for number, name in _names().items():
        then = [(_RETURN, 0, 0, _ASK)]
        if name in _OPEN_FLAGS:
            flags = (_LOAD, 0, 0, 16 + 8 * _OPEN_FLAGS[name])
            then = [flags, (_IF_ANY, 0, 1, _WRITING), *then, (_RETURN, 0, 0, _GO_ON)]
        steps += [(_IF_EQUAL, 0, len(then), number), *then]
    return b"".join(struct.pack("HBBI", *step) for step in (*steps, (_RETURN, 0, 0, _GO_ON)))


def _become(argv: list[str], parent: socket) -> None:
    steps = ctypes.create_string_buffer(code := _filter())
    program = struct.pack("HP", len(code) // 8, ctypes.addressof(steps))
    _libc.prctl(_NO_NEW_PRIVILEGES, *map(ctypes.c_ulong, (1, 0, 0, 0)))
    number = _SECCOMP_CALLS[os.uname().machine]
    if (
        listener := _libc.syscall(number, _SET_FILTER, _WITH_LISTENER | _AT_FULL_SPEED, program)
    ) < 0:
        os._exit(_UNAVAILABLE)
    parent.sendmsg([b"!"], [(SOL_SOCKET, SCM_RIGHTS, struct.pack("i", listener))])
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    try:
        os.execvp(argv[0], argv)
    except OSError as error:
        os.write(2, os.fsencode(f"error: cannot start {argv[0]}: {error.strerror}\n"))
        os._exit(127)


def _changed(pid: int, name: str, arguments: list[int]) -> list[str]:
    """The real paths that a call would change. One that is bound to fail changes none."""
    action, places = _CALLS[name][2:]
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:  # noqa: PTH123

        def read(address: int, size: int) -> bytes:
            return os.pread(memory.fileno(), size, address) if address else b""

        if name == "openat2" and not int.from_bytes(read(arguments[2], 8), "little") & _WRITING:
            return []
        given = [(at, read(arguments[path], _PATH_MAX).partition(b"\0")[0]) for at, path in places]
    follows = action in (_OPENS, _ALTERS)
    if name in _LINK_FLAGS and arguments[_LINK_FLAGS[name]] & _AT_SYMLINK_NOFOLLOW:
        follows = False
    found = []
    for at, raw in given:
        path = os.fsdecode(raw)
        if not path or path.rstrip("0123456789") in _OPEN_ALREADY:
            continue
        if path.startswith("/proc/self/"):
            path = path.replace("self", str(pid), 1)
        if not path.startswith("/"):
            descriptor = _AT_FDCWD if at is None else ctypes.c_int(arguments[at]).value
            folder = "cwd" if descriptor == _AT_FDCWD else f"fd/{descriptor}"
            path = f"{os.readlink(f'/proc/{pid}/{folder}')}/{path}"  # noqa: PTH115
        folder, last = os.path.split(path.rstrip("/") or "/")
        path = os.path.realpath(path) if follows else os.path.join(os.path.realpath(folder), last)  # noqa: PTH118
        exists = os.path.lexists(path)
        if not ((action == _MAKES and exists) or (action in (_ALTERS, _REMOVES) and not exists)):
            found.append(os.path.normpath(path))
    return found


def _answer(listener: int, rules: Rules, report: str, names: dict[int, str]) -> None:
    try:
        question = fcntl.ioctl(listener, _RECEIVE, bytes(_QUESTION.size))
    except OSError:  # the caller was killed
        return
    identity, pid, _, number, _, _, *arguments = _QUESTION.unpack(question)
    try:
        paths = _changed(pid, names[number], arguments) if rules else []
    except (OSError, OverflowError):  # a bad address or descriptor, which the kernel will refuse
        paths = []
    verdicts = {path: verdict(rules, path) for path in paths}
    if denied := [path for path, each in verdicts.items() if each == DENY]:
        with open(report, "ab") as file:  # noqa: PTH123
            file.write(b"".join(os.fsencode(path) + b"\0" for path in denied))
    is_allowed = set(verdicts.values()) <= {ALLOW}
    reply = (0, _CARRY_OUT) if is_allowed else (-errno.EROFS, 0)
    try:
        fcntl.ioctl(listener, _ANSWER, _REPLY.pack(identity, 0, *reply))
    except OSError:
        return


def _serve(listener: int, rules: Rules, report: str, until: int | None) -> None:
    """Until that descriptor can be read, or no guarded process is left."""
    waiting, names = select.poll(), _names()
    for descriptor in (listener, until):
        if descriptor is not None:
            waiting.register(descriptor, select.POLLIN)
    while waiting.poll() == [(listener, select.POLLIN)]:
        _answer(listener, rules, report, names)


def _main(rules: Rules, report: str, argv: list[str]) -> int:
    release = tuple(map(int, os.uname().release.replace("-", ".").split(".")[:2]))
    if release < _FIRST_KERNEL or os.uname().machine not in _AUDIT_ARCHS:
        return _UNAVAILABLE
    # Under Yama, only an ancestor may read a process's memory.
    _libc.prctl(_ADOPT_ORPHANS, *map(ctypes.c_ulong, (1, 0, 0, 0)))
    ours, theirs = socketpair(AF_UNIX)
    if not (child := os.fork()):
        _become(argv, theirs)
    theirs.close()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)  # the command gets them too, and may tidy up
    if not (passed := ours.recvmsg(1, CMSG_SPACE(4))[1]):
        return _UNAVAILABLE
    listener = struct.unpack("i", passed[0][2][:4])[0]
    woken, waker = os.pipe2(os.O_NONBLOCK)
    signal.set_wakeup_fd(waker, warn_on_full_buffer=False)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    while (status := _reaped(child)) is None:
        _serve(listener, rules, report, woken)
        if select.select([woken], [], [], 0.01)[0]:
            os.read(woken, 1 << 12)
    if _has_children() and not os.fork():
        # A server that the command left running could write nothing without an answer.
        os.closerange(0, listener)
        _serve(listener, {}, report, None)
        os._exit(0)
    if status < 0:
        if -status != signal.SIGKILL:
            signal.signal(-status, signal.SIG_DFL)
        os.kill(os.getpid(), -status)
    return status


def _reaped(child: int) -> int | None:
    """Orphans too, or whoever waits for one to be gone would wait for ever."""
    while (ended := os.waitpid(-1, os.WNOHANG))[0]:
        if ended[0] == child:
            return os.waitstatus_to_exitcode(ended[1])
    return None


def _has_children() -> bool:
    try:
        _reaped(0)
    except ChildProcessError:
        return False
    return True


if __name__ == "__main__":
    sys.exit(_main(_spelled_out(json.loads(sys.argv[1])), sys.argv[2], sys.argv[3:]))
