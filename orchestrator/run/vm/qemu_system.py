"""One process of qemu-system: its options, its monitor, and the serial port to the agent."""

import json
import os
import socket
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from orchestrator.config.context import Context
from orchestrator.host import process
from orchestrator.host.errors import WorkError
from orchestrator.run.vm.client import Channel
from orchestrator.run.vm.hardware import Hardware
from orchestrator.run.vm.view import LIVE, STEADY
from orchestrator.toolchain import programs

_MONITOR_SECONDS = 600
_SHOWN_LINES = 12
_HINT = "check this machine's free memory and `crossarm cache verify`, or do without it: --no-vm"


def escaped(path: Path) -> str:
    return str(path).replace(",", ",,")


def command(hardware: Hardware, context: Context) -> list[str]:
    size = f"{hardware.memory >> 20}M"
    argv = [str(programs.qemu_system(context)), "-nodefaults", "-no-user-config", "-no-reboot"]
    argv += ["-display", "none", "-accel", "tcg", "-cpu", hardware.cpu, "-smp", str(hardware.cores)]
    # Only the memory that the guest touches is taken from this machine.
    argv += ["-object", f"memory-backend-ram,id=ram,size={size},reserve=off,dump=off", "-m", size]
    argv += ["-machine", "virt,memory-backend=ram,gic-version=3", "-device", "virtio-serial-pci"]
    for tag in (LIVE, STEADY):
        argv += ["-fsdev", f"local,id={tag},path=/,security_model=none,multidevs=remap"]
        argv += ["-device", f"virtio-9p-pci,fsdev={tag},mount_tag={tag}"]
    if hardware.has_network:
        argv += ["-netdev", "user,id=net", "-device", "virtio-net-pci,netdev=net,romfile="]
    return argv


class Qemu:
    def __init__(self, port: socket.socket, monitor: socket.SocketIO, console: IO[bytes]) -> None:
        self.channel, self._monitor, self._console = Channel(port), monitor, console

    def save(self, file: Path) -> None:
        self._ask("stop")
        self._migrate("migrate", file)

    def resume(self, file: Path) -> None:
        self._migrate("migrate-incoming", file)
        self._ask("cont")

    def await_frame(self, kind: int, seconds: float) -> bytes:
        """While nothing else reads the port."""
        self.channel.connection.settimeout(seconds)
        try:
            while (frame := self.channel.receive())[1] != kind:
                continue
        except (EOFError, TimeoutError) as error:
            what = "stopped" if isinstance(error, EOFError) else f"gave no answer in {seconds:g} s"
            raise self.failure(what) from None
        self.channel.connection.settimeout(None)
        return frame[3]

    def failure(self, what: str) -> WorkError:
        """With the last words of QEMU and of the kernel."""
        said = os.pread(self._console.fileno(), 1 << 20, 0).decode(errors="replace")
        lines = said.partition("Call trace:")[0].splitlines()[-_SHOWN_LINES:]
        return WorkError("\n  ".join((f"the virtual board {what}", *lines)), _HINT)

    def _migrate(self, verb: str, file: Path) -> None:
        self._ask(
            "migrate-set-capabilities", capabilities=[{"capability": "events", "state": True}]
        )
        self._ask("migrate-set-parameters", **{"max-bandwidth": 1 << 40})
        self._send(verb, uri=f"file:{file}")
        ends = ("completed", "failed")
        event = self._await(lambda said: said.get("data", {}).get("status") in ends)
        if event["data"]["status"] != ends[0]:
            raise self.failure(f"could not use its snapshot, {file}")

    def _ask(self, verb: str, **arguments: object) -> None:
        self._send(verb, **arguments)
        self._await(lambda said: said.get("id") == verb)

    def _send(self, verb: str, **arguments: object) -> None:
        message = {"execute": verb, "arguments": arguments, "id": verb}
        try:
            self._monitor.write(json.dumps(message).encode())
        except OSError:
            raise self.failure("stopped") from None

    def _await(self, is_it: Callable[[dict[str, Any]], bool]) -> dict[str, Any]:
        with suppress(OSError):
            for said in map(json.loads, self._monitor):
                if "error" in said:
                    raise self.failure(f"failed: {said['error']['desc']}")
                if is_it(said):
                    return dict(said)
        raise self.failure("stopped")

    def greet(self) -> None:
        self._ask("qmp_capabilities")


def _wake_without_preempting(pid: int) -> None:
    """A core that wakes another often holds a lock of the guest's. If the other took its place on
    this machine's CPU, it would spin on that lock for a whole time slice."""
    with suppress(OSError):
        os.sched_setscheduler(pid, os.SCHED_BATCH, os.sched_param(0))


@contextmanager
def started(argv: process.Argv) -> Iterator[Qemu]:
    with ExitStack() as stack:
        port, its_port, monitor, its_monitor = (
            stack.enter_context(end) for _ in range(2) for end in socket.socketpair()
        )
        console = stack.enter_context(tempfile.TemporaryFile("a+b"))
        files = its_port.fileno(), its_monitor.fileno()
        options = ["-chardev", f"socket,id=port,fd={files[0]}"]
        options += ["-device", "virtserialport,chardev=port,nr=1"]
        options += ["-chardev", f"socket,id=qmp,fd={files[1]}", "-mon", "qmp,mode=control"]
        options += ["-chardev", "file,id=console,path=/proc/self/fd/1,append=on"]
        options += ["-serial", "chardev:console"]
        serving = process.serving([*argv, *options], env={}, log=console, files=files)
        _wake_without_preempting(stack.enter_context(serving))
        its_port.close()
        its_monitor.close()
        monitor.settimeout(_MONITOR_SECONDS)
        qemu = Qemu(port, stack.enter_context(monitor.makefile("rwb", buffering=0)), console)
        qemu.greet()
        yield qemu
