"""What a container gets of this machine. Every folder has the same path inside, so that messages,
arguments and the manifest mean the same there."""

import glob
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from orchestrator.config import image, targets
from orchestrator.config.manifest import Manifest
from orchestrator.docker.engine import Mount
from orchestrator.host import tree
from orchestrator.host.errors import InputError
from orchestrator.host.settings import Settings

_PASSED_ON = ("CROSSARM_JOBS", "SOURCE_DATE_EPOCH", "TZ")
_IMAGES_OWN = (
    *("/bin", "/dev", "/etc", "/lib", "/lib64", "/proc", "/sbin", "/sys", "/usr/bin", "/usr/lib"),
    *("/usr/local/bin", "/usr/local/lib", "/opt/crossarm", "/var/cache/crossarm"),
)


@dataclass(frozen=True)
class Shared:
    mounts: tuple[Mount, ...]
    env: Mapping[str, str]


def shared(
    manifest: Manifest, target_names: Sequence[str], writes: Iterable[Path], settings: Settings
) -> Shared:
    """`writes` holds the files and folders that the command line asks for."""
    project, named = manifest.folder, manifest.named_paths()
    named += targets.files_of(target_names)
    named += [path for path in project.iterdir() if path.is_symlink()]
    named.append(tree.repository_of(project))  # compilers name its other files from its top
    read = {place for path in named for place in _places(path) if not _is_the_images(place)}
    read |= {place for path in image.mounts(manifest.image) for place in _places(path)}
    written = {project, (project / "build").resolve()}
    written |= {place for path in writes for place in _places(_folder_for(path.absolute()))}
    mounts = [_mount(path, is_writable=True) for path in _outermost(written, ())]
    mounts += [_mount(path, is_writable=False) for path in _outermost(read, written)]
    env = {name: settings.variables[name] for name in _PASSED_ON if name in settings.variables}
    taken = {
        name: os.environ[name]
        for name in sorted((manifest.variables - {"PATH"}).intersection(os.environ))
    }
    return Shared(tuple(mounts), env | taken)


def _folder_for(path: Path) -> Path:
    """A file cannot be mounted, as it is replaced rather than written."""
    return next(each for each in (path, *path.parents) if each.is_dir())


def _places(path: Path) -> set[Path]:
    """As it is written and as it really is. Of a pattern, the folder that it starts from."""
    plain = Path(os.path.normpath(path))
    while not os.path.lexists(plain) and glob.escape(str(plain)) != str(plain):
        plain = plain.parent
    return {plain, plain.resolve()} if os.path.exists(plain) else set()  # noqa: PTH110


def _outermost(paths: set[Path], mounted: Iterable[Path]) -> list[Path]:
    found: list[Path] = []
    for path in sorted(paths):
        if not any(path.is_relative_to(up) for up in (*mounted, *found)):
            found.append(path)
    return found


def _is_the_images(path: Path) -> bool:
    return any(path.is_relative_to(own) or Path(own).is_relative_to(path) for own in _IMAGES_OWN)


def _mount(path: Path, *, is_writable: bool) -> Mount:
    if any(Path(own).is_relative_to(path) for own in _IMAGES_OWN):
        raise InputError(
            f"{path} cannot be shared with a container, as it would hide the image's own files",
            "move what the project needs from there to a folder of its own, or leave out --docker",
        )
    return Mount(path.resolve(), path, is_writable)
