"""Short names for content."""

import hashlib
import json


def digest(*values: object) -> str:
    """Sixteen hex digits that stand for JSON-like values. Anything else counts by its `str`."""
    text = json.dumps(values, sort_keys=True, default=str)
    return hashlib.sha256(text.encode()).hexdigest()[:16]
