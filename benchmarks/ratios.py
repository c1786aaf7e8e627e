"""crossarm's builds beside the same work done by hand, with the same compiler and job count.

    python benchmarks/ratios.py [ROW]... [--folder DIR]

Each row is printed as soon as it is measured. All of them take about 45 CPU-minutes, nearly all in
the rows named acl-* and wheel-*. The exit status is 1 if a goal is missed or a row fails.
"""

import argparse
import sys
import tempfile
import traceback
from pathlib import Path

from side_by_side import acl, infer, starter, wheel
from side_by_side.bench import Bench, hardware
from side_by_side.results import HEADING

ROWS = {
    "help": starter.help_text,
    "nothing": starter.nothing_changed,
    "edit": starter.one_edit,
    "vm": starter.on_vm,
    "planning": starter.planning,
    "emulated": starter.emulated,
    "infer-cold": infer.cold,
    "infer-warm": infer.warm,
    "wheel-native": wheel.beside_pip,
    "wheel-emulated": wheel.beside_emulation,
    "acl-checkout": acl.fresh_checkout,
    "acl-patch": acl.patched,
    "acl-operator": acl.operator_added,
    "acl-shared": acl.shared,
    "acl-equal": acl.shared_with_equal_flags,
    "acl-both": acl.both_kinds,
    "acl-boards": acl.five_boards,
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"default: {', '.join(ROWS)}")
    parser.add_argument("--folder", type=Path, help="work in a new folder in this one, and keep it")
    options = parser.parse_args()
    if unknown := [name for name in options.rows if name not in ROWS]:
        parser.error(f"no row is named {unknown[0]}; choose from {', '.join(ROWS)}")
    if options.folder:
        options.folder.mkdir(parents=True, exist_ok=True)
        return measure(options.rows, Path(tempfile.mkdtemp(dir=options.folder.resolve())))
    with tempfile.TemporaryDirectory(prefix="crossarm-ratios-") as folder:
        return measure(options.rows, Path(folder))


def measure(names: list[str], folder: Path) -> int:
    bench, all_met = Bench(folder), True
    print(f"{hardware()}; {bench.jobs} jobs. Times are wall, with CPU in brackets.\n")
    print(HEADING, flush=True)
    for name in names or ROWS:
        try:
            row = ROWS[name](bench)
        except Exception:
            traceback.print_exc()
            print(f"| {name} | failed | | | | | no |", flush=True)
            all_met = False
        else:
            print(row, flush=True)
            all_met &= row.is_met
    return 0 if all_met else 1


if __name__ == "__main__":
    sys.exit(main())
