"""Which instructions a toolchain knows. A new compiler often stands on an old assembler."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from orchestrator.contract import flags
from orchestrator.contract.model import InstructionSet
from orchestrator.contract.target import Arch
from orchestrator.host.cache import Cache
from orchestrator.host.errors import WorkError
from orchestrator.toolchain.model import Toolchain
from orchestrator.toolchain.probe import Probe


@dataclass(frozen=True)
class Feature:
    flags: str
    macro: str
    """Defined by a compiler that has the feature's intrinsics."""
    instruction: str


def _armv8(extension: str, macro: str, instruction: str) -> Feature:
    return Feature(f"-march=armv8.2-a+{extension}", f"__ARM_FEATURE_{macro}", instruction)


FEATURES = {
    Arch.AARCH64: {
        "asimddp": _armv8("dotprod", "DOTPROD", "sdot v0.4s, v1.16b, v2.16b"),
        "asimdfhm": _armv8("fp16fml", "FP16_FML", "fmlal v0.2s, v1.2h, v2.2h"),
        "asimdhp": _armv8("fp16", "FP16_VECTOR_ARITHMETIC", "fadd v0.8h, v1.8h, v2.8h"),
        "atomics": _armv8("lse", "ATOMICS", "ldadd w0, w1, [x2]"),
        "bf16": _armv8("bf16", "BF16_VECTOR_ARITHMETIC", "bfdot v0.4s, v1.8h, v2.8h"),
        "i8mm": _armv8("i8mm", "MATMUL_INT8", "smmla v0.4s, v1.16b, v2.16b"),
        "sme": _armv8("sve2+sme", "SME", "smstart"),
        "sme2": _armv8("sve2+sme2", "SME2", "zero {zt0}"),
        "sve": _armv8("sve", "SVE", "ptrue p0.s"),
        "sve2": _armv8("sve2", "SVE2", "smlalb z0.s, z1.h, z2.h"),
    },
    Arch.ARM: {
        "neon": Feature("-march=armv7-a -mfpu=neon", "__ARM_NEON", "vadd.f32 q0, q1, q2"),
        "vfpv4": Feature("-march=armv7-a -mfpu=vfpv4", "__ARM_FEATURE_FMA", "vfma.f32 s0, s1, s2"),
    },
    Arch.X86_64: {
        "avx2": Feature("-mavx2", "__AVX2__", "vpaddd %ymm0, %ymm1, %ymm2"),
        "avx512f": Feature("-mavx512f", "__AVX512F__", "vpaddd %zmm0, %zmm1, %zmm2"),
        "avx512_vnni": Feature("-mavx512vnni", "__AVX512VNNI__", "vpdpbusd %zmm0, %zmm1, %zmm2"),
        "avx_vnni": Feature("-mavxvnni", "__AVXVNNI__", "{vex} vpdpbusd %ymm0, %ymm1, %ymm2"),
        "f16c": Feature("-mf16c", "__F16C__", "vcvtph2ps %xmm0, %ymm1"),
        "fma": Feature("-mfma", "__FMA__", "vfmadd132ps %ymm0, %ymm1, %ymm2"),
    },
}


def check(toolchain: Toolchain, recipe: str, names: Iterable[str], cache: Cache) -> None:
    """Names of other architectures' features are passed over. Only successes are remembered."""
    known = FEATURES[toolchain.arch]
    for name in (name for name in names if name in known):
        mark = cache.folder("features", f"{toolchain.compiler.digest}-{toolchain.arch}-{name}")
        if not mark.exists():
            _ask(toolchain, recipe, name, known[name])
            mark.parent.mkdir(parents=True, exist_ok=True)
            mark.touch()


def supported_isa(isa: InstructionSet, arch: Arch, compiler: Probe) -> InstructionSet:
    """The board's instruction set, less what the compiler or its assembler does not know."""

    def takes(name: str, tune: str | None = None) -> bool:
        return not compiler.complaint(*flags.isa_flags(arch, name, tune), "-c", "-x", "c")

    if takes(isa.exact, isa.tune):
        return isa
    base, *extensions = isa.exact.split("+")
    fpu = [extensions.pop()] if arch is Arch.ARM else []
    if not takes("+".join([base, *fpu])):
        return replace(isa, exact=isa.baseline, tune=None)
    kept = [base]
    for extension in extensions:
        kept += [extension] if takes("+".join([*kept, extension, *fpu])) else []
    exact = "+".join([*kept, *fpu])
    return replace(isa, exact=exact, tune=isa.tune if takes(exact, isa.tune) else None)


def _ask(toolchain: Toolchain, recipe: str, name: str, feature: Feature) -> None:
    probe = Probe((toolchain.program("gcc"), f"--sysroot={toolchain.sysroot}"))
    probe = probe.with_flags(feature.flags.split())
    source = f"#ifndef {feature.macro}\n#error it does not define {feature.macro}\n#endif\n"
    other = "remove toolchain from crossarm.yaml to use a pinned one"
    if complaint := probe.complaint("-S", "-x", "c", source=source):
        raise WorkError(
            f"{recipe} needs {name}, which the compiler, {toolchain.compiler}, lacks: {complaint}",
            f"use a newer compiler, or {other}",
        )
    if complaint := probe.complaint("-c", "-x", "assembler", source=feature.instruction + "\n"):
        raise WorkError(
            f"{recipe} needs {name}, which {toolchain.compiler} knows but its assembler does not: "
            f"{complaint}",
            f"use newer binutils, or {other}",
        )
