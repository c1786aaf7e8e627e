"""From the kernel's names for CPU features to the compiler's."""

import re

from orchestrator.contract.model import InstructionSet
from orchestrator.contract.target import Arch, Board

_BASELINES = {Arch.AARCH64: "armv8-a", Arch.ARM: "armv7-a+vfpv3-d16", Arch.X86_64: "x86-64"}

_ARMV8_2 = frozenset({"crc32", "atomics", "asimdrdm", "dcpop"})

# An extension is named only when the board has all that the compiler then assumes. Naming the
# core instead would be wrong: a Raspberry Pi 4's Cortex-A72 has no crypto instructions.
_ARM_EXTENSIONS = {
    "crc": {"crc32"},
    "lse": {"atomics"},
    "rdma": {"asimdrdm"},
    "aes": {"aes", "pmull"},
    "sha2": {"sha1", "sha2"},
    "sha3": {"sha1", "sha2", "sha3", "sha512"},
    "fp16": {"fphp", "asimdhp"},
    "fp16fml": {"fphp", "asimdhp", "asimdfhm"},
    "rcpc": {"lrcpc"},
    "dotprod": {"asimddp"},
    "i8mm": {"i8mm"},
    "bf16": {"bf16"},
    "sve": {"fphp", "asimdhp", "sve"},
    "sve2": {"fphp", "asimdhp", "sve", "sve2"},
}

_AARCH32_BASE = frozenset({"vfp", "vfpv3", "vfpv4", "vfpd32", "neon", "idiva", "idivt"})
_AARCH32_OPTIONS = frozenset(
    {"crc32", "aes", "pmull", "sha1", "sha2", "fphp", "asimdhp", "asimddp", "asimdfhm", "i8mm"}
)
_AARCH32_EXTENSIONS = {"fp16": {"fphp", "asimdhp"}, "dotprod": {"asimddp"}}
_AARCH32_CRYPTO = {"aes", "pmull", "sha1", "sha2"}
# An architecture and an FPU: the first that fits. Debian's armhf needs the last.
_ARMV7 = {
    "armv7ve+neon-vfpv4": {"neon", "vfpv4", "idiva"},
    "armv7-a+neon-vfpv4": {"neon", "vfpv4"},
    "armv7-a+neon": {"neon"},
    "armv7-a+vfpv4-d16": {"vfpv4"},
    "armv7-a+vfpv3-d16": set(),
}
_CORES_WITHOUT_TUNING = ("carmel",)  # GCC has no model of it
_CORES_WITH_AARCH32_TUNING = re.compile(r"cortex-a\d\d?")

_X86_LEVELS = {
    "x86-64-v2": {"cx16", "lahf_lm", "popcnt", "pni", "sse4_1", "sse4_2", "ssse3"},
    "x86-64-v3": {"avx", "avx2", "bmi1", "bmi2", "f16c", "fma", "abm", "movbe", "xsave"},
    "x86-64-v4": {"avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl"},
}


def instruction_set(board: Board, arch: Arch | None = None) -> InstructionSet:
    """`arch` is that of the programs, where it is not the board's own."""
    arch = arch or board.arch
    tune = None if board.core in _CORES_WITHOUT_TUNING else board.core
    if arch is Arch.ARM:
        exact = _arm32(arm32_features(board))
        tune = tune if _CORES_WITH_AARCH32_TUNING.fullmatch(tune or "") else None
    else:
        exact = _arm(board.features) if arch is Arch.AARCH64 else _x86(board.features)
    return InstructionSet(baseline=_BASELINES[arch], exact=exact, tune=tune)


def arm32_features(board: Board) -> frozenset[str]:
    """What a 32-bit program finds on an Arm board, in a 32-bit kernel's names."""
    if board.arch is Arch.ARM:
        return board.features
    return _AARCH32_BASE | (board.features & _AARCH32_OPTIONS)


def compiled_features(board: Board, arch: Arch | None = None) -> frozenset[str]:
    """Those of the board's features that code built for its exact CPU may use."""
    arch = arch or board.arch
    if arch is Arch.ARM:
        groups = [*_ARMV7.values(), *_AARCH32_EXTENSIONS.values(), _AARCH32_CRYPTO, {"crc32"}]
        return arm32_features(board) & set().union(*groups)
    groups = [*(_ARM_EXTENSIONS if arch is Arch.AARCH64 else _X86_LEVELS).values()]
    return frozenset().union(*(needs for needs in groups if needs <= board.features))


def _arm(features: frozenset[str]) -> str:
    base, implied = ("armv8.2-a", _ARMV8_2) if features >= _ARMV8_2 else ("armv8-a", frozenset())
    extensions = [
        name for name, needs in _ARM_EXTENSIONS.items() if features >= needs and needs - implied
    ]
    return "+".join([base, *extensions])


def _arm32(features: frozenset[str]) -> str:
    if "crc32" not in features:
        return next(name for name, needs in _ARMV7.items() if features >= needs)
    extensions = [name for name, needs in _AARCH32_EXTENSIONS.items() if features >= needs]
    fpu = "crypto-neon-fp-armv8" if features >= _AARCH32_CRYPTO else "neon-fp-armv8"
    return "+".join(["armv8.2-a" if extensions else "armv8-a+crc", *extensions, fpu])


def _x86(features: frozenset[str]) -> str:
    reached = _BASELINES[Arch.X86_64]
    for level, needs in _X86_LEVELS.items():
        if not features >= needs:
            break
        reached = level
    return reached
