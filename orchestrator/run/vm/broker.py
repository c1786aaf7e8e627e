"""Passes frames between the clients and the agent, which share one serial port."""

import itertools
import os
import socket
import struct
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue

from orchestrator.host import sockets
from orchestrator.host.errors import WorkError
from orchestrator.run.vm import client, view
from orchestrator.run.vm.client import Channel
from orchestrator.run.vm.guest import KERNEL_LOG
from orchestrator.run.vm.qemu_system import Qemu
from orchestrator.run.vm.request import Request
from orchestrator.run.vm.view import Layout, Step, View

_Frame = tuple[int, int, bytes]
_Inbox = SimpleQueue[_Frame | None]
"""None says that the board has stopped."""
_WAKE_SECONDS = 120
_IDLE_SECONDS, _POLL_SECONDS = 2, 0.01
_SEED_BYTES = 32


class Broker:
    def __init__(self, qemu: Qemu, folder: Path, *, has_32_bit_kernel: bool) -> None:
        self.peak_memory = 0
        """Of the hungriest program that has succeeded."""
        self._qemu, self._agent, self._has_32_bit_kernel = qemu, qemu.channel, has_32_bit_kernel
        self._inboxes: dict[int, _Inbox] = {0: SimpleQueue()}
        """By job. The first is for the answers to steps."""
        self._layouts: dict[View, Layout] = {}
        self._numbers, self._preparing = itertools.count(1), threading.Lock()
        self._has_stopped = False
        self._failure: WorkError | None = None
        self._wake()
        self._server = sockets.listening(folder / client.SOCKET)
        self._threads = [_thread(self._receive), _thread(self._accept)]

    def close(self) -> None:
        for connection in (self._server, self._agent.connection):
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
        for each in self._threads:
            each.join()
        self._server.close()

    def check(self) -> None:
        """Raises what has cost a client its program."""
        if self._failure:
            raise self._failure

    def falls_idle(self) -> bool:
        """Whether all jobs are over, or are within a moment."""
        deadline = time.monotonic() + _IDLE_SECONDS
        while len(self._inboxes) > 1 and time.monotonic() < deadline:
            time.sleep(_POLL_SECONDS)
        return len(self._inboxes) == 1

    def _wake(self) -> None:
        now = struct.pack("<2q", *divmod(time.time_ns(), 10**9))
        self._agent.send(client.WAKE, data=now + os.urandom(_SEED_BYTES))
        self._agent.send(client.PREPARE, data=_encoded(steps := view.mounts()))
        self._check(steps, self._qemu.await_frame(client.READY, _WAKE_SECONDS))

    def _receive(self) -> None:
        """It never waits for a client, as the agent waits for it."""
        with suppress(EOFError, OSError):
            while True:
                job, kind, value, data = self._agent.receive()
                if inbox := self._inboxes.get(job):
                    inbox.put((kind, value, data))
        self._has_stopped = True
        for inbox in list(self._inboxes.values()):
            inbox.put(None)

    def _accept(self) -> None:
        with suppress(OSError):  # as it is shut down
            while True:
                _thread(self._serve, Channel(self._server.accept()[0]), next(self._numbers))

    def _serve(self, channel: Channel, job: int) -> None:
        self._inboxes[job] = inbox = _Inbox()
        try:
            request = Request.parse(channel.receive()[3])
            root = self._prepared(request)
            start = request.for_agent(root, has_32_bit_kernel=self._has_32_bit_kernel)
            self._agent.send(client.START, data=start, job=job)
            _thread(self._pass_on, channel, job)
            self._answer(channel, inbox, request.records)
        except WorkError as error:
            self._failure = error
        except EOFError:
            pass
        finally:
            del self._inboxes[job]
            with suppress(OSError):
                channel.connection.shutdown(socket.SHUT_RDWR)
            channel.connection.close()

    def _pass_on(self, channel: Channel, job: int) -> None:
        with suppress(EOFError, OSError):
            while True:
                self._agent.send(*channel.receive()[1:], job=job)
        self._agent.send(client.HANG_UP, job=job)

    def _answer(self, channel: Channel, inbox: _Inbox, records: Path | None) -> None:
        kind = None
        while kind != client.DONE:
            kind, value, data = self._next(inbox)
            if kind == client.EXIT and not value:
                self.peak_memory = max(self.peak_memory, client.ENDING.unpack(data)[1])
            if kind != client.KERNEL_LOG:
                channel.send(kind, value, data)
            elif records:
                with suppress(FileNotFoundError), (records / KERNEL_LOG).open("ab") as log:
                    log.write(data)

    def _next(self, inbox: _Inbox) -> _Frame:
        if (self._has_stopped and inbox.empty()) or (frame := inbox.get()) is None:
            raise self._qemu.failure("stopped")
        return frame

    def _prepared(self, request: Request) -> str:
        """The program's root on the board."""
        with self._preparing:
            layout = self._layouts.get(request.view)
            if layout is None:
                layout = Layout(request.view, next(self._numbers))
                self._take(list(layout.steps()))
                self._layouts[request.view] = layout
            self._take(list(layout.reaching(request.paths)))
            return layout.top

    def _take(self, steps: list[Step]) -> None:
        if steps:
            self._agent.send(client.PREPARE, data=_encoded(steps))
            self._check(steps, self._next(self._inboxes[0])[2])

    def _check(self, steps: list[Step], answer: bytes) -> None:
        for number, _, reason in (line.partition(" ") for line in answer.decode().splitlines()):
            if (step := steps[int(number)]).is_needed:
                raise self._qemu.failure(f"could not lay out {step.place}: {reason}")


def _encoded(steps: Iterable[Step]) -> bytes:
    return b"".join(os.fsencode(f"{word}\0") for step in steps for word in step[:4])


def _thread(work: Callable[..., None], *arguments: object) -> threading.Thread:
    thread = threading.Thread(target=work, args=arguments, daemon=True)
    thread.start()
    return thread
