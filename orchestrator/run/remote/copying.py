"""Making a folder on a board hold given files, by sending only those that it lacks.

An index in the folder lists what was sent, with digests. A file enters it only once it is whole,
so an interrupted copy goes on where it stopped; and only files in it are ever removed.
"""

import hashlib
import json
import os
import re
import shlex
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath

from orchestrator.host.data import data_dir
from orchestrator.host.digest import file_sha256
from orchestrator.host.errors import InputError
from orchestrator.host.progress import Progress
from orchestrator.run.ssh import Connection

_INDEX, _PART = ".crossarm-index-v1", ".crossarm-part-$$"
_STALE = "-"
_UNSENDABLE = re.compile("[\n\ud800-\udfff]")
# A smaller file travels inside a script, which saves it a round trip of its own.
_INLINE_BYTES = 4096
_BATCH_BYTES = 16 << 20
_LIST = f"""
printf '\\n@folder %s\\n' "$(pwd -P)"
[ -f {_INDEX} ] || exit 0
while IFS= read -r line; do
    path=./${{line#* }}
    if [ -h "$path" ] || {{ [ -f "$path" ] && ! [ "$path" -nt {_INDEX} ]; }}
    then printf '%s\\n' "$line"
    else printf '%s\\n' "{_STALE} ${{line#* }}"
    fi
done <{_INDEX}
"""


@dataclass(frozen=True)
class Copied:
    folder: PurePosixPath
    sent: int
    sent_bytes: int
    unchanged: int


@dataclass(frozen=True)
class _File:
    place: str
    source: Path

    @cached_property
    def link(self) -> str | None:
        return str(self.source.readlink()) if self.source.is_symlink() else None

    @cached_property
    def size(self) -> int:
        return 0 if self.link else self.source.stat().st_size

    @property
    def is_program(self) -> bool:
        return not self.link and bool(self.source.stat().st_mode & 0o111)

    @cached_property
    def digest(self) -> str:
        if self.link:
            return "link" + hashlib.sha256(os.fsencode(self.link)).hexdigest()
        return "x" * self.is_program + file_sha256(self.source)


def copy_changes(
    connection: Connection,
    folder: str,
    files: Mapping[PurePosixPath, Path],
    progress: Progress,
    *,
    only_adds: bool = False,
    python: str | None = None,
) -> Copied:
    """`folder` is a word for the board's shell. The keys of `files` are places within it. An empty
    folder among them is made there. With the board's `python`, files travel many at a time, as a
    shell would take minutes over the thousands that Python packages have."""
    empty = [place for place, path in files.items() if path.is_dir() and not path.is_symlink()]
    wanted = {str(at): _File(str(at), source) for at, source in files.items() if at not in empty}
    if odd := next((place for place in map(str, files) if _UNSENDABLE.search(place)), None):
        raise InputError(f"the name {odd!r} cannot be sent to a board", "rename the file")
    listing = connection.run(f"mkdir -p {folder} && cd {folder} || exit\n{_LIST}", "make a folder")
    real, *lines = listing.rpartition("\n@folder ")[2].removesuffix("\n").split("\n")
    there = {place: digest for digest, _, place in (line.partition(" ") for line in lines)}
    kept = [file for place, file in wanted.items() if there.get(place) == file.digest]
    changed = [file for place, file in wanted.items() if there.get(place) != file.digest]
    total, enter = sum(file.size for file in changed), f"cd {shlex.quote(real)} || exit"
    others = {place: digest for place, digest in there.items() if place and place not in wanted}
    gone, entries = ({}, others) if only_adds else (others, {})
    entries |= {file.place: file.digest for file in kept}
    if changed or gone:
        with progress.step(f"Copying to {connection.address}", "bytes") as step:
            small = [f for f in changed if f.link or (f.size <= _INLINE_BYTES and not python)]
            script = [enter, *_cleanup_script(gone, entries, changed)]
            script += [
                f"{{ {_inline(file)} && {_install_command(file)}; }} || exit" for file in small
            ]
            connection.run("\n".join(script), "write the files")
            done = sum(file.size for file in small)
            rest = [f for f in changed if not f.link and (f.size > _INLINE_BYTES or python)]
            for batch in _batches(rest, _BATCH_BYTES if python else 0):
                if python and batch[1:]:
                    _send_batch(connection, enter, batch, python)
                else:
                    _send(connection, enter, batch[0])
                step.advance(done := done + sum(file.size for file in batch), total)
    if empty:
        connection.run(f"{enter}; mkdir -p {' '.join(map(_word, empty))}", "make a folder")
    return Copied(PurePosixPath(real), len(changed), total, len(kept))


def _cleanup_script(
    gone: Iterable[str], kept: Mapping[str, str], changed: list[_File]
) -> list[str]:
    """Removes what is no longer wanted, and makes room for the rest."""
    paths = [path for path in map(PurePosixPath, gone) if path.name and _is_inside(path)]
    emptied = sorted({folder for path in paths for folder in path.parents[:-1]}, reverse=True)
    folders = {PurePosixPath(file.place).parent for file in changed}
    # What is about to change stays listed, so that it is still removed if no copy completes.
    digests = {**kept, **{file.place: _STALE for file in changed}}
    entries = [f"{digest} {place}" for place, digest in digests.items()]
    return [
        *(f"rm -f {_word(path)}" for path in paths),
        *(f"rmdir {_word(folder)} 2>/dev/null" for folder in emptied),
        *(f"mkdir -p {_word(folder)} || exit" for folder in sorted(folders)),
        f"printf '%s\\n' {shlex.join(entries)} >{_PART} && mv -f {_PART} {_INDEX} || exit",
    ]


def _batches(files: Iterable[_File], most_bytes: int) -> Iterator[list[_File]]:
    batch, size = list[_File](), 0
    for file in files:
        if batch and size + file.size > most_bytes:
            yield batch
            batch, size = [], 0
        batch.append(file)
        size += file.size
    yield from [batch] * bool(batch)


def _send_batch(connection: Connection, enter: str, files: Sequence[_File], python: str) -> None:
    receiver = (data_dir("templates") / "runner" / "receive.py").read_text()
    script = f"{enter}; exec {shlex.join([python, '-I', '-S', '-c', receiver])} {_INDEX} {_PART}"
    with tempfile.TemporaryFile() as stream:
        for file in files:
            header = file.place, file.digest, file.size, file.is_program
            stream.write(json.dumps(header).encode() + b"\n")
            with file.source.open("rb") as contents:
                shutil.copyfileobj(contents, stream)
        stream.seek(0)
        connection.feed(script, stream, "write the files")


def _send(connection: Connection, enter: str, file: _File) -> None:
    # When a connection breaks, cat sees an ordinary end of its input.
    whole = f"cat >{_PART} && [ $(wc -c <{_PART}) -eq {file.size} ]"
    script = f"{enter}; {whole} && {_install_command(file)} || {{ rm -f {_PART}; exit 1; }}"
    with file.source.open("rb") as contents:
        connection.feed(script, contents, f"write {file.place}")


def _inline(file: _File) -> str:
    if file.link:
        return f"ln -s -- {shlex.quote(file.link)} {_PART}"
    escaped = "".join(f"\\{byte:03o}" for byte in file.source.read_bytes())
    return f"printf '{escaped}' >{_PART}"


def _install_command(file: _File) -> str:
    """By renaming, which also replaces a program that is running."""
    place, entry = _word(file.place), shlex.quote(f"{file.digest} {file.place}")
    steps = [f"chmod 755 {_PART}"] if file.is_program else []
    steps += [f"{{ [ ! -d {place} ] || rm {place}; }}"]  # or mv would follow a link to a folder
    steps += [f"mv -f {_PART} {place}", f"printf '%s\\n' {entry} >>{_INDEX}"]
    return " && ".join(steps)


def _is_inside(path: PurePosixPath) -> bool:
    return not path.is_absolute() and ".." not in path.parts


def _word(place: str | PurePosixPath) -> str:
    return shlex.quote(f"./{place}")
