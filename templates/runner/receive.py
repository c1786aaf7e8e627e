"""Run by a board's Python, this writes the files on its input, and adds each to an index.

Before each file comes a line of JSON. orchestrator/run/remote/copying.py is the other end.
"""

import json
import os
import sys
from pathlib import Path

source, part = sys.stdin.buffer, Path(sys.argv[2])
try:
    with Path(sys.argv[1]).open("ab", buffering=0) as index:
        for line in source:
            place, digest, size, is_program = json.loads(line.decode())
            if part.write_bytes(source.read(size)) < size:
                sys.exit("the connection broke")
            if is_program:
                part.chmod(0o755)
            part.replace(os.fsdecode(place.encode()))
            index.write(f"{digest} {place}\n".encode())
except OSError as error:
    sys.exit(str(error))
finally:
    if part.exists():
        part.unlink()
