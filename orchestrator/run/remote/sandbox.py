"""A sandbox for tests on a board. Its files are copies of those that were sent, so no run of the
tests finds what an earlier one wrote."""

import os
import shlex
import socket
import tempfile
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path, PurePosixPath

from orchestrator.host import process
from orchestrator.host.digest import digest
from orchestrator.host.errors import WorkError
from orchestrator.host.progress import Progress
from orchestrator.run.remote.copying import copy_changes
from orchestrator.run.remote.folder import HANDLER, RemoteFolder
from orchestrator.run.sandbox import Files, Job, Launch

_STORE = "test-files"
_JOB, _MARK = "test", ".crossarm-mark"
# A board may have no room for a second model. If a test changes one, it is sent again.
_LINKED_FROM_BYTES = 16 << 20
_SURVEY = f"""
walk() {{
    for path in "$1"/* "$1"/.[!.]* "$1"/..?*; do
        if [ -h "$path" ]; then printf 'same %s\\0' "$path"
        elif [ -d "$path" ]; then printf 'folder %s\\0' "$path"; walk "$path"
        elif ! [ -f "$path" ]; then :
        elif [ {_MARK} -nt "$path" ]; then printf 'same %s\\0' "$path"
        else printf 'changed %s\\0' "$path"
        fi
    done
}}
printf '\\0'
for top in *; do [ ! -d "$top" ] || walk "$top"; done
"""
_STATES = {"same": False, "changed": True, "folder": None}


class BoardSandbox:
    def __init__(self, remote: RemoteFolder, linked: PurePosixPath | None = None) -> None:
        """`linked` is a folder of the stage with too many files to copy for every run."""
        self._linked = linked
        self._remote, self._connection = remote, remote.connection
        self._sent = {path: remote.folder / place for place, path in remote.files.items()}
        self._store = remote.folder / _STORE
        self._stored: dict[Path, tuple[int, ...]] = {}
        self._running = 0
        # One machine's commands take turns, so this also replaces what a killed one left.
        self.root = remote.folder / f".crossarm-tests-{digest(socket.gethostname())}"
        self.description = f"on {remote.connection.address}, in {remote.folder}"
        self.caveats: Sequence[str] = ()
        root = _word(self.root)
        self._connection.run(f"rm -rf {root} && mkdir {root}", "make a folder")
        self._handler = {place: path for place, path in remote.files.items() if place == HANDLER}
        self.change((), self._handler)
        if linked:
            link = f"ln -s {_word(remote.folder / linked)} {_word(linked)}"
            self._in_root(f"mkdir -p {_word(linked.parent)} && {link}", "make a folder")

    def expect(self, files: Collection[Path], progress: Progress) -> None:
        states = {path: _state(path) for path in files if path not in self._sent}
        if due := {path: now for path, now in states.items() if self._stored.get(path) != now}:
            places = {_stored_as(path): path for path in due}
            copy_changes(
                self._connection,
                _word(self._store),
                places,
                progress,
                only_adds=True,
                python=self._remote.python,
            )
            self._stored |= due

    def change(self, gone: Collection[PurePosixPath], new: Files) -> None:
        if linked := self._linked:
            new = {place: path for place, path in new.items() if not place.is_relative_to(linked)}
        if not (gone or new):
            return
        self.expect([path for path in new.values() if path], Progress())
        folders = {place.parent if path else place for place, path in new.items()}
        script = [f"{{ rmdir {w} || rm -f {w}; }} 2>/dev/null" for w in map(_word, sorted(gone))]
        script.reverse()
        script += [f"mkdir -p {_word(folder)} || exit" for folder in sorted(folders)]
        for place, path in new.items():
            if path:
                sent = self._sent.get(path, self._store / _stored_as(path))
                script.append(f"{{ {_copy_command(path, _word(sent), _word(place))}; }} || exit")
        self._in_root("\n".join([*script, ":"]), "lay out the tests' files")

    @contextmanager
    def running(self, job: Job) -> Iterator[Launch]:
        program = job.files[job.program]
        files = {job.program: program, **job.files, **self._handler}
        remote = RemoteFolder(self._connection, self._remote.target, self.root, files)
        remote = replace(remote, cwd=job.cwd, origin=self._remote, python=self._remote.python)
        script = remote.script(_JOB, program, job.arguments, job.variables)
        if not self._running:
            script = f": >{_word(self.root / _MARK)}; {script}"
        launch = Launch(self._connection.command(script), dict(os.environ), str(Path.cwd()), True)
        self._running += 1
        try:
            yield launch
            if launch.status and launch.status > 0 and not remote.has_ended(_JOB):
                raise remote.broken(program.name)
            if launch.status:
                launch.record = remote.take(_JOB)
        finally:
            self._running -= 1
            if launch.status != 0:
                remote.clear()

    def survey(self) -> dict[PurePosixPath, bool | None]:
        _, *entries, _ = self._in_root(_SURVEY, "list the tests' files").split("\0")
        pairs = (entry.partition(" ") for entry in entries)
        return {PurePosixPath(place): _STATES[state] for state, _, place in pairs}

    def fetch(self, place: PurePosixPath, destination: Path) -> None:
        # The login may print something of its own first, so the size comes last.
        file = _word(self.root / place)
        mode = f"if [ -x {file} ]; then echo x; else echo -; fi"
        script = f"cat {file} && printf %20s $(wc -c <{file}) && {mode}"
        with tempfile.TemporaryFile(dir=destination.parent) as whole:
            argv = self._connection.command(script)
            if process.stream(argv, lambda _line: None, env=os.environ, stdout=whole) != 0:
                raise WorkError(
                    f"cannot fetch {place} from {self._connection.address}",
                    "check the board's power and network, then try again",
                )
            end = whole.seek(-len("x\n") - 20, os.SEEK_END)
            size, is_program = int(whole.read(20)), whole.read(1) == b"x"
            whole.seek(max(end - size, 0))
            with destination.open("wb") as copy:
                while chunk := whole.read(min(1 << 20, end - whole.tell())):
                    copy.write(chunk)
        destination.chmod(0o755 if is_program else 0o644)

    def close(self) -> None:
        """What this run did not need is no longer kept."""
        stored = {_stored_as(path): path for path in self._stored if path.exists()}
        with suppress(WorkError):
            self._connection.run(f"rm -rf {_word(self.root)}", "remove the tests' files")
            copy_changes(self._connection, _word(self._store), stored, Progress())

    def _in_root(self, script: str, doing: str) -> str:
        return self._connection.run(f"cd {_word(self.root)} || exit\n{script}", doing)


def _state(path: Path) -> tuple[int, ...]:
    status = path.stat()
    return status.st_ino, status.st_size, status.st_ctime_ns


def _stored_as(path: Path) -> PurePosixPath:
    return PurePosixPath(digest(path))


def _copy_command(path: Path, sent: str, place: str) -> str:
    if path.is_symlink():
        return f"rm -f {place} && ln -s -- {shlex.quote(str(path.readlink()))} {place}"
    status = path.stat()
    copying = f"cat {sent} >{place}" + (f" && chmod 755 {place}" if status.st_mode & 0o111 else "")
    if status.st_size >= _LINKED_FROM_BYTES:
        copying = f"ln {sent} {place} 2>/dev/null || {{ {copying}; }}"
    return f"rm -f {place} && {{ {copying}; }}"


def _word(place: PurePosixPath) -> str:
    return shlex.quote(str(place))
