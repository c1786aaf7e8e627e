"""Letting pip choose releases for a machine that it does not run on.

pip judges markers by its own machine, and runs an sdist's code to learn what it needs. So it is
given none of the real files. It gets an index on loopback with one stand-in for each release that
the board could install: an empty wheel, which lists the dependencies that hold on the board.
"""

import io
import json
import os
import secrets
import sys
import tempfile
import threading
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from urllib.parse import quote, unquote

from packaging.utils import canonicalize_name, parse_wheel_filename
from packaging.version import Version

from orchestrator.host import process
from orchestrator.host.errors import WorkError

_NOT_FOUND = "No matching distribution found for "
_DEPENDS = " depends on "
_LOOPBACK = "127.0.0.1"
_POLL_SECONDS = 0.02
_PIP = (
    *(sys.executable, "-P", "-m", "pip", "install", "--isolated", "--dry-run", "--no-input"),
    *("--ignore-installed", "--only-binary=:all:", "--no-cache-dir", "--progress-bar=off"),
    *("--disable-pip-version-check", "--retries=0", "--timeout=86400"),  # an answer may download
)
_WHEEL = "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
_SIGNS_OF_CONFLICT = ("ResolutionImpossible", _NOT_FOUND)
_EXPLAINING = ("The user requested", _DEPENDS, _NOT_FOUND)


@dataclass(frozen=True)
class Offer:
    """A release as pip is to see it."""

    version: Version
    is_yanked: bool = False


@dataclass(frozen=True)
class Problem:
    requirements: Sequence[str]
    constraints: Sequence[str]
    takes_prereleases: bool
    offers: Callable[[str], Sequence[Offer]]
    headers: Callable[[str, Version], Sequence[str]]
    """The lines of a release's METADATA after its name and version."""


class ConflictError(Exception):
    def __init__(self, lines: Sequence[str]) -> None:
        super().__init__()
        self.lines = tuple(lines)
        """pip's reasons."""

    def needs(self) -> Iterator[tuple[str, str]]:
        """Each requirement that they name, after the package that has it if that is said."""
        for line in self.lines:
            if line.startswith(_NOT_FOUND):
                written, _, user = line.removeprefix(_NOT_FOUND).partition(" (from ")
                yield user.removesuffix(")"), written
            elif _DEPENDS in line:
                yield line.partition(_DEPENDS)[::2]


def solve(problem: Problem) -> dict[str, Version]:
    if not problem.requirements:
        return {}
    failures: list[Exception] = []
    with tempfile.TemporaryDirectory() as scratch, _served(problem, failures) as address:
        folder = Path(scratch)
        (folder / "wanted").write_text("\n".join(problem.requirements))
        (folder / "limits").write_text("\n".join(problem.constraints))
        argv = [*_PIP, f"--index-url={address}"]
        argv += ["--target=target", "--report=report", "-r", "wanted", "-c", "limits"]
        argv += ["--pre"] * problem.takes_prereleases
        env = {k: v for k, v in os.environ.items() if not k.lower().endswith("_proxy")}
        env |= {"PIP_CONFIG_FILE": os.devnull, "NETRC": os.devnull, "NO_COLOR": "1"}
        finished = process.capture(argv, env=env, cwd=folder)
        if failures:
            raise failures[0]
        if finished.status == 0:
            chosen = (
                e["metadata"] for e in json.loads((folder / "report").read_bytes())["install"]
            )
            return {canonicalize_name(each["name"]): Version(each["version"]) for each in chosen}
    lines = [line.strip() for line in (finished.stdout + finished.stderr).splitlines()]
    if any(sign in finished.stderr for sign in _SIGNS_OF_CONFLICT):
        told = (line for line in lines if any(sign in line for sign in _EXPLAINING))
        raise ConflictError(list(dict.fromkeys(line.removeprefix("ERROR: ") for line in told)))
    said = "".join(f"\n  | {line}" for line in lines[-5:])
    raise WorkError(f"pip could not resolve the requirements{said}", "pin more of the versions")


@contextmanager
def _served(problem: Problem, failures: list[Exception]) -> Iterator[str]:
    """Other users of this machine can reach the port, so the path is a secret."""
    root = f"/{secrets.token_hex()}/"

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            answer = None
            try:
                if self.path.startswith(root) and not failures:
                    answer = _answer(problem, unquote(self.path.removeprefix(root)))
            except Exception as error:  # it is raised again once pip has given up
                failures.append(error)
            if answer is None:
                self.send_error(HTTPStatus.NOT_FOUND)
                return
            self.send_response(HTTPStatus.OK)
            self.send_header("Content-Type", answer[0])
            self.end_headers()
            self.wfile.write(answer[1])

        def log_message(self, *_: object) -> None:
            pass

    with HTTPServer((_LOOPBACK, 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[_POLL_SECONDS], daemon=True).start()
        try:
            yield f"http://{_LOOPBACK}:{server.server_port}{root}"
        finally:
            server.shutdown()


def _answer(problem: Problem, path: str) -> tuple[str, bytes]:
    name, _, file_name = path.partition("/")
    if file_name:
        version = parse_wheel_filename(file_name)[1]
        return "application/zip", _stand_in(name, version, problem.headers(name, version))
    files = []
    for offer in problem.offers(name):
        file_name = f"{name.replace('-', '_')}-{offer.version}-py3-none-any.whl"
        entry = {"filename": file_name, "url": quote(file_name), "hashes": {}}
        files.append(entry | {"yanked": offer.is_yanked})
    page = {"meta": {"api-version": "1.0"}, "name": name, "files": files}
    return "application/vnd.pypi.simple.v1+json", json.dumps(page).encode()


def _stand_in(name: str, version: Version, headers: Sequence[str]) -> bytes:
    content, folder = io.BytesIO(), f"{name.replace('-', '_')}-{version}.dist-info"
    lines = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}", *headers, ""]
    with zipfile.ZipFile(content, "w") as wheel:
        wheel.writestr(f"{folder}/METADATA", "\n".join(lines))
        wheel.writestr(f"{folder}/WHEEL", _WHEEL)
    return content.getvalue()
