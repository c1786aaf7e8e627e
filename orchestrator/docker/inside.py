"""The steps that the build image's Dockerfile runs. Each leaves the same files every time.

python -m orchestrator.docker.inside tools|share|restore
"""

import json
import os
import re
import sys
from pathlib import Path

from orchestrator.config.context import Context
from orchestrator.config.pins import Pin
from orchestrator.host import atomic, download
from orchestrator.host.cache import PREINSTALLED
from orchestrator.host.errors import CrossarmError
from orchestrator.host.settings import Settings
from orchestrator.packages import conan_store
from orchestrator.toolchain import pinned

PINS = "pins.json"

_OF_THE_INSTALLATION = ("url", "extracted_package_dir", "link", "paths_data")
_ARCHIVES, _RESTORED = Path("/tmp/dependencies"), Path("/tmp/restored")


def _with_home(context: Context, home: str) -> Context:
    return Context(context.settings.with_variables(CROSSARM_HOME=home, CROSSARM_PREINSTALLED=""))


def _install_tools(context: Context) -> None:
    download.files_by_hash(context.cache).mkdir(parents=True)
    _share_folders(context)
    context = _with_home(context, context.settings.variables[PREINSTALLED])
    for pin in json.loads((context.cache.home / PINS).read_bytes()):
        _forget_installation(pinned.install(Pin(**pin), context) / "conda-meta")
    atomic.remove(context.cache.folder("logs"))
    _remove_bookkeeping(context.cache.folder("tools"))
    for path in context.cache.folder("tools").glob("*"):
        _allow(path, 0o4)


def _forget_installation(records: Path) -> None:
    """When and from which scratch folder. What a package is stays, as an SBOM tells it."""
    atomic.remove(records / "history")
    for path in records.glob("*.json"):
        record = json.loads(path.read_bytes())
        kept = {key: value for key, value in record.items() if key not in _OF_THE_INSTALLATION}
        path.write_text(json.dumps(kept | {"files": sorted(kept["files"])}, sort_keys=True))


def _share_folders(context: Context) -> None:
    """The image may be run as any user."""
    _remove_bookkeeping(context.cache.folder())
    for folder, _, _ in os.walk(context.cache.home):
        Path(folder).chmod(0o777)


def _restore_packages(context: Context) -> None:
    cache = _with_home(context, str(_RESTORED)).cache
    conan_store.restore(cache.folder("conan"), sorted(_ARCHIVES.iterdir()))
    _remove_bookkeeping(cache.folder())
    _allow(_RESTORED, 0o6)


def _remove_bookkeeping(folder: Path) -> None:
    """Locks, and records of contents."""
    for path in folder.glob(".*"):
        atomic.remove(path)


def _allow(top: Path, rights: int) -> None:
    """To everyone; and to run or enter what its owner may."""
    for path in (top, *top.rglob("*")):
        if not path.is_symlink():
            mode = path.stat().st_mode
            path.chmod(mode | (rights | mode >> 6 & 1) * 0o111)


if __name__ == "__main__":
    steps = {"tools": _install_tools, "share": _share_folders, "restore": _restore_packages}
    try:
        steps[sys.argv[1]](Context(Settings({**os.environ, "CROSSARM_OFFLINE": "1"})))
    except CrossarmError as error:
        # The log goes with the failed step's container.
        log = re.search(r"\n  log: (.*)", error.message)
        sys.exit(Path(log[1]).read_text()[-4000:] if log else error.message)
