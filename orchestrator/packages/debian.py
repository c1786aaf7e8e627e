"""Files from Debian's archive: the user's mirror, else the machine's, else the snapshots."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote, urlsplit

from orchestrator.config.archives import DebianSource
from orchestrator.config.context import Context
from orchestrator.host import download, environment, process
from orchestrator.host.settings import Settings

_HINT = "check the network, or set CROSSARM_DEBIAN_MIRROR to a Debian mirror that has the file"


def fetch(source: DebianSource, context: Context) -> Path:
    name = source.file_name
    return download.fetch(
        context.cache,
        name,
        source.sha256,
        lambda: [*_addresses(source, context.settings)],
        context.progress,
        _HINT,
    )


def _addresses(source: DebianSource, settings: Settings) -> Iterator[str]:
    path = quote(source.pool_path, safe="/+~")
    if chosen := settings.debian_mirror:
        yield f"{chosen}/{path}"
    for mirror in machine_mirrors():
        yield f"{mirror}/{path}"
    if source.sha1:  # mirrors drop a file once a point release replaces it
        yield f"{settings.debian_snapshot}/file/{source.sha1}"


def machine_mirrors() -> list[str]:
    """As apt is configured. Labels are known only after an `apt-get update`."""
    if (apt := environment.find_program("apt-get")) is None:
        return []

    def repositories(*selection: str) -> list[str]:
        argv = [str(apt), "indextargets", "--format", "$(REPO_URI)", *selection]
        listed = process.capture(argv, env=os.environ, timeout=30).stdout.split()
        return [url.rstrip("/") for uri in dict.fromkeys(listed) for url in _expanded(uri)]

    return repositories("Label: Debian") or [
        url for url in repositories("--no-release-info") if urlsplit(url).path == "/debian"
    ]


def _expanded(uri: str) -> list[str]:
    """Debian's cloud images name a file that lists the mirrors."""
    if not uri.startswith("mirror+file:"):
        return [uri]
    with suppress(OSError):
        lines = Path(urlsplit(uri).path.rstrip("/")).read_text().splitlines()
        return [line.split()[0] for line in lines if line.startswith("http")]
    return []
