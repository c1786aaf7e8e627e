"""Telling a file that `probe` wrote from one that somebody wrote or tuned."""

import yaml

from orchestrator.host.seals import Seal, json_object


def _is_probed(text: str) -> bool:
    return {"kernel_arch", "page_size_source"} <= json_object(text).keys() or _is_dumped(text)


def _is_dumped(text: str) -> bool:
    """People leave comments, and lay a file out in their own way."""
    if not text.startswith("format: 1\ndescription: "):
        return False
    try:
        fields = yaml.safe_load(text)
        again = yaml.safe_dump(fields, sort_keys=False, default_flow_style=None, width=90)
    except (yaml.YAMLError, ValueError, RecursionError):
        return False
    return again.rstrip() == text and {"arch", "features", "system"} <= fields.keys()


PROBED = Seal("probe", _is_probed)
