"""The scripts that carry compiles to distcc's workers, and what distcc tells of them."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from orchestrator.config.context import Context
from orchestrator.host import environment, sharing, templates
from orchestrator.host.cache import Cache
from orchestrator.host.sharing import Worker
from orchestrator.toolchain.files import Files, Link, Script
from orchestrator.toolchain.model import Toolchain

NAME_PARTS = 3
"""PIN-DIGEST/bin/NAME: the end of a compiler's path, by which a worker knows it in any cache."""
INSTALL_HINT = "install the system's package distcc, as with `apt-get install distcc`"

_PROGRAM_FLAGS = (
    *("@*", "-B*", "--pref*", "-specs*", "--sp*", "-wrapper*", "--wrap*", "--for-*"),
    *("-fplugin*", "--plugin*", "-iplugindir*"),
)
# These read or write further files, or leave marks of the command or the machine in the object.
_LOCAL_FLAGS = (
    *_PROGRAM_FLAGS,
    *("-", "-S", "-x*", "-X*", "-Wp,*", "-Wa,-a*", "-Wa,-I*", "-m*=native", "-save-temps*"),
    *("-fsyntax-only", "-Winvalid-pch", "-fpch-*", "-fmodule*", "-fdeps-*", "-finput-charset*"),
    *("-flto*", "-g3", "-ggdb3", "-gsplit-dwarf", "-grecord-*", "-frecord-*", "--coverage"),
    *("-fprofile-*", "-fauto-profile*", "-fbranch-probabilities", "-ftest-coverage", "-fdump-*"),
    *("-fstack-usage", "-fcallgraph-info*", "-fopt-info*", "-fsave-optimization-record"),
)
_OPTIONS_WITH_VALUES = (
    *("-D", "-U", "-I", "-MF", "-MT", "-MQ", "--param", "--sysroot", "-isysroot"),
    *("-include", "-imacros", "-isystem", "-iquote", "-idirafter"),
)
_COMPILED = re.compile(r" compiled on \S+ in ")
_BACKOFF_SECONDS = 60


def find(name: str) -> Path | None:
    """conda-forge has no distcc to pin. It only carries files, so any version gives equal bytes."""
    return environment.find_program(name, f"/usr/sbin/{name}")


def is_pinned_gcc(toolchain: Toolchain, cache: Cache) -> bool:
    """The only kind whose path says what it is."""
    return any(map(toolchain.program("gcc").match, _pinned_compilers(cache)))


def client_files(
    folder: Path, distcc: Path, workers: Sequence[Worker], jobs: int, cache: Cache
) -> Files:
    values = {
        "folder": folder,
        "hosts": _hosts(workers, jobs),
        "pinned_compilers": _pinned_compilers(cache),
        "local_flags": _LOCAL_FLAGS,
        "options_with_values": _OPTIONS_WITH_VALUES,
    }
    scripts = {
        name: Script(templates.render(f"sharing/{name}.sh.j2", **values))
        for name in ("distribute", "gather", "link")
    }
    return {**scripts, "distcc": Link(distcc)}


def client_variables(log: Path, jobs: int, context: Context) -> dict[str, object]:
    """The slots are locks in one folder, so every cell and every crossarm shares them."""
    _state(context.cache).mkdir(parents=True, exist_ok=True)
    return {
        "DISTCC_DIR": _state(context.cache),
        "DISTCC_HOSTS": _hosts((), jobs),
        "DISTCC_LOG": log,
        "DISTCC_IO_TIMEOUT": sharing.worker_timeout(context.settings),
        "DISTCC_PAUSE_TIME_MSEC": 100,
    }


def compiles_on_workers(log: Path) -> int:
    with log.open(errors="replace") as lines:
        return sum(1 for line in lines if _COMPILED.search(line))


def failed_workers(workers: Iterable[Worker], since: float, cache: Cache) -> list[Worker]:
    """Those whose last compile could not be done there. distcc avoids them for a minute."""
    found = []
    for worker in workers:
        host, _, port = worker.address.rpartition(":")
        with suppress(OSError):
            mark = _state(cache) / "lock" / f"backoff_tcp_{host.strip('[]')}_{port}_0"
            if mark.stat().st_mtime > since - _BACKOFF_SECONDS:
                found.append(worker)
    return found


def worker_files(toolchains: Iterable[Toolchain]) -> Files:
    """A script for each compiler, under the name that clients know it by."""
    compilers = (each.program(name) for each in toolchains for name in ("gcc", "g++"))
    return {
        "/".join(compiler.parts[-NAME_PARTS:]): Script(
            templates.render(
                "sharing/compiler.sh.j2", compiler=compiler, program_flags=_PROGRAM_FLAGS
            )
        )
        for compiler in compilers
    }


def _pinned_compilers(cache: Cache) -> list[str]:
    return [f"{cache.folder('tools')}/{each}gcc-*/bin/*" for each in ("", "drivers-*/")]


def _hosts(workers: Sequence[Worker], jobs: int) -> str:
    """A few more slots for preprocessing, or compiles here would leave the workers idle."""
    limits = [f"--localslots={jobs}", f"--localslots_cpp={jobs + max(1, jobs // 4)}"]
    slots = [f"{each.address}/{each.slots},lzo" for each in workers]
    return " ".join([*limits, *slots, f"localhost/{jobs}"])


def _state(cache: Cache) -> Path:
    return cache.folder("sharing", "distcc")
