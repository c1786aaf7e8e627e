"""A package's version, from the manifest or from git. A later one must sort higher for apt."""

import re
from datetime import UTC, datetime
from functools import cmp_to_key

from debian.debian_support import version_compare

from orchestrator.config.bundles import DEBIAN_VERSION
from orchestrator.config.manifest import Manifest
from orchestrator.host import environment, tree
from orchestrator.host.errors import InputError
from orchestrator.host.progress import Progress
from orchestrator.host.settings import Settings
from orchestrator.packages import checkouts

UNVERSIONED = "0~0"

_STATE_IT = "write the version in crossarm.yaml, as in `version: 1.0.0`"
_WRITE_ONE = "start a package's version with a digit, and use letters, digits, ., +, ~ and -"
_RELEASE_TAG = re.compile(r"[vV]\d.*|\d+\.\d.*")
_PRERELEASE = re.compile(
    r"(?i)^((?:\d+:)?\d+(?:\.\d+)*)"
    r"(?:-(?!post)(?=[a-z])|[._]?(?=alpha|beta|rc|pre|dev|[ab]\d))([^+]*)"
)


def as_debian(text: str) -> str | None:
    """1.0-rc1 would sort after 1.0, so it becomes 1.0~rc1. None if dpkg would refuse it."""
    version = _PRERELEASE.sub(
        lambda found: f"{found[1]}~{found[2].lower().replace('-', '.')}",
        re.sub(r"^[vV](?=\d)", "", text),
    )
    version = re.sub(r"(?<=\d)[.-]?(?=post\d+$)", "+", re.sub("~+dev", "~~dev", version))
    return version if re.fullmatch(DEBIAN_VERSION, version) else None


def chosen(given: str | None, manifest: Manifest, settings: Settings, progress: Progress) -> str:
    """`given` is the command line's."""
    if given is not None:
        if (version := as_debian(given)) is None:
            raise InputError(f'--deb-version cannot be "{given}"', _WRITE_ONE)
        return version
    version = of_project(manifest, settings)
    if version == UNVERSIONED:
        progress.warning(
            "the project has no `version` in crossarm.yaml and no commit in git, so the package's"
            f" is {version}; apt takes the next one for an upgrade only if it has a version"
        )
    elif version.endswith(".dirty") and manifest.version is None:
        progress.warning(
            f"uncommitted changes all get the version {version}, so apt cannot tell them apart;"
            " commit them, or install with --reinstall"
        )
    return version


def of_project(manifest: Manifest, settings: Settings) -> str:
    if (written := manifest.version) is None:
        return _from_git(manifest, settings)
    if (version := as_debian(written.text())) is None:
        raise written.invalid(_WRITE_ONE)
    return version


def _from_git(manifest: Manifest, settings: Settings) -> str:
    """The count orders commits after a tag, and the time orders one that replaces another."""
    if not (tree.repository_of(manifest.folder) / ".git").exists():
        return UNVERSIONED
    if environment.find_program("git") is None:
        raise InputError("the package's version comes from git, which is not installed", _STATE_IT)

    def git(*arguments: str) -> str:
        done = checkouts.git(manifest.folder, settings, "--no-optional-locks", *arguments)
        if done.status != 0:
            said = done.stderr.strip().partition("\n")[0]
            raise InputError(f"git cannot tell the package's version: {said}", _STATE_IT)
        return done.stdout.strip()

    if not git("rev-parse", "--revs-only", "HEAD") or not git("ls-tree", "HEAD"):
        return UNVERSIONED  # nothing of the project is committed
    tags = filter(_RELEASE_TAG.fullmatch, git("tag", "--merged=HEAD", "--no-column").split())
    # With its hyphen, 1.0-2 would sort before the commits that follow 1.0.
    releases = {v.replace("-", "+r"): tag for tag in tags if (v := as_debian(tag))}
    release = max(releases, key=cmp_to_key(version_compare), default=None)
    since = [f"^refs/tags/{releases[release]}"] if release else []
    count = int(git("rev-list", "--count", "HEAD", *since, "--"))
    if count and git("rev-parse", "--is-shallow-repository") == "true":
        raise InputError(
            "the package's version comes from git's history, and this clone is shallow",
            f"run `git fetch --unshallow --tags`, or {_STATE_IT}",
        )
    is_edited = bool(git("status", "--porcelain", "--untracked-files=no", "--", "."))
    if release and not count and not is_edited:
        return release
    seconds, commit = git("rev-list", "-1", "--timestamp", "HEAD", "--").split()
    time = datetime.fromtimestamp(int(seconds), UTC).strftime("%Y%m%d%H%M%S")
    start = f"{release}+" if release else "0~"
    return f"{start}{count}.{time}.g{commit[:7]}" + ".dirty" * is_edited
