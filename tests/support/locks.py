"""Small projects, locked and checked without starting the command."""

import hashlib
import json

from orchestrator.build import plan
from orchestrator.config.cells import cells_of
from orchestrator.config.manifest import load_manifest
from orchestrator.config.targets import find_target
from orchestrator.docker import base_image
from orchestrator.host.errors import WorkError
from orchestrator.host.progress import Progress
from orchestrator.lock import check, create
from orchestrator.toolchain.providers import Request
from tests.support.context import context
from tests.support.projects import write_files


class Warnings(Progress):
    def __init__(self):
        self.seen = []

    def warning(self, text):
        self.seen.append(text)


def pinned(url, content):
    return {"url": url, "sha256": hashlib.sha256(content).hexdigest()}


def write_manifest(folder, **keys):
    manifest = {"name": "app", "targets": ["rpi4"]} | keys
    return write_files(folder, {"crossarm.yaml": json.dumps(manifest)})


def relock(folder, progress=None, **options):
    return create.relock(
        load_manifest(folder), base_image.lock_entries, context(progress), **options
    ).new


def plans(folder, *targets, **request):
    cells = cells_of(load_manifest(folder), [find_target(each) for each in targets])
    locked = context().following_lock_of(folder)
    return [plan.make_plan(c.manifest, c.target, locked, Request(**request)) for c in cells]


def refusal(folder, *targets, **request):
    """What `build --locked` would say, on one line; empty if it would go ahead."""
    planned = plans(folder, *targets, **request)
    try:
        check.check(
            load_manifest(folder), planned, context().following_lock_of(folder), locked=True
        )
    except WorkError as error:
        return " ".join(f"{error.message} {error.hint}".split())
    return ""
