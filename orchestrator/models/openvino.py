"""OpenVINO's IR: a graph in XML, whose constants lie in a .bin of the same name."""

import re
from pathlib import Path
from xml.parsers import expat

from orchestrator.models.facts import BrokenError, Companion, Contents

_START = re.compile(rb"(\xef\xbb\xbf)?\s*(<\?xml[^>]*>\s*)?<net\s[^>]*version=[^>]*>\s*<layers")
_SIZE = re.compile(r"[0-9]{1,19}")


def starts(head: bytes) -> bool:
    return _START.match(head) is not None


def read(data: memoryview, file_name: str) -> Contents:
    end = 0

    def opened(_: str, attributes: dict[str, str]) -> None:
        nonlocal end
        extent = [attributes.get(key, "") for key in ("offset", "size")]
        if all(map(_SIZE.fullmatch, extent)):
            end = max(end, sum(map(int, extent)))

    parser = expat.ParserCreate()
    parser.StartElementHandler = opened
    try:
        parser.Parse(data, True)
    except (expat.ExpatError, ValueError, LookupError) as error:
        raise BrokenError(f"it is not valid XML ({error})") from None
    weights = Companion(f"{Path(file_name).stem}.bin", end, is_named=False)
    return Contents((), (weights,) if end else ())
