"""Unix sockets in folders whose paths are of any length."""

import os
import socket
from pathlib import Path


def listening(path: Path) -> socket.socket:
    server, folder = socket.socket(socket.AF_UNIX), os.open(path.parent, os.O_PATH)
    try:
        server.bind(f"/proc/self/fd/{folder}/{path.name}")  # the path of a socket must be short
    finally:
        os.close(folder)
    server.listen()
    return server
