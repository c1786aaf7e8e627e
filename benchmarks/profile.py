"""What profiling costs over a plain emulated run: profile.py TARGET PROGRAM [ARGS...]

For the ResNet-18 example, in its folder, once it is built:
    python ../../benchmarks/profile.py rpi4 build/rpi4-debian12/stage/bin/classify \\
        models/resnet18.onnx models/labels.txt models/picture.ppm

The plain run is QEMU alone. The other is the whole command, from its start to the finished page.
"""

import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from orchestrator.config.context import Context
from orchestrator.config.targets import find_target
from orchestrator.host.settings import Settings
from orchestrator.measure.profile.workloads import already_built

RUNS = 3


def seconds(argv: list[str]) -> tuple[float, float]:
    """On the clock, and of CPU time."""
    before = os.times()
    subprocess.run(argv, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    spent = [after - earlier for after, earlier in zip(os.times(), before, strict=True)]
    return spent[4], spent[2] + spent[3]


def main() -> None:
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    target, program, *arguments = sys.argv[1:]
    workload = already_built(
        Path(program).resolve(), find_target(target), None, Context(Settings(os.environ))
    )
    plain = [*workload.recorder.launcher.prefix, str(workload.program), *arguments]
    with tempfile.TemporaryDirectory() as folder:
        profile = [sys.executable, "-m", "orchestrator", "profile", f"--target={target}"]
        profile += [f"--html={folder}/page.html", str(workload.program), "--", *arguments]
        rounds = [(*seconds(plain), *seconds(profile)) for _ in range(RUNS)]
    medians = [statistics.median(column) for column in zip(*rounds, strict=True)]
    for kind, without, within in zip(("clock", "CPU"), medians[:2], medians[2:], strict=True):
        ratio = within / without
        print(
            f"{kind}: {within:.1f} s against {without:.1f} s, {ratio:.2f} times (goal: at most 3)"
        )


if __name__ == "__main__":
    main()
