"""What the compiler wrapper adds to one compile, and what a cached one costs.

The file includes a few of the C++ library's headers, and the command line is as long as the Compute
Library's. Most of the cost is the preprocessor's run, from which the wrapper makes ccache's key.
"""

import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

CALLS = 15
SOURCE = "#include <iostream>\n#include <map>\n#include <vector>\nint main() { std::cout << 1; }\n"
ARGUMENTS = [
    *(f"-Wlarger-than={number + 1}000000" for number in range(25)),
    *(f"-DENABLE_FEATURE_{number}" for number in range(25)),
    *(f"-Isrc/core/NEON/kernels/folder{number}" for number in range(25)),
    *("-O3", "-fPIC", "-march=armv8-a", "-MD", "-o", "file.o", "-c", "file.cpp"),
]


def milliseconds(argv: list[str], folder: str, **variables: str) -> float:
    env = os.environ | {"CCACHE_DIR": f"{folder}/ccache", **variables}
    times = []
    for _ in range(CALLS):
        started = time.perf_counter()
        subprocess.run([*argv, *ARGUMENTS], cwd=folder, env=env, check=True)
        times.append(time.perf_counter() - started)
    return statistics.median(times) * 1000


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "file.cpp").write_text(SOURCE)
        render = [sys.executable, "-m", "orchestrator", "render", "--target=rpi4", "--output=."]
        subprocess.run(render, cwd=folder, check=True, stdout=subprocess.DEVNULL)
        wrapper = Path(folder, "bin/aarch64-linux-gnu-g++")
        text = wrapper.read_text()
        compiler = re.findall(r"(?m)^compiler=(\S+)", text)[0]
        bare = milliseconds([compiler, re.findall(r"(?m)^set -- (--sysroot=\S+)", text)[0]], folder)
        wrapped = milliseconds([str(wrapper)], folder, CCACHE_DISABLE="1")
        cached = milliseconds([str(wrapper)], folder)
    print(f"bare compiler: {bare:.0f} ms; wrapper: {wrapped:.0f} ms; from ccache: {cached:.0f} ms")


if __name__ == "__main__":
    main()
