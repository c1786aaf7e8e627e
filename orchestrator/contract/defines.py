"""Macros that change the layout of types."""

from orchestrator.contract.model import Defines
from orchestrator.contract.target import Arch

EIGEN_ALIGNMENT_MACROS = (
    "EIGEN_DONT_ALIGN",
    "EIGEN_DONT_ALIGN_STATICALLY",
    "EIGEN_DONT_VECTORIZE",
    "EIGEN_MAX_ALIGN_BYTES",
    "EIGEN_MAX_STATIC_ALIGN_BYTES",
)
# All belong to C++ libraries, so none can matter behind a C interface.
KNOWN_LAYOUT_MACROS = (
    *EIGEN_ALIGNMENT_MACROS,
    "EIGEN_DEFAULT_DENSE_INDEX_TYPE",
    "EIGEN_DEFAULT_TO_ROW_MAJOR",
    "NO_MULTI_THREADING",
)

# Eigen aligns by the widest vector unit, so on x86 baseline and exact code would disagree.
_EIGEN_BASELINE = ("EIGEN_MAX_ALIGN_BYTES", "16")


def with_defaults(defines: Defines, arch: Arch) -> Defines:
    if arch is Arch.X86_64 and not any(name in EIGEN_ALIGNMENT_MACROS for name, _ in defines):
        defines = (*defines, _EIGEN_BASELINE)
    return tuple(sorted(defines))


def that_matter(defines: Defines, *, cxx_interface: bool) -> Defines:
    """Those that two sides of an interface must share. Eigen's baseline is as good as none."""
    return tuple(
        define
        for define in defines
        if define != _EIGEN_BASELINE and (cxx_interface or define[0] not in KNOWN_LAYOUT_MACROS)
    )


def as_text(defines: Defines) -> str:
    return " ".join(f"{name}={value}" for name, value in defines)
