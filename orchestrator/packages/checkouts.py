"""Checkouts of the user's sources: making one with git, and which files one holds."""

import os
import re
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path

from orchestrator.config import lock as lock_file
from orchestrator.config.archives import GitCommit
from orchestrator.contract.guards import is_host_path
from orchestrator.host import environment, process, tree, trust
from orchestrator.host.errors import WorkError
from orchestrator.host.settings import Settings

_SET_BY_GIT_HOOKS = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")
# git runs in the background, where a question of ssh's on the terminal would stop it for good.
_NO_QUESTIONS = {"GIT_TERMINAL_PROMPT": "0", "SSH_ASKPASS_REQUIRE": "force"}
_LOCAL_ONLY = ("-c", "protocol.allow=never", "-c", "protocol.file.allow=user")


def contents(root: Path, settings: Settings) -> dict[str, Path]:
    """A link that leaves the checkout gives way to what it leads to, so that edits there count."""
    found = {}
    for name in _checkout_files(root, settings):
        path = root / name
        if path.name == lock_file.NAME:  # it holds this archive's hash
            continue
        if not (path.is_symlink() and _leaves(root, name) and path.exists()) or _is_hosts(path):
            found[name] = path
        elif not path.is_dir():
            found[name] = path.resolve()
        elif not root.is_relative_to(path.resolve()):
            behind = (inner for inner in tree.walk(path) if (path / inner).is_file())
            found |= {f"{name}/{inner}": (path / inner).resolve() for inner in behind}
    return found


def _is_hosts(link: Path) -> bool:
    """A copy of this machine's headers would get past the compiler's wrapper."""
    return is_host_path(link.resolve()) and not is_host_path(link)


def _leaves(root: Path, link: str) -> bool:
    place = os.path.normpath(Path(link).parent / (root / link).readlink())
    return place.partition("/")[0] in ("", "..")


def _checkout_files(root: Path, settings: Settings) -> list[str]:
    """In a git checkout, what git ignores is left out: the user's own builds lie there. So are
    crossarm's, ignored or not."""
    if not (root / ".git").exists() or environment.find_program("git") is None:
        return sorted(all_files(root))
    listing = git(root, settings, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
    listed, mark = set(filter(None, listing.stdout.split("\0"))), tree.BUILD_FOLDER_MARK
    builds = tuple(name.removesuffix(mark) for name in listed if name.endswith(f"/{mark}"))
    found = []
    for name in sorted(name for name in listed if not name.startswith(builds)):
        if (root / name).is_dir() and not (root / name).is_symlink():  # a submodule
            found += [
                f"{name.rstrip('/')}/{inner}" for inner in _checkout_files(root / name, settings)
            ]
        elif os.path.lexists(root / name):
            found.append(name)
    return found if listing.status == 0 else sorted(all_files(root))


def all_files(root: Path) -> Iterator[str]:
    for folder, folders, files in os.walk(root):
        here = Path(folder)
        links = [name for name in folders if (here / name).is_symlink()]
        folders[:] = [
            name
            for name in folders
            if name != ".git" and not (here / name / tree.BUILD_FOLDER_MARK).exists()
        ]
        yield from (str(here.relative_to(root) / name) for name in files + links if name != ".git")


def check_out(source: GitCommit, what: str, folder: Path, settings: Settings) -> None:
    """`what` is how messages name the commit."""
    if environment.find_program("git") is None:
        raise WorkError(f"fetching {what} needs git", "install git, or give a url and its sha256")

    folder.mkdir()
    run = partial(git, folder, settings, more=_trusted(folder, settings))

    def must(*arguments: str) -> None:
        if (finished := run(*arguments)).status != 0:
            settings.require_network(what)
            said = re.sub(r"(?<=://)[^/\s]*@|\?[^\s'=]*=[^\s']*", "", finished.stderr.strip())
            raise WorkError(
                f"cannot fetch {what}" + "".join(f"\n  | {line}" for line in said.splitlines()),
                "check the repository's address, that git reaches it without asking (through "
                "ssh-agent or a credential helper), and that the commit is pushed",
            )

    must("init", "--quiet")
    must("remote", "add", "--", "origin", source.repository)
    is_fetched = run("fetch", "--quiet", "--depth=1", "origin", source.commit).status == 0
    if not is_fetched:
        must("fetch", "--quiet", "--tags", "origin")  # not every server gives out one commit
    must("checkout", "--quiet", "FETCH_HEAD" if is_fetched else source.commit)
    must("submodule", "update", "--quiet", "--init", "--recursive")


def archival(folder: Path, settings: Settings) -> str:
    """The .git_archival.txt of a commit that `check_out` fetched, which needs its history."""
    run = partial(git, folder, settings, more=_trusted(folder, settings))
    deepen = ["--unshallow"] * (folder / ".git" / "shallow").exists()
    run("fetch", "--quiet", "--tags", *deepen, "origin")
    fields = "node: %H%nnode-date: %cI%ndescribe-name: %(describe:tags=true,match=*[0-9]*)"
    return run("log", "-1", f"--format={fields}").stdout


def _trusted(folder: Path, settings: Settings) -> dict[str, str]:
    """The variable overrules git's own configuration, so what that names goes into the bundle."""
    query = ("config", "--null", "--type=path", "--get-regexp", r"^http\.(.*\.)?sslcainfo$")
    entries = git(folder, settings, *query).stdout.split("\0")[:-1]
    own = (Path(each.partition("\n")[2]) for each in entries)
    return {"GIT_SSL_CAINFO": str(trust.bundle(settings, *own))}


def git(
    folder: Path, settings: Settings, *arguments: str, more: Mapping[str, str] = {}
) -> process.Finished:
    env = {name: value for name, value in os.environ.items() if name not in _SET_BY_GIT_HOOKS}
    argv = ["git", "-c", "core.autocrlf=false", *(_LOCAL_ONLY * settings.is_offline), *arguments]
    env = {"SSH_ASKPASS": "false", **env, **more, **_NO_QUESTIONS}
    return process.capture(argv, env=env, cwd=folder)
