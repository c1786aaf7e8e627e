"""What toolchains/cpus.yaml knows of cores, their features and QEMU's imitations of them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache

from orchestrator.config import yaml_reader
from orchestrator.config.document import Node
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


@cache
def family(arch: Arch) -> Family:
    def part(section: str, of: Arch = arch) -> dict[str, Node]:
        return _sections()[section].entries()[of].entries()

    # A 64-bit core may run a 32-bit kernel.
    cores = part("cores") | (part("cores", Arch.AARCH64) if arch is Arch.ARM else {})
    instructions = _names(part("features")["instructions"])
    return Family(
        cores={name: _core(name, node) for name, node in cores.items()},
        instructions=instructions,
        features=instructions | _names(part("features")["others"]),
        other_names={name: node.text() for name, node in part("other_names").items()},
        qemu={name: _names(node) for name, node in part("qemu").items()},
        qemu_switches=_names(_sections()["qemu_switches"].entries()[arch]),
        hwcaps=tuple(tuple(text.split()) for text in _sections()["hwcaps"].entries()[arch].texts()),
    )


def larger_qemu_cpu(name: str) -> tuple[str, frozenset[str]] | None:
    """With its instructions."""
    if (node := _sections()["qemu_larger"].entries().get(name)) is None:
        return None
    fields = node.fields(("name", "instructions"))
    larger, listed = fields["name"].text(), fields.get("instructions")
    return larger, _names(listed) if listed else family(Arch.AARCH64).qemu[larger]


def id_fields() -> list[IdField]:
    return [
        IdField(int(register, 16), int(shift), feature, int(without))
        for register, node in _sections()["id_registers"].entries().items()
        for feature, shift, without in (field.split(":") for field in node.text().split())
    ]


def completed_caches(known: Iterable[Cache], cores: Iterable[Core]) -> tuple[Cache, ...]:
    """Where l1d or l2 is not known: the smallest that is usual for these cores, or a default."""
    usual = sorted((each for core in cores for each in core.caches), key=lambda each: each.size)
    chosen: dict[str, Cache] = {}
    for each in (*known, *usual, *_DEFAULT_CACHES):
        chosen.setdefault(each.name, each)
    return tuple(chosen[name] for name in CACHE_NAMES if name in chosen)


@cache
def _sections() -> dict[str, Node]:
    return yaml_reader.load(data_dir("toolchains") / "cpus.yaml").entries()


def _core(name: str, node: Node) -> Core:
    fields = node.fields(("id", *CACHE_NAMES))
    numbers = fields.pop("id").text().split("/") if "id" in fields else []
    caches = (Cache(key, size.size(), f"table for {name}") for key, size in fields.items())
    return Core(name, tuple(int(number, 16) for number in numbers), tuple(caches))


def _names(node: Node) -> frozenset[str]:
    if isinstance(node.value, tuple):
        return frozenset().union(*map(_names, node.value))
    return frozenset(node.text().split())
