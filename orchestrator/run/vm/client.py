"""Stands in for a program on the virtual board: carries its streams and signals, then ends alike.

    python -I -S client.py FOLDER VIEW [-R RECORDS] [-E NAME=VALUE]... PROGRAM [ARGUMENT]...

This file is started for each program, so it imports little, and nothing of crossarm's.
"""

import _thread
import ctypes
import errno
import fcntl
import os
import resource
import select
import signal
import stat
import struct
import sys
import termios
import time
from _socket import AF_UNIX, MSG_PEEK, socket

SOCKET = "socket"
CHUNK_BYTES = 1 << 16

# The kinds of frame, as in templates/runner/vm/frames.h.
WAKE = 0  # the time, and a seed
PREPARE = 1  # steps that lay out files
START = 2
INPUT = 3  # an empty one ends it
SIGNAL = 4  # negative for the whole process group
RESIZE = 5
WRITTEN = 6  # a stream's last chunk has been passed on
CLOSE = 7  # nobody reads a stream any more
HANG_UP = 8  # kills the program and its descendants
READY = 9  # the board has booted, or has taken the steps
OUTPUT = 10  # an empty one ends a stream
TAKEN = 11  # the program has read the last input
MODES = 12  # it has changed its terminal
KERNEL_LOG = 13
EXIT = 14
DONE = 15  # its descendants have ended too

HEADER = struct.Struct("<4i")
"""The job, the kind, a value, and the size of what follows."""
ENDING = struct.Struct("<2q")
"""The bytes of input that were left unread, and of memory at the peak."""
# The kernel's termios and winsize, which are the same on x86-64 and Arm.
_MODES, _SIZE = struct.Struct("<4IB19s"), struct.Struct("<4H")
TERMINAL_BYTES = _MODES.size + _SIZE.size

_TERMINAL, _EXTPROC = 0, 0x10000
_NEWLINES = termios.OPOST | termios.ONLCR
_PASSED_ON = (
    *(signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM, signal.SIGALRM),
    *(signal.SIGUSR1, signal.SIGUSR2, signal.SIGWINCH),
)
_LIMITS = (resource.RLIMIT_NOFILE, resource.RLIMIT_STACK)
_BACKGROUND_SECONDS = 0.2
_LINGER_SECONDS = 0.05


class Channel:
    """Any thread may send."""

    def __init__(self, connection: socket) -> None:
        self.connection, self._sending = connection, _thread.allocate_lock()

    def send(self, kind: int, value: int = 0, data: bytes = b"", job: int = 0) -> None:
        """That the other end has gone is for the receiver to find."""
        with self._sending:
            try:
                self.connection.sendall(HEADER.pack(job, kind, value, len(data)) + data)
            except OSError:
                return

    def receive(self) -> tuple[int, int, int, bytes]:
        """Raises EOFError."""
        job, kind, value, size = HEADER.unpack(self._read(HEADER.size))
        return job, kind, value, self._read(size)

    def _read(self, size: int) -> bytes:
        data = b""
        while len(data) < size:
            try:
                chunk = self.connection.recv(size - len(data))
            except ConnectionError:
                chunk = b""
            if not chunk:
                raise EOFError
            data += chunk
        return data


class _Input:
    """Takes from a file or a pipe only what the program has read, as a script's `while read` needs
    the rest."""

    def __init__(self, channel: Channel) -> None:
        self._channel, self._offered = channel, 0
        mode = os.fstat(0).st_mode
        self._is_file, self._copy = stat.S_ISREG(mode), os.pipe() if stat.S_ISFIFO(mode) else None
        self._may_offer = _thread.allocate_lock()

    def offer_all(self) -> None:
        while self._may_offer.acquire():
            data = self._peek()
            self._offered = len(data)
            self._channel.send(INPUT, data=data)

    def taken(self) -> None:
        self.settle(0)
        self._may_offer.release()

    def settle(self, unread: int) -> None:
        count, self._offered = max(self._offered - unread, 0), 0
        if self._is_file:
            os.lseek(0, count, os.SEEK_CUR)
        elif self._copy and count and select.select([0], [], [], 0)[0]:
            os.read(0, count)

    def _peek(self) -> bytes:
        while True:
            select.select([0], [], [])
            try:
                return self._look()
            except BlockingIOError:
                continue
            except OSError as error:
                if error.errno != errno.EIO or not os.isatty(0):
                    return b""
                time.sleep(_BACKGROUND_SECONDS)  # the terminal is another job's for now

    def _look(self) -> bytes:
        if self._is_file:
            return os.pread(0, CHUNK_BYTES, os.lseek(0, 0, os.SEEK_CUR))
        if self._copy:
            size = ctypes.CDLL(None).tee(0, self._copy[1], ctypes.c_size_t(CHUNK_BYTES), 0)
            return os.read(self._copy[0], size) if size > 0 else b""
        data = os.read(0, CHUNK_BYTES)
        return data or (termios.tcgetattr(0)[6][termios.VEOF] if os.isatty(0) else b"")


class _Client:
    def __init__(self, channel: Channel) -> None:
        self._channel, self._input = channel, _Input(channel)
        self._terminal = next((file for file in (1, 2, 0) if os.isatty(file)), None)
        kinds = ["t" if os.isatty(file) else "p" for file in range(3)]
        if kinds[1] == "p" and os.path.samestat(os.fstat(1), os.fstat(2)):
            kinds[2] = "1"  # one pipe keeps their order
        self._kinds, self._adds_returns = "".join(kinds), False

    def start(self, words: list[str]) -> None:
        state = bytes(TERMINAL_BYTES)
        if self._terminal is not None:
            state = fcntl.ioctl(self._terminal, termios.TCGETS, bytes(_MODES.size)) + self._size()
            self._adds_returns = _MODES.unpack_from(state)[1] & _NEWLINES == _NEWLINES
        text = b"\0".join(map(os.fsencode, (self._kinds, *words)))
        self._channel.send(START, data=state + text)
        _thread.start_new_thread(self._input.offer_all, ())
        _thread.start_new_thread(self._pass_signals, ())

    def serve(self, until: int) -> tuple[int, bytes]:
        while True:
            _, kind, value, data = self._channel.receive()
            if kind == until:
                return value, data
            if kind == OUTPUT:
                self._write(value, data)
            elif kind == TAKEN:
                self._input.taken()
            elif kind == MODES:
                self._set_modes(data)

    def finish(self, unread: int) -> None:
        """Descendants that outlive the program get a process here that outlives this one. So they
        keep their output, and end when it is killed."""
        self._input.settle(unread)
        waiting = select.select([self._channel.connection], [], [], _LINGER_SECONDS)[0]
        if waiting and HEADER.unpack(self._peek_header())[1] == DONE:
            return
        if not os.fork():
            os.close(0)
            self._channel = Channel(self._channel.connection)  # another thread may hold its lock
            signal.pthread_sigmask(signal.SIG_UNBLOCK, _PASSED_ON)
            try:
                self.serve(DONE)
            finally:
                os._exit(0)

    def _peek_header(self) -> bytes:
        return self._channel.connection.recv(HEADER.size, MSG_PEEK).ljust(HEADER.size)

    def _write(self, stream: int, data: bytes) -> None:
        file = self._terminal or 0 if stream == _TERMINAL else stream
        if not data:
            ended = {_TERMINAL: (), 1: (1, 2) if self._kinds[2] == "1" else (1,), 2: (2,)}[stream]
            for each in ended:
                os.dup2(os.open(os.devnull, os.O_WRONLY), each)
            return
        if stream == _TERMINAL and self._adds_returns:  # the user's terminal adds them again
            data = data.replace(b"\r\n", b"\n")
        while data:
            try:
                data = data[os.write(file, data) :]
            except BlockingIOError:
                select.select([], [file], [])
            except OSError as error:
                if error.errno not in (errno.EPIPE, errno.EIO, errno.ECONNRESET):
                    raise EOFError(f"cannot write the program's output: {error.strerror}") from None
                self._channel.send(CLOSE, stream)
                return
        self._channel.send(WRITTEN, stream)

    def _set_modes(self, data: bytes) -> None:
        assert self._terminal is not None
        inputs, outputs, _, local, _, keys = _MODES.unpack(data)
        own = _MODES.unpack(fcntl.ioctl(self._terminal, termios.TCGETS, bytes(_MODES.size)))
        modes = _MODES.pack(inputs, outputs, own[2], local & ~_EXTPROC, own[4], keys)
        fcntl.ioctl(self._terminal, termios.TCSETS, modes)
        self._adds_returns = outputs & _NEWLINES == _NEWLINES

    def _size(self) -> bytes:
        return fcntl.ioctl(self._terminal or 0, termios.TIOCGWINSZ, bytes(_SIZE.size))

    def _pass_signals(self) -> None:
        heeded = [each for each in _PASSED_ON if signal.getsignal(each) is not signal.SIG_IGN]
        while found := signal.sigwaitinfo(heeded):
            if found.si_signo == signal.SIGWINCH and self._terminal is not None:
                self._channel.send(RESIZE, data=self._size())
            else:  # only our parent knows this process apart from its group
                sign = 1 if found.si_pid == os.getppid() else -1
                self._channel.send(SIGNAL, sign * found.si_signo)


def _die_of(number: int) -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if number != signal.SIGKILL:
        signal.signal(number, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [number])
    signal.raise_signal(number)


def _main(folder: str, view: str, *words: str) -> None:
    signal.pthread_sigmask(signal.SIG_BLOCK, [*_PASSED_ON, signal.SIGTTIN])
    for file in range(3):
        if not os.path.exists(f"/proc/self/fd/{file}"):  # noqa: PTH110
            os.open(os.devnull, os.O_RDWR)
    with open("/proc/self/environ", "rb") as own:  # noqa: PTH123 - Python has added to os.environ
        env = [os.fsdecode(entry) for entry in own.read().split(b"\0") if entry]
    cwd, errors, server = os.getcwd(), os.dup(2), socket(AF_UNIX)  # noqa: PTH109
    try:
        os.chdir(folder)  # the path of a socket must be short
        server.connect(SOCKET)
        client = _Client(Channel(server))
        limits = (resource.getrlimit(each) for each in _LIMITS)
        numbers = " ".join(map(str, (os.umask(0), *(n for pair in limits for n in pair))))
        client.start([view, cwd, numbers, str(len(env)), *env, *words])
        status, facts = client.serve(EXIT)
    except (EOFError, OSError) as error:
        reason = str(error) if isinstance(error, EOFError) else ""
        os.write(errors, os.fsencode(f"crossarm: {reason or 'the virtual board is lost'}\n"))
        _die_of(signal.SIGKILL)  # an exit status might be what a test expects
    os.close(errors)
    client.finish(ENDING.unpack(facts)[0])
    if os.WIFSIGNALED(status):
        _die_of(os.WTERMSIG(status))
    os._exit(os.WEXITSTATUS(status))


if __name__ == "__main__":
    _main(*sys.argv[1:])
