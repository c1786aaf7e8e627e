"""The command in a new process that has its imports already, which are half of a small build."""

import multiprocessing
import os
import sys
import tempfile
from pathlib import Path

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(
    [
        *("pytest", __name__, "orchestrator.cli.build", "orchestrator.cli.bundle"),
        *("orchestrator.build.stage.audit", "orchestrator.bundle.contents"),
        "orchestrator.audit.rules.instruction_set",
    ]
)


def crossarm(*arguments, env):
    """It must succeed. Returns its standard output."""
    with tempfile.TemporaryDirectory() as folder:
        streams = Path(folder, "out"), Path(folder, "errors")
        words = list(map(str, arguments))
        child = _CONTEXT.Process(target=_main, args=(words, os.environ | env, streams))
        child.start()
        child.join()
        assert child.exitcode == 0, streams[1].read_text()
        return streams[0].read_text()


def _main(arguments, env, streams):
    from orchestrator.cli.main import main

    for number, path in enumerate(streams, 1):
        os.dup2(os.open(path, os.O_WRONLY | os.O_CREAT), number)
    os.environ.clear()
    os.environ.update(env)
    sys.argv = ["crossarm", *arguments]
    main()
