"""What the compiler wrapper adds to one call.

The compiler and ccache behind a rendered wrapper are swapped for `true`, and that is timed against
`true` alone, with a command line as long as the Compute Library's.
"""

import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

CALLS = 500
ARGUMENTS = [
    *(f"-Wwarning-{number}" for number in range(25)),
    *(f"-DENABLE_FEATURE_{number}" for number in range(25)),
    *(f"-Isrc/core/NEON/kernels/folder{number}" for number in range(25)),
    *("-O3", "-fPIC", "-march=armv8-a", "-o", "build/file.os", "-c", "src/file.cpp"),
]


def milliseconds(program: str | Path) -> float:
    times = []
    for _ in range(CALLS):
        started = time.perf_counter()
        subprocess.run([program, *ARGUMENTS], check=True)
        times.append(time.perf_counter() - started)
    return statistics.median(times) * 1000


def main() -> None:
    true = shutil.which("true") or "/bin/true"
    with tempfile.TemporaryDirectory() as folder:
        render = [sys.executable, "-m", "orchestrator", "render", "--target=rpi4", "--output=."]
        subprocess.run(render, cwd=folder, check=True, stdout=subprocess.DEVNULL)
        wrapper = Path(folder, "bin/aarch64-linux-gnu-g++")
        wrapper.write_text(re.sub(r"/\S+/bin/(ccache|\S+-g\+\+)", true, wrapper.read_text()))
        cost = milliseconds(wrapper) - milliseconds(true)
    print(f"wrapper: {cost:.1f} ms a call with {len(ARGUMENTS)} arguments (goal: under 5)")


if __name__ == "__main__":
    main()
