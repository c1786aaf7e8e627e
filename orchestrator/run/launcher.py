"""How a program is started for a target: directly, or under QEMU with the board's CPU."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

# These would load the build machine's libraries into the emulator or the program.
_HOST_ONLY = ("LD_LIBRARY_PATH", "LD_PRELOAD")


@dataclass(frozen=True)
class Emulator:
    program: Path
    cpu: str
    root: Path
    """Holds the loader and the C library."""
    options: tuple[str, ...] = ()
    switches: tuple[str, ...] = ()
    """Properties of the CPU, such as sve=off."""
    cpu_plugin: Path | None = None
    """Takes from the CPU what the board's lacks."""
    children_plugin: Path | None = None
    """Starts the programs that a program starts under QEMU too."""

    @property
    def command(self) -> list[str]:
        # QEMU's default CPU has every extension, which would hide illegal instructions.
        argv = [str(self.program), "-cpu", ",".join((self.cpu, *self.switches))]
        argv += ["-L", str(self.root)]
        for plugin in filter(None, (self.cpu_plugin, self.children_plugin)):
            argv += ["-plugin", f"file={plugin}".replace(",", ",,")]
        return [*argv, *self.options]


@dataclass(frozen=True)
class Launcher:
    emulator: Emulator | None
    library_folders: tuple[Path, ...]
    place: str
    """Where the program runs, and on whose libraries."""
    loader: Path | None = None
    """Starts a native program on another C library than this machine's."""
    caveats: tuple[str, ...] = ()
    """Where the CPU or the pages are not the board's, as sentences."""

    @property
    def description(self) -> str:
        return ". ".join((self.place, *(each.removesuffix(".") for each in self.caveats)))

    @property
    def loader_prefix(self) -> list[str]:
        """In the environment, the folders would also reach this machine's own programs."""
        folders = os.pathsep.join(map(str, self.library_folders))
        return [str(self.loader), "--library-path", folders] if self.loader else []

    @property
    def prefix(self) -> list[str]:
        return self.command_prefix({})

    @property
    def variables(self) -> dict[str, str]:
        folders = os.pathsep.join(map(str, self.library_folders))
        return {"LD_LIBRARY_PATH": folders} if folders and not self.loader else {}

    def command_prefix(
        self, variables: Mapping[str, str], emulator_options: Sequence[str] = ()
    ) -> list[str]:
        """What goes before the program. `variables` reach the program, but not the emulator."""
        wanted = {**variables, **self.variables}
        settings = [f"{name}={value}" for name, value in wanted.items()]
        if self.emulator is None:
            return [*(["env", *settings] if settings else []), *self.loader_prefix]
        argv = [*self.emulator.command, *emulator_options]
        return [*argv, *(word for setting in settings for word in ("-E", setting))]

    def environment(self) -> dict[str, str]:
        if self.emulator is None:
            return dict(os.environ)
        env = {name: value for name, value in os.environ.items() if name not in _HOST_ONLY}
        # The leak checker stops threads with ptrace, which QEMU does not emulate.
        return env | {"ASAN_OPTIONS": f"detect_leaks=0:{env.get('ASAN_OPTIONS', '')}"}
