"""Source archives, fetched by hash before anything compiles."""

import ast
import os
import sys
from collections.abc import Iterator
from pathlib import Path

from orchestrator.config.archives import Archive, DebianSource, SdistSource
from orchestrator.config.context import Context
from orchestrator.host import download, process
from orchestrator.packages import debian

_TIMEOUT_SECONDS = 60


def fetch(source: Archive, context: Context) -> Path:
    if isinstance(source, DebianSource):
        return debian.fetch(source, context)
    name, sha256 = source.file_name, source.sha256
    if isinstance(source, SdistSource):
        hint = f"check the network, and that pip's package index (PIP_INDEX_URL) has {name}"
        return download.fetch(
            context.cache, name, sha256, lambda: _index_addresses(source), context.progress, hint
        )
    addresses = (source.url, *source.other_urls)
    return download.fetch(
        context.cache, name, sha256, lambda: addresses, context.progress, "check its url and sha256"
    )


def _index_addresses(source: SdistSource) -> Iterator[str]:
    """pip itself would run an sdist's build scripts only to download it."""
    import pypi_simple  # noqa: PLC0415 - it imports requests
    import requests  # noqa: PLC0415 - slow, and only a download needs it

    for index in _pip_indexes(pypi_simple.PYPI_SIMPLE_ENDPOINT):
        try:
            with pypi_simple.PyPISimple(index) as client:
                page = client.get_project_page(source.project, timeout=_TIMEOUT_SECONDS)
        except (requests.RequestException, pypi_simple.NoSuchProjectError, ValueError):
            continue
        yield from (each.url for each in page.packages if each.filename == source.file_name)


def _pip_indexes(default: str) -> list[str]:
    listing = process.capture([sys.executable, "-P", "-m", "pip", "config", "list"], env=os.environ)
    settings = dict(line.partition("=")[::2] for line in listing.stdout.splitlines())

    def chosen(key: str) -> list[str]:
        values = (settings.get(f"{scope}.{key}") for scope in (":env:", "download", "global"))
        return str(ast.literal_eval(next(filter(None, values), "''"))).split()

    return [*(chosen("index-url") or [default]), *chosen("extra-index-url")]
