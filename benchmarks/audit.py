"""How fast `crossarm audit` is, beside `objdump -d` and `auditwheel show`.

    python benchmarks/audit.py [--cache DIR] [--objdump PROGRAM] [--repeats N]

It downloads two wheels and auditwheel with pip. The exit status is 1 if a goal is missed.
"""

import argparse
import json
import os
import platform
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import zipfile
from dataclasses import dataclass
from pathlib import Path

import platformdirs

ONNXRUNTIME, TORCH, AUDITWHEEL = "onnxruntime==1.21.1", "torch==2.4.0", "auditwheel>=6,<7"
PLATFORMS = ("manylinux2014_aarch64", "manylinux_2_27_aarch64", "manylinux_2_28_aarch64")
COPIES = (1, 2, 4, 8, 16)
GIB = 1 << 30


@dataclass(frozen=True)
class Cost:
    cpu: float
    wall: float
    memory: int


def run_once(argv: list[str | Path], output: Path) -> Cost:
    began = time.perf_counter()
    with output.open("wb") as sink, tempfile.TemporaryFile() as errors:
        process = subprocess.Popen(argv, stdout=sink, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        errors.seek(0)
        complaint = errors.read().decode(errors="replace")
    # The audit exits with 1 when it finds an error, as it must in this torch.
    if process.returncode not in (0, 1) or (process.returncode and complaint):
        sys.exit(f"{argv[0]} failed:\n{complaint}")
    wall = time.perf_counter() - began
    return Cost(usage.ru_utime + usage.ru_stime, wall, usage.ru_maxrss * 1024)


def median(costs: list[Cost]) -> Cost:
    return Cost(
        statistics.median(cost.cpu for cost in costs),
        statistics.median(cost.wall for cost in costs),
        max(cost.memory for cost in costs),
    )


def audit_once(path: Path) -> Cost:
    command = [sys.executable, "-m", "orchestrator", "audit", path, "--target", "rpi4"]
    with tempfile.NamedTemporaryFile() as report:
        cost = run_once([*command, "--format", "json"], Path(report.name))
        if "findings" not in json.load(report):
            sys.exit(f"the audit of {path} gave no report")
    return cost


def compare(path: Path, rival: list[str | Path], title: str, repeats: int) -> tuple[Cost, Cost]:
    """They take turns, so that a change in the machine's load falls on both."""
    runs = [(audit_once(path), run_once([*rival, path], Path(os.devnull))) for _ in range(repeats)]
    ours, theirs = (median(list(costs)) for costs in zip(*runs, strict=True))
    show(path.name, path.stat().st_size, "crossarm audit", ours)
    show(path.name, path.stat().st_size, title, theirs)
    return ours, theirs


def show(name: str, size: int, tool: str, cost: Cost) -> None:
    cells = (f"{cost.cpu:.2f} s", f"{cost.wall:.2f} s", f"{cost.memory >> 20} MiB")
    print(f"| {name} ({size / 1e6:.0f} MB) | `{tool}` | {' | '.join(cells)} |", flush=True)


def wheel(pin: str, cache: Path) -> Path:
    pattern = pin.replace("==", "-") + "-*.whl"
    if not any(cache.glob(pattern)):
        options = ["--quiet", "--no-deps", "--only-binary=:all:", "--python-version=3.11"]
        options += [f"--platform={name}" for name in PLATFORMS]
        pip = [sys.executable, "-m", "pip", "download", *options]
        subprocess.run([*pip, f"--dest={cache}", pin], check=True)
    return next(cache.glob(pattern))


def onnxruntime_library(cache: Path) -> Path:
    library = cache / "libonnxruntime.so"
    with zipfile.ZipFile(wheel(ONNXRUNTIME, cache)) as archive:
        (name,) = (name for name in archive.namelist() if "/libonnxruntime.so" in name)
        library.write_bytes(archive.read(name))
    return library


def auditwheel(cache: Path) -> Path:
    programs = cache / "auditwheel" / "bin"
    if not (programs / "auditwheel").exists():
        subprocess.run([sys.executable, "-m", "venv", programs.parent], check=True)
        subprocess.run([programs / "pip", "install", "--quiet", AUDITWHEEL], check=True)
    return programs / "auditwheel"


def growth(library: Path, repeats: int) -> float:
    """The cost of one more copy among many, over its cost among few: 1 is linear."""
    seconds = {}
    with tempfile.TemporaryDirectory() as name:
        for count in range(1, COPIES[-1] + 1):
            (folder := Path(name, str(count))).mkdir()
            shutil.copy(library, folder)
            if count in COPIES:
                cost = median([audit_once(Path(name)) for _ in range(repeats)])
                show(
                    f"{count} x {library.name}",
                    count * library.stat().st_size,
                    "crossarm audit",
                    cost,
                )
                seconds[count] = cost.cpu
    few, middle, many = COPIES[0], COPIES[-2], COPIES[-1]
    early = (seconds[middle] - seconds[few]) / (middle - few)
    return (seconds[many] - seconds[middle]) / (many - middle) / early


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    default_cache = platformdirs.user_cache_path("crossarm-benchmarks")
    parser.add_argument("--cache", type=Path, default=default_cache, help="for the downloads")
    parser.add_argument("--objdump", default="aarch64-linux-gnu-objdump", help="one for aarch64")
    parser.add_argument("--repeats", type=int, default=3, help="the median of this many is shown")
    args = parser.parse_args()
    if not shutil.which(args.objdump):
        parser.error(f"{args.objdump} is missing: install binutils for aarch64, or use --objdump")
    if args.repeats < 1:
        parser.error("--repeats must be at least 1")
    args.cache.mkdir(parents=True, exist_ok=True)
    library, torch = onnxruntime_library(args.cache), wheel(TORCH, args.cache)
    checker = auditwheel(args.cache)
    # An installed package is compiled already, and a checkout may not be allowed to be.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    os.environ["PYTHONPYCACHEPREFIX"] = str(args.cache / "bytecode")
    audit_once(library)
    run_once([checker, "show", "--help"], Path(os.devnull))

    print(f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}\n")
    print("| Input | Command | CPU time | Wall time | Peak memory |\n|---|---|---|---|---|")
    small, objdump = compare(library, [args.objdump, "-d"], "objdump -d", args.repeats)
    large, wheel_check = compare(torch, [checker, "show"], "auditwheel show", args.repeats)
    slope = growth(library, args.repeats)
    goals = {
        f"{objdump.cpu / small.cpu:.1f} times as fast as objdump (5)": objdump.cpu >= 5 * small.cpu,
        f"{wheel_check.cpu / large.cpu:.1f} times as fast as auditwheel (1)": (
            wheel_check.cpu >= large.cpu
        ),
        f"{large.memory >> 20} MiB at most (1024)": large.memory < GIB,
        f"a late copy costs {slope:.2f} times an early one (at most 1.5)": slope <= 1.5,
    }
    print("\nBy CPU time, with each goal in brackets:")
    for goal, is_met in goals.items():
        print(f"{'met   ' if is_met else 'MISSED'} {goal}")
    return 0 if all(goals.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
