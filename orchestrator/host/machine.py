"""What the machine that runs crossarm says of itself."""

import os
import platform
import re
from contextlib import suppress
from pathlib import Path

_LIBRARY_FOLDERS = ("/usr/lib/{arch}-linux-gnu", "/lib/{arch}-linux-gnu", "/usr/lib64", "/usr/lib")


def architecture() -> str:
    return platform.machine()


def cpu_features(cpuinfo: Path = Path("/proc/cpuinfo")) -> frozenset[str]:
    """The features that every core has; none when the kernel does not say."""
    with suppress(OSError):
        lines = re.findall(r"^(?:flags|Features)\s*:(.*)$", cpuinfo.read_text(), re.MULTILINE)
        if lines:
            return frozenset.intersection(*(frozenset(line.split()) for line in lines))
    return frozenset()


def usable_cpus() -> int:
    return len(os.sched_getaffinity(0))


def available_memory() -> int | None:
    """In bytes, within a container's limit."""
    return _memory("MemAvailable")


def total_memory() -> int | None:
    return _memory("MemTotal")


def _memory(field: str) -> int | None:
    limits = []
    with suppress(OSError):
        if match := re.search(rf"{field}:\s*(\d+)", Path("/proc/meminfo").read_text()):
            limits.append(int(match[1]) * 1024)
    with suppress(OSError, ValueError):
        limits.append(int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return min(limits, default=None)


def page_size() -> int:
    return os.sysconf("SC_PAGE_SIZE")


def system_name() -> str:
    """Such as debian12 or ubuntu24.04."""
    with suppress(OSError):
        release = platform.freedesktop_os_release()
        return re.sub(r"[^a-z0-9.]", "", (release["ID"] + release.get("VERSION_ID", "")).lower())
    return "linux"


def glibc_version() -> str | None:
    with suppress(OSError, ValueError):
        if match := re.search(r"\d+\.\d+", os.confstr("CS_GNU_LIBC_VERSION") or ""):
            return match[0]
    return None


def system_library(soname: str) -> Path | None:
    paths = (Path(folder.format(arch=architecture()), soname) for folder in _LIBRARY_FOLDERS)
    return next((path for path in paths if path.is_file()), None)
