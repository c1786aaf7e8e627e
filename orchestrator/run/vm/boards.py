"""Moving a launcher's programs to the virtual board, which starts when it is first needed."""

import tempfile
from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from orchestrator.config.context import Context
from orchestrator.config.values import memory_text
from orchestrator.contract.memory import sizes_too_small
from orchestrator.contract.target import Arch, Target
from orchestrator.host import machine
from orchestrator.host.errors import WorkError
from orchestrator.run.crash.recorder import Recorder
from orchestrator.run.launcher import Launcher, Libraries
from orchestrator.run.vm import hardware
from orchestrator.run.vm.choice import VmOptions, is_default
from orchestrator.run.vm.guest import Guest
from orchestrator.run.vm.hardware import Hardware
from orchestrator.run.vm.view import View
from orchestrator.toolchain import programs

if TYPE_CHECKING:
    from orchestrator.run.vm.broker import Broker

_STEADY_AREAS = ("tools", "toolchains", "sysroots", "aids", "python-packages")


@dataclass(frozen=True)
class _Running:
    target: Target
    hardware: Hardware
    caveats: tuple[str, ...]
    folder: Path
    broker: "Broker"


class VirtualBoards:
    """One runs at a time, so a launcher is good only until another target's is asked for."""

    def __init__(self, options: VmOptions, context: Context) -> None:
        self._options, self._context = options, context
        self._stack, self._declined = ExitStack(), set[Target]()
        self._running: _Running | None = None

    @property
    def is_running(self) -> bool:
        return self._running is not None

    @property
    def is_unasked(self) -> bool:
        """Whether one runs only because of the board's pages."""
        return self.is_running and not self._options.enabled

    def close(self) -> None:
        self._running = None
        self._stack.close()

    def recorder(self, usual: Recorder, steady: Sequence[Path] = ()) -> Recorder:
        return replace(usual, launcher=self.launcher(usual.launcher, usual.target, steady))

    def launcher(self, usual: Launcher, target: Target, steady: Sequence[Path] = ()) -> Launcher:
        """`usual` itself, where no virtual board is to be used. Nothing on this machine may change
        the `steady` folders meanwhile."""
        if usual.guest or target in self._declined:
            return usual
        if not self._options.applies_to(target):
            if self._options.enabled:
                self._decline(target, "it has none, as they are for Arm boards")
            return usual
        try:
            libraries, folders = self._libraries(usual, target)
            running = self._started(target)
        except WorkError as error:
            if not self._options.enabled:
                self._decline(target, error.message)
                return usual
            if self._context.settings.is_offline and not is_default(target):
                hint = "`lock --fetch` leaves out this virtual board: use --vm once while online"
                raise WorkError(error.message, hint) from None
            raise
        areas = (self._context.cache.folder(name) for name in _STEADY_AREAS)
        view = View(
            str(libraries.root),
            target.system.name,
            tuple(str(f) for f in (*areas, *steady) if f.is_dir()),
        )
        made = running.hardware
        return replace(
            usual,
            emulator=None,
            loader=None,
            guest=Guest(running.folder, view, made.page_size, made.memory, running.broker.check),
            libraries=libraries,
            library_folders=folders,
            how=f"on a virtual board with {made.description}",
            caveats=running.caveats,
        )

    def shortage(self) -> list[str]:
        """A sentence, if a program that succeeded would not on the board's smaller models."""
        if (running := self._running) is None or self._options.memory:
            return []
        board, peak = running.target.board, running.broker.peak_memory
        if not (short := sizes_too_small(board, peak)) or short[-1] >= running.hardware.memory:
            return []
        return [
            f"A program took {peak >> 20:,} MiB, which is too much for the "
            f"{memory_text(short[-1])} model of {board.name}; --memory sets the board's size."
        ]

    def has_strays(self) -> bool:
        """Whether programs have left processes behind, which will end with the board."""
        return self._running is not None and not self._running.broker.falls_idle()

    def _decline(self, target: Target, reason: str) -> None:
        self._declined.add(target)
        self._context.progress.warning(f"no virtual board is used for {target.name}: {reason}")

    def _libraries(self, usual: Launcher, target: Target) -> tuple[Libraries, tuple[Path, ...]]:
        """The system's own need no toolchain's runtime."""
        own = usual.libraries.stand_in and programs.userland(target, self._context)
        if own:
            return Libraries(own, f"the libraries are those of {target.system.description}"), ()
        return usual.libraries, usual.library_folders

    def _started(self, target: Target) -> _Running:
        from orchestrator.run.vm import broker, qemu_system, snapshot  # noqa: PLC0415 - slow

        if self._running and self._running.target == target:
            return self._running
        self.close()
        options, context = self._options, self._context
        made = hardware.hardware_for(target, options.memory, has_network=options.has_network)
        saved = snapshot.snapshot_of(made, context)
        with ExitStack() as stack:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="crossarm-vm-")))
            command = [*qemu_system.command(made, context), "-incoming", "defer"]
            qemu = stack.enter_context(qemu_system.started(command))
            qemu.resume(saved.state)
            serving = broker.Broker(qemu, folder, has_32_bit_kernel=target.board.arch is Arch.ARM)
            stack.enter_context(closing(serving))
            self._stack = stack.pop_all()
        features = machine.cpu_features(saved.cpuinfo)
        caveats = hardware.caveats(target, made, features, is_memory_chosen=bool(options.memory))
        self._running = _Running(target, made, tuple(caveats), folder, serving)
        return self._running
