"""From a device's readings to the target that it is."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from orchestrator.config import cpus
from orchestrator.config.cpus import Core
from orchestrator.config.system_files import PAGE_SIZES
from orchestrator.contract.target import Arch, Board, Cache, Target
from orchestrator.host.errors import InputError
from orchestrator.run.probe import userland
from orchestrator.run.probe.cpuinfo import Cpuinfo, parse_cpuinfo
from orchestrator.run.probe.readings import (
    CACHE_SETTINGS,
    CPU_FOLDER,
    CPUINFO,
    MODEL_FILES,
    Readings,
)

_CACHE_SIZE_FILE = re.compile(rf"({CPU_FOLDER}/cpu(\d{{1,9}})/cache/index\d+)/size")
_CACHE_KINDS = {"Data": "d", "Instruction": "i"}
_MOST_CPUS = 1 << 16


@dataclass(frozen=True)
class Device:
    origin: str
    target: Target
    core_kinds: tuple[str, ...]
    offline_cores: int
    page_size_source: str


def identify(readings: Readings, userland_wanted: Arch | None = None) -> Device:
    if CPUINFO not in readings.files:
        raise InputError(
            f"{readings.origin} has no readable proc/cpuinfo",
            "mount /proc there; for a copied tree, save `cat /proc/cpuinfo` as proc/cpuinfo in it",
        )
    info = parse_cpuinfo(readings.files[CPUINFO], readings.origin)
    system = userland.read_system(readings, info.arch, userland_wanted)
    known = [core for core in cpus.family(info.arch).cores.values() if core.id in info.ids]
    ids = {core.id for core in known}
    unknown = [f"{maker:#04x}/{part:#05x}" for maker, part in info.ids if (maker, part) not in ids]
    online = _cpu_list(readings, "online")
    offline = len(_cpu_list(readings, "present") - online) if online else 0
    page_size, source = _page_size(readings, info.arch)
    board = Board(
        name="probed",
        description=_description(readings, info, known),
        arch=info.arch,
        features=info.features,
        page_size=page_size,
        core=known[-1].name if known else None,
        cores=info.cores,
        caches=measured_caches(readings, known),
        unconfirmed=("page_size",) if source == "assumed" else (),
        notes=tuple(_notes(info, unknown, offline)),
    )
    kinds = (*(core.name for core in known), *unknown)
    return Device(readings.origin, Target(board, system), kinds, offline, source)


def measured_caches(readings: Readings, cores: Sequence[Core]) -> tuple[Cache, ...]:
    return cpus.completed_caches(_reported_caches(readings, _cpu_list(readings, "online")), cores)


def _description(readings: Readings, info: Cpuinfo, known: Sequence[Core]) -> str:
    models = (*map(readings.files.get, MODEL_FILES), info.model)
    cores = " and ".join(core.name for core in known) or info.arch
    text = next(filter(None, models), "")
    return " ".join(re.findall(r"[!-~]+", text))[:100] or f"A board with {cores} cores"


def _notes(info: Cpuinfo, unknown: Sequence[str], offline: int) -> Iterator[str]:
    if info.uneven:
        yield f"Left out, as only some cores have them: {' '.join(sorted(info.uneven))}."
    if unknown:
        yield f"crossarm does not know the core {', '.join(unknown)}, and does not tune for it."
    if offline:
        yield f"{offline} more cores were offline, so their features and caches were not seen."


def _cpu_list(readings: Readings, name: str) -> set[int]:
    ranges = re.findall(r"(\d{1,9})(?:-(\d{1,9}))?", readings.files.get(f"{CPU_FOLDER}/{name}", ""))
    return {n for a, b in ranges for n in range(int(a), min(int(b or a), _MOST_CPUS) + 1)}


def _page_size(readings: Readings, arch: Arch) -> tuple[int, str]:
    def kibibytes(pattern: str, prefix: str) -> list[int]:
        texts = (text for path, text in readings.files.items() if path.startswith(prefix))
        return [int(number) << 10 for text in texts for number in re.findall(pattern, text)]

    # A process may have huge pages too; of several installed kernels, any may be the one in use.
    found = {
        "sysconf": _setting(readings, "PAGESIZE"),
        "smaps": min(kibibytes(r"KernelPageSize:\s*(\d{1,9}) kB", "/proc/self"), default=0),
        "kernel config": max(kibibytes(r"CONFIG_ARM64_(\d\d?)K_PAGES=y", "/boot"), default=0),
        "architecture": 0 if arch is Arch.AARCH64 else min(PAGE_SIZES),
        "assumed": max(PAGE_SIZES),
    }
    return next((size, source) for source, size in found.items() if size in PAGE_SIZES)


def _reported_caches(readings: Readings, online: set[int]) -> Iterator[Cache]:
    """Smallest first, as that size fits every core. A size of zero says nothing."""
    found = []
    for match in filter(None, map(_CACHE_SIZE_FILE.fullmatch, readings.files)):
        level, kind, size = (
            readings.files.get(f"{match[1]}/{name}", "").strip()
            for name in ("level", "type", "size")
        )
        name = f"l1{_CACHE_KINDS.get(kind, 'd')}" if level == "1" else f"l{level}"
        amount = re.fullmatch(r"([1-9][0-9]{0,9})([KM]?)", size)
        if amount and (not online or int(match[2]) in online):
            found.append(
                Cache(name, int(amount[1]) << {"K": 10, "M": 20}.get(amount[2], 0), "sysfs")
            )
    yield from sorted(found, key=lambda cache: cache.size)
    for name, (setting, _) in CACHE_SETTINGS.items():
        if number := _setting(readings, setting):
            yield Cache(name, number, "sysconf")


def _setting(readings: Readings, name: str) -> int:
    text = readings.settings.get(name, "")
    return int(text) if re.fullmatch("[0-9]{1,12}", text) else 0
