"""From the kernel's names for CPU features to the compiler's."""

from orchestrator.contract.model import InstructionSet
from orchestrator.contract.target import Arch, Board

_BASELINES = {Arch.AARCH64: "armv8-a", Arch.X86_64: "x86-64"}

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

_X86_LEVELS = {
    "x86-64-v2": {"cx16", "lahf_lm", "popcnt", "pni", "sse4_1", "sse4_2", "ssse3"},
    "x86-64-v3": {"avx", "avx2", "bmi1", "bmi2", "f16c", "fma", "abm", "movbe", "xsave"},
    "x86-64-v4": {"avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl"},
}


def instruction_set(board: Board) -> InstructionSet:
    exact = _arm(board.features) if board.arch is Arch.AARCH64 else _x86(board.features)
    return InstructionSet(baseline=_BASELINES[board.arch], exact=exact, tune=board.core)


def _arm(features: frozenset[str]) -> str:
    base, implied = ("armv8.2-a", _ARMV8_2) if features >= _ARMV8_2 else ("armv8-a", frozenset())
    extensions = [
        name for name, needs in _ARM_EXTENSIONS.items() if features >= needs and needs - implied
    ]
    return "+".join([base, *extensions])


def _x86(features: frozenset[str]) -> str:
    reached = _BASELINES[Arch.X86_64]
    for level, needs in _X86_LEVELS.items():
        if not features >= needs:
            break
        reached = level
    return reached
