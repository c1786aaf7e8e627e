"""What toolchains/cpus.yaml knows of cores, their features and QEMU's models of them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Annotated

from orchestrator.config.declaration import Format, Section, Size, flattened, load, parsed
from orchestrator.contract.target import Arch, Cache
from orchestrator.host.data import data_dir

CACHE_NAMES = ("l1d", "l1i", "l2", "l3")
_DEFAULT_CACHES = (Cache("l1d", 32 << 10, "default"), Cache("l2", 256 << 10, "default"))


@dataclass(frozen=True)
class Core:
    name: str
    id: tuple[int, ...]
    """Arm's implementer and part numbers."""
    caches: tuple[Cache, ...]


@dataclass(frozen=True)
class Family:
    """The CPUs of one architecture."""

    cores: Mapping[str, Core]
    """Slower cores first."""
    instructions: frozenset[str]
    features: frozenset[str]
    """The instructions, and all else that the kernel lists."""
    other_names: Mapping[str, str]
    qemu: Mapping[str, frozenset[str]]
    qemu_switches: frozenset[str]
    hwcaps: tuple[tuple[str, ...], ...]
    """The features of AT_HWCAP and of AT_HWCAP2, from the lowest bit."""


@dataclass(frozen=True)
class IdField:
    """Four bits of an aarch64 ID register."""

    register: int
    """The instruction that reads it into x0."""
    shift: int
    feature: str
    without: int
    """Its value in a CPU that lacks the feature."""


def _names(lines: Iterable[str]) -> frozenset[str]:
    return frozenset(name for line in lines for name in line.split())


_Names = Annotated[frozenset[str], parsed(_names, Annotated[tuple[str, ...], flattened])]


class _CoreEntry(Section, frozen=True):
    id: str = ""
    l1d: Size | None = None
    l1i: Size | None = None
    l2: Size | None = None
    l3: Size | None = None

    def core(self, name: str) -> Core:
        numbers = (int(number, 16) for number in self.id.split("/") if number)
        levels = (key for key, _ in self.given if key in CACHE_NAMES)
        caches = (Cache(key, getattr(self, key), f"table for {name}") for key in levels)
        return Core(name, tuple(numbers), tuple(caches))


class _Features(Section, frozen=True):
    instructions: _Names
    others: _Names


class _LargerCpu(Section, frozen=True):
    name: str
    instructions: _Names | None = None


class _CpusFile(Section, frozen=True):
    format: Format
    cores: Mapping[Arch, Mapping[str, _CoreEntry]]
    without_aarch32: _Names
    features: Mapping[Arch, _Features]
    other_names: Mapping[Arch, Mapping[str, str]]
    hwcaps: Mapping[Arch, tuple[str, ...]]
    id_registers: Mapping[str, str]
    qemu_switches: Mapping[Arch, _Names]
    qemu: Mapping[Arch, Mapping[str, _Names]]
    qemu_larger: Mapping[str, _LargerCpu]
    qemu_without_16k_pages: _Names
    qemu_only_in_user_mode: _Names


def lacks_aarch32(core: str | None) -> bool:
    return core in _file().without_aarch32


@cache
def family(arch: Arch) -> Family:
    file = _file()
    # A 64-bit core may run a 32-bit kernel.
    cores = {**file.cores[arch], **(file.cores[Arch.AARCH64] if arch is Arch.ARM else {})}
    features = file.features[arch]
    return Family(
        cores={name: entry.core(name) for name, entry in cores.items()},
        instructions=features.instructions,
        features=features.instructions | features.others,
        other_names=file.other_names[arch],
        qemu=file.qemu[arch],
        qemu_switches=file.qemu_switches[arch],
        hwcaps=tuple(tuple(text.split()) for text in file.hwcaps[arch]),
    )


def larger_qemu_cpu(name: str) -> tuple[str, frozenset[str]] | None:
    """With its instructions."""
    if (larger := _file().qemu_larger.get(name)) is None:
        return None
    return larger.name, larger.instructions or family(Arch.AARCH64).qemu[larger.name]


def lacks_16k_pages(qemu_cpu: str) -> bool:
    return qemu_cpu.partition(",")[0] in _file().qemu_without_16k_pages


def is_only_in_user_mode(qemu_cpu: str) -> bool:
    return qemu_cpu in _file().qemu_only_in_user_mode


def id_fields() -> list[IdField]:
    return [
        IdField(int(register, 16), int(shift), feature, int(without))
        for register, fields in _file().id_registers.items()
        for feature, shift, without in (field.split(":") for field in fields.split())
    ]


def completed_caches(known: Iterable[Cache], cores: Iterable[Core]) -> tuple[Cache, ...]:
    """Where l1d or l2 is not known: the smallest that is usual for these cores, or a default."""
    usual = sorted((each for core in cores for each in core.caches), key=lambda each: each.size)
    chosen: dict[str, Cache] = {}
    for each in (*known, *usual, *_DEFAULT_CACHES):
        chosen.setdefault(each.name, each)
    return tuple(chosen[name] for name in CACHE_NAMES if name in chosen)


@cache
def _file() -> _CpusFile:
    return load(_CpusFile, data_dir("toolchains") / "cpus.yaml")
