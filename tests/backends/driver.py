"""The programs in drivers/, built against a recipe and fed arrays."""

import json
import re
import shutil
import struct
import subprocess
import sys
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from orchestrator.binary.elf.reader import read_elf
from tests.support.projects import Staged, crossarm, stage_of

SOURCES = Path(__file__).parent / "drivers"
WITHOUT_NEON = str(Path(__file__).parent / "without-neon.yaml")
RPI3_32 = "rpi3/debian12-armhf"
WITH_NEON = ("beaglebone-black", "rpi2/debian12-armhf", RPI3_32, "rpi5/debian12-armhf")
"""32-bit: Armv7 without VFPv4 and with it, Armv8 and Armv8.2."""
CMAKE = """
cmake_minimum_required(VERSION 3.21)
project(driver LANGUAGES CXX)
add_executable(driver {source})
"""


@dataclass(frozen=True)
class Driver:
    stage: Path
    target: str

    def exchange(self, *arguments, blobs):
        """Run it on arrays or bytes, and return the bytes of each array that it answers with."""
        staged = Staged(self.stage, self.target)
        done = staged.run(*arguments, program="driver", stdin=_request(blobs))
        assert done.returncode == 0, done.stderr.decode()
        answers, rest = [], done.stdout
        while rest:
            end = 8 + struct.unpack_from("<Q", rest)[0]
            answers.append(rest[8:end])
            rest = rest[end:]
        return answers

    def profile(self, *arguments, blobs):
        """The instructions that each function executes in such a run, by its name."""
        command = [sys.executable, "-m", "orchestrator", "profile", "--target", self.target]
        command += ["--format", "json", self.stage / "bin/driver", "--", *map(str, arguments)]
        done = subprocess.run(
            command, input=_request(blobs), cwd=self.stage.parent, capture_output=True, check=False
        )
        assert done.returncode == 0, done.stderr.decode(errors="replace")
        return {each["name"]: each["instructions"] for each in json.loads(done.stdout)["functions"]}

    def library(self, name):
        (path,) = self.stage.glob(f"lib/lib{name}.so*")
        return path

    def archive(self, name):
        """The package's file that was linked into the program."""
        rules = (self.stage.parent / "cmake/build.ninja").read_text()
        return Path(re.search(rf"/\S+/lib{name}\.a", rules)[0])

    def on(self, target):
        """The same binaries, run on another board."""
        return replace(self, target=target)

    def needs(self):
        """The libraries that the program names."""
        return read_elf(self.stage / "bin/driver").needed

    def audit_findings(self):
        """Errors and warnings. The build has run the audit too, but lets warnings pass."""
        done = crossarm("audit", self.stage, "--target", self.target, "--format", "json")
        return [each for each in json.loads(done.stdout)["findings"] if each["severity"] != "note"]


def _request(blobs):
    parts = [blob if isinstance(blob, bytes) else blob.tobytes() for blob in blobs]
    return b"".join(struct.pack("<Q", len(part)) + part for part in parts)


def build_driver(folder, source, target, links, **manifest):
    """`links` has the CMake target to link for each name given to find_package."""
    for name in (source, "blobs.h"):
        shutil.copy(SOURCES / name, folder)
    lines = [CMAKE.format(source=source)]
    for package, cmake_target in links.items():
        lines.append(f"find_package({package} REQUIRED)")
        lines.append(f"target_link_libraries(driver PRIVATE {cmake_target})")
    (folder / "CMakeLists.txt").write_text("\n".join(lines))
    (folder / "crossarm.yaml").write_text(json.dumps({"name": "driver", **manifest}))
    crossarm("-C", folder, "build", "--target", target)
    return Driver(stage_of(folder, target), target)


def floats(blob):
    return np.frombuffer(blob, np.float32)
