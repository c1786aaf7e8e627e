"""Keying a compile by all that it reads, or leaving it uncached; and ccache's remote storage."""

import os
import re
import tempfile
import threading
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from orchestrator.host.cache import Cache
from orchestrator.host.progress import Progress
from orchestrator.toolchain.stable_paths import StablePaths

OPAQUE_FLAGS = (
    *("-B*", "-wrapper", "-specs*", "--specs*", "-fplugin*", "-fpass-plugin*"),
    *("-Xassembler", "-Wa,*@*", "-Wa,*.s", "-Wa,*.S"),
)
"""They bring in programs or files that the preprocessor does not list."""

_JOINT = '("[[:space:]]*")*'  # C joins strings that follow each other
ASSEMBLER_READS = f"{_JOINT.join('incbin')}|[.]{_JOINT}{_JOINT.join('include')}([^[:alnum:]_(]|$)"
"""The directives by which an assembler opens a file, in preprocessed text."""

ONLY_OUTSIDE = "outside-the-wrapper"

_POLL_SECONDS = 0.5
_FAILURES = ("remote_storage_error", "remote_storage_timeout")
_ANSWERS = ("remote_storage_read_hit", "remote_storage_write")
_FAILURES_IN_A_ROW = 3


def without_outer_caches(env: Mapping[str, str]) -> dict[str, str]:
    """Many projects put a ccache or sccache of their own before the compiler, which would answer
    without asking the wrapper. The wrapper knows this value, and lifts it for its own ccache."""
    return {"CCACHE_DISABLE": ONLY_OUTSIDE, **env, "SCCACHE_RECACHE": "1"}


def name_edits(paths: StablePaths | None, cache: Cache) -> str:
    """A sed script for sha256sum's lines. The cache may be anywhere. The name that another whole
    path gets in the output depends on where the project is."""
    edits = [(f"{cache.folder()}/", "")]
    if paths and paths.project:
        edits.append((f"{paths.surroundings}/", f"{paths.project}:"))
    return ";".join(f"s#  {_literal(old)}#  {_literal(new)}#" for old, new in edits)


def _literal(text: str) -> str:
    return re.sub(r"[\\&#.*\[^$]", r"\\\g<0>", text)


class _RemoteMonitor:
    """Each ccache starts afresh, so a server that hangs would delay every compile."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.counters: Counter[str] = Counter()
        self._read = self._in_a_row = 0

    def until(self, ended: threading.Event) -> None:
        while not ended.wait(_POLL_SECONDS):
            self.catch_up()

    def catch_up(self) -> None:
        with (self.folder / "counters").open("rb") as file:
            file.seek(self._read)
            whole_lines, newline, _ = file.read().rpartition(b"\n")
        self._read += len(whole_lines + newline)
        for name in whole_lines.decode(errors="replace").splitlines():
            self.counters[name] += 1
            self._in_a_row = 0 if name in _ANSWERS else self._in_a_row + (name in _FAILURES)
            if self._in_a_row >= _FAILURES_IN_A_ROW:
                (self.folder / "remote").unlink(missing_ok=True)


@contextmanager
def remote_storage(address: str, folder: Path, progress: Progress) -> Iterator[None]:
    """Offer it to the compiles that read the settings in `folder`. Its address is kept private,
    and it is given up once it fails."""
    monitor, ended = _RemoteMonitor(folder), threading.Event()
    thread = threading.Thread(target=monitor.until, args=(ended,), daemon=True)
    (folder / "counters").touch()
    with tempfile.TemporaryFile(buffering=0) as nameless:
        nameless.write(os.fsencode(address) + b"\n")
        (folder / "remote").symlink_to(f"/proc/{os.getpid()}/fd/{nameless.fileno()}")
        thread.start()
        try:
            yield
        finally:
            ended.set()
            thread.join()
            (folder / "remote").unlink(missing_ok=True)
    monitor.catch_up()
    if hits := monitor.counters["remote_storage_hit"]:
        progress.note(f"objects from ccache's remote storage: {hits}")
    if any(monitor.counters[name] for name in _FAILURES):
        progress.warning(
            "ccache's remote storage failed, so files were compiled without it: "
            "check that its server is up, and the address and password in CROSSARM_CCACHE_REMOTE"
        )
