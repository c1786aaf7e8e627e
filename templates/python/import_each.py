"""Imports the modules that a file lists, and notes how each went. For Python 3.6 and later."""

import importlib
import json
import os
import sys
import traceback


def describe(error):
    """A package often wraps the loader's words in advice of its own, so the causes count too."""
    chain = []
    while error is not None and error not in chain:
        chain.append(error)
        error = error.__cause__ or error.__context__
    frames = traceback.extract_tb(chain[0].__traceback__)
    places = [[each.filename, each.lineno, each.line or ""] for each in frames]
    return {
        "kind": type(chain[0]).__name__,
        "texts": [str(each) for each in chain],
        "missing": chain[0].name if isinstance(chain[0], ModuleNotFoundError) else None,
        "path": chain[0].path if isinstance(chain[0], ImportError) else None,
        "frames": [each for each in places if each[0] != __file__],
    }


def mapped():
    with open("/proc/self/maps", errors="replace") as maps:  # noqa: PTH123 - pathlib is slow
        return sorted({line[line.index("/") :].rstrip("\n") for line in maps if "/" in line})


def main():
    listing, log, mark = sys.argv[1:]
    del sys.argv[1:], sys.path[0]
    with open(listing) as names, open(log, "w", buffering=1) as results:  # noqa: PTH123
        for name in json.load(names):
            os.write(2, f"\n{mark}{name}\n".encode())
            result = {"module": name}
            try:
                importlib.import_module(name)
            except BaseException as error:
                result["error"] = describe(error)
            result["mapped"] = mapped()
            results.write(json.dumps(result) + "\n")
    # A package may have started a thread that Python would wait for.
    threading = sys.modules.get("threading")
    if threading and sum(not each.daemon for each in threading.enumerate()) > 1:
        os._exit(0)


if __name__ == "__main__":
    main()
