"""Reads a JSON list of files, and writes a line for each one that this Python cannot compile."""

import json
import sys
from pathlib import Path

for name in json.load(sys.stdin):
    try:
        compile(Path(name).read_bytes(), name, "exec", dont_inherit=True)
    except (SyntaxError, ValueError) as error:
        found = [name, getattr(error, "lineno", None) or 1, getattr(error, "msg", str(error))]
        sys.stdout.write(json.dumps(found) + "\n")
