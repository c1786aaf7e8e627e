"""Source archives, fetched by hash before anything compiles."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from orchestrator.config.archives import Archive, DebianSource, SdistSource
from orchestrator.config.context import Context
from orchestrator.host import download, pip_config
from orchestrator.host.cache import Cache
from orchestrator.host.errors import UnavailableError
from orchestrator.host.settings import Settings
from orchestrator.packages import debian


def fetch(source: Archive, context: Context) -> Path:
    if isinstance(source, DebianSource):
        return debian.fetch(source, context)
    if isinstance(source, SdistSource):
        return _sdist(source, context)
    name, sha256, addresses = source.file_name, source.sha256, (source.url, *source.other_urls)
    return download.fetch(
        context.cache, name, sha256, lambda: addresses, context.progress, "check its url and sha256"
    )


def _sdist(source: SdistSource, context: Context) -> Path:
    """pip itself would run an sdist's build scripts only to download it."""
    name, sha256 = source.file_name, source.sha256
    if download.has(context.cache, sha256):
        return download.stored(context.cache, sha256)
    config = pip_config.read()
    settings = config.applied_to(context.settings)
    hint = f"check the network, and that pip's package index (PIP_INDEX_URL) has {name}"
    addresses = partial(_index_addresses, source, config, settings)
    return download.fetch(Cache(settings), name, sha256, addresses, context.progress, hint)


def _index_addresses(
    source: SdistSource, config: pip_config.PipConfig, settings: Settings
) -> Iterator[str | download.DeadEnd]:
    import pypi_simple  # noqa: PLC0415 - it imports requests

    for index in config.indexes(pypi_simple.PYPI_SIMPLE_ENDPOINT):
        try:
            links = download.retried(partial(_links, source, index, settings))
        except UnavailableError as error:
            yield download.DeadEnd(index, str(error))
        else:
            yield from (pip_config.with_login(link, [index]) for link in links)


def _links(source: SdistSource, index: str, settings: Settings) -> list[str]:
    import pypi_simple  # noqa: PLC0415 - it imports requests

    from orchestrator.host import web  # noqa: PLC0415 - so does this

    with web.session(settings) as session:
        client = pypi_simple.PyPISimple(index, session=session)
        try:
            page = client.get_project_page(source.project, timeout=web.TIMEOUT_SECONDS)
        except pypi_simple.NoSuchProjectError:
            raise UnavailableError(f"it has no project {source.project}") from None
        except (ValueError, pypi_simple.UnsupportedRepoVersionError):
            raise UnavailableError("it gave no page of a package index") from None
    if links := [each.url for each in page.packages if each.filename == source.file_name]:
        return links
    raise UnavailableError("it does not list the file")
