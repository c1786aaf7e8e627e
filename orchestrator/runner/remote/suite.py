"""CTest's tests on a board. CTest stays on this machine, so the tests' properties still hold."""

import os
import shlex
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from orchestrator.host import process
from orchestrator.runner import ctest
from orchestrator.runner.remote.jobs import Site
from orchestrator.runner.results import Result

# CTest must see a crash as one, or WILL_FAIL would let it pass.
_PASS_ON_SIGNAL = """
status=$?
ulimit -c 0
if [ $status -gt 128 ] && [ $status -lt 160 ]; then kill -$((status - 128)) $$; fi
exit $status
"""


@dataclass(frozen=True)
class BoardTest:
    program: Path
    """The file of this machine that was copied."""
    arguments: tuple[str | PurePosixPath, ...]
    """A path is a place in the site's folder."""
    library_folders: tuple[PurePosixPath, ...]


def run_suite_on_board(
    suite: ctest.Suite,
    tests: Mapping[int, BoardTest],
    site: Site,
    variables: Mapping[str, str],
    timeout: float,
    on_line: Callable[[str], None],
) -> list[Result]:
    """`tests` go by their index in the suite. Those that it lacks are skipped."""
    with tempfile.TemporaryDirectory(prefix="crossarm-run-") as scratch:

        def change(index: int) -> ctest.Change:
            if index not in tests:
                return ctest.Change((), {"DISABLED": "TRUE"})
            own = dict(entry.partition("=")[::2] for entry in suite.tests[index].environment)
            starter = Path(scratch, f"{index}.sh")
            starter.write_bytes(_starter(site, index, tests[index], {**variables, **own}))
            return ctest.Change(("/bin/sh", starter), {})

        driver = ctest.Driver(
            site.target.board, Path(scratch), change, lambda index, _signal: site.take(str(index))
        )
        results = ctest.drive(suite, driver, {}, timeout, on_line)
    site.check_connection()
    return results


def _starter(site: Site, index: int, test: BoardTest, variables: dict[str, str]) -> bytes:
    arguments = [
        word if isinstance(word, str) else str(site.folder / word) for word in test.arguments
    ]
    if folders := [str(site.folder / folder) for folder in test.library_folders]:
        variables["LD_LIBRARY_PATH"] = ":".join(folders)
    argv = site.connection.command(site.script(str(index), test.program, arguments, variables))
    # The build's search path for libraries is not meant for this machine's ssh.
    restore = f"export LD_LIBRARY_PATH={shlex.quote(os.environ.get('LD_LIBRARY_PATH', ''))}"
    return os.fsencode(f"{restore}\n{process.quote(argv)} </dev/null{_PASS_ON_SIGNAL}")
