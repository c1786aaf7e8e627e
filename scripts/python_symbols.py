"""Write toolchains/python-symbols.txt from the pinned builds of CPython."""

import re
from collections import defaultdict
from pathlib import Path

from orchestrator.binary.elf.reader import read_elf
from orchestrator.binary.python.c_api import TABLE
from orchestrator.binary.python.distributions import EVERY_SERIES
from orchestrator.cli.context import make_context
from orchestrator.python import interpreter

HEADING = "# Written by scripts/python_symbols.py from builds of CPython. Do not edit.\n"
# Which modules are built in is the packager's choice.
API_NAME = re.compile(r"_?Py(?!Init_)")


def main() -> None:
    context, exporters = make_context(), defaultdict(list)
    programs = {s: found for s in EVERY_SERIES if (found := interpreter.native(s, context))}
    for series, program in programs.items():
        for name in {symbol.name for symbol in read_elf(program).exports}:
            exporters[name].append(series)
    lists = defaultdict(list)
    for name in sorted(filter(API_NAME.match, exporters)):
        if len(exporters[name]) < len(programs):
            lists[tuple(exporters[name])].append(name)
    blocks = ("\n".join((f"= {' '.join(map(str, key))}", *lists[key], "")) for key in sorted(lists))
    table = Path(__file__).resolve().parent.parent / "toolchains" / TABLE
    table.write_text(HEADING + "".join(blocks))


if __name__ == "__main__":
    main()
