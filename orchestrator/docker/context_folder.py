"""An image's context, written to a folder of the user's."""

from pathlib import Path, PurePosixPath

from orchestrator.docker.image_context import BuildContext, Script
from orchestrator.host import outputs, records
from orchestrator.host.output_folder import File, Link, OutputFolder
from orchestrator.host.outputs import OutputState
from orchestrator.host.progress import Progress

_RECORD = ".crossarm-context.json"


def check(folder: Path, *, force: bool) -> None:
    """The files' names are known only after the work, so the folder must be free or ours."""
    outputs.check(folder.resolve(), _recognise, force=force)
    output, former = _opened(folder, force=force)
    output.check(former)


def write(files: BuildContext, folder: Path, progress: Progress, *, force: bool = False) -> None:
    """Of what the folder holds, only the files of the last context go."""
    output, former = _opened(folder, force=force)
    output.write({name: _entry(content) for name, content in files.items()}, progress, former)
    for up in {up for name in files for up in PurePosixPath(name).parents[:-1]}:
        (folder / up).chmod(0o755)


def _recognise(folder: Path) -> OutputState:
    if records.read(folder / _RECORD):
        return OutputState.OWN
    return (
        OutputState.NOTHING
        if folder.is_dir() and not any(folder.iterdir())
        else OutputState.FOREIGN
    )


def _opened(folder: Path, *, force: bool) -> tuple[OutputFolder, list[str]]:
    """With the names of the last context. The first release recorded nothing else."""
    listed = set(records.read(folder / _RECORD).get("files", ()))

    def unrecorded(path: Path) -> OutputState:
        return (
            OutputState.UNSEALED if str(path.relative_to(folder)) in listed else OutputState.FOREIGN
        )

    output = OutputFolder(folder, _RECORD, unrecorded, force)
    return output, sorted(listed | output.recorded().keys())


def _entry(content: Path | str | Script) -> File | Link:
    if isinstance(content, Script):
        return File(content.text.encode(), 0o755)
    if isinstance(content, str):
        return File(content.encode(), 0o644)
    if content.is_symlink():
        return Link(content.readlink())
    return File(content, 0o755 if content.stat().st_mode & 0o100 else 0o644)
