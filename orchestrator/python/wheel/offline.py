"""The index's last answers, by which a wheel that no lock covers is built again with no network."""

from collections.abc import Callable

import msgspec

from orchestrator.config.context import Context
from orchestrator.contract.python import Python
from orchestrator.host import records
from orchestrator.host.digest import digest
from orchestrator.host.errors import WorkError
from orchestrator.python.resolution import Distribution

Chosen = tuple[Distribution, ...]


def remembering(
    question: object, python: Python, context: Context, resolve: Callable[[], Chosen]
) -> Chosen:
    """They count only offline, and only where no local folder can answer."""
    record = context.cache.folder("wheels", f"{digest(question, python, python.platforms)}.json")
    try:
        chosen = resolve()
    except WorkError as error:
        if not context.settings.is_offline:
            raise
        if (kept := records.read(record).get("chosen")) is None:
            raise WorkError(error.message, "run this command once with the network on") from None
        return msgspec.convert(kept, Chosen, dec_hook=lambda kind, text: kind(text))
    records.write(record, {"chosen": msgspec.to_builtins(chosen, enc_hook=str)})
    return chosen
