"""What /proc/cpuinfo says of a device's cores."""

import re
from dataclasses import dataclass

from orchestrator.contract.target import Arch
from orchestrator.host.errors import InputError

_KNOWN = "crossarm builds for aarch64, Armv7 with VFPv3, and x86-64"


@dataclass(frozen=True)
class Cpuinfo:
    arch: Arch
    features: frozenset[str]
    """Those that every core has."""
    uneven: frozenset[str]
    """Those that only some cores have."""
    cores: int
    ids: tuple[tuple[int, int], ...]
    """The implementer and part of each kind of Arm core."""
    model: str | None


def parse_cpuinfo(text: str, origin: str) -> Cpuinfo:
    """By keys and not by blocks, as older Arm kernels list the features once, after all cores."""
    values: dict[str, list[str]] = {}
    for line in text.splitlines():
        key, colon, value = line.partition(":")
        if colon:
            values.setdefault(" ".join(key.split()), []).append(value.strip())
    lists = [frozenset(each.split()) for each in values.get("Features") or values.get("flags", [])]
    if not any(lists):
        raise InputError(
            f"the cpuinfo of {origin} lists no Arm or x86 features",
            _KNOWN if values else "copy it with `cat /proc/cpuinfo`: scp and tar see an empty file",
        )
    common = frozenset.intersection(*filter(None, lists))
    ids = zip(values.get("CPU implementer", ()), values.get("CPU part", ()), strict=False)
    models = values.get("Model") or (values.get("model name") if "flags" in values else None)
    return Cpuinfo(
        arch=_arch(common, origin),
        features=common,
        uneven=frozenset.union(*lists) - common,
        cores=max(len(values.get("processor", ())), len(lists)),
        ids=tuple(dict.fromkeys((_number(maker), _number(part)) for maker, part in ids)),
        model=models[0] if models else None,
    )


def _arch(features: frozenset[str], origin: str) -> Arch:
    if features & {"asimd", "fp"}:
        return Arch.AARCH64
    if "vfpv3" in features:
        return Arch.ARM
    if features >= {"lm", "sse2"}:
        return Arch.X86_64
    kind = "an Arm core without VFPv3" if "half" in features else "a CPU of another architecture"
    raise InputError(f"{origin} has {kind}", _KNOWN)


def _number(text: str) -> int:
    return int(text, 16) if re.fullmatch(r"(0x)?[0-9a-fA-F]{1,8}", text) else 0
