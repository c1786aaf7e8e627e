"""Which NumPy a library was compiled for, by the strings that NumPy's headers and its bindings
leave in it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto

from orchestrator.binary.arm.string_uses import constants_passed, may_reach, uses_of
from orchestrator.binary.elf.reader import ElfFile
from orchestrator.binary.loader.modules import Module
from orchestrator.binary.python.extensions import entry_points
from orchestrator.contract.target import Arch
from orchestrator.contract.version import Version

_TABLE = b"_ARRAY_API"
_ABI_CHECK = b"module compiled against ABI version"
_API_CHECK = b"module compiled against API version"
_OLD_NAME, _NEW_NAME = b"numpy.core.multiarray", b"numpy._core._multiarray_umath"
_FEATURE_VERSION = re.compile(rb"C-API version 0x%x \(NumPy (\d{1,3}\.\d{1,3})\)")
# The first release with each NPY_API_VERSION. Headers of NumPy 2 put the release in a string.
_FIRST_WITH_API = {0xD: (1, 16), 0xE: (1, 20), 0xF: (1, 22), 0x10: (1, 23), 0x11: (1, 25)}
_DTYPE_SIZE_IN_NUMPY_1 = 96


class Interface(Enum):
    C_API = auto()
    """import_array(), as plain C, SWIG and Cython call it."""
    CYTHON_TYPES = auto()
    """Cython compares the size of numpy.dtype with its header's as the module is imported."""
    BINDING = auto()
    """pybind11 or rust-numpy, which fetch NumPy's functions when they first meet an array."""


@dataclass(frozen=True)
class NumpyUse:
    interface: Interface
    is_for_numpy_1: bool
    oldest: Version | None = None
    """The oldest release that it accepts."""


def numpy_use(elf: ElfFile) -> NumpyUse | None:
    if not _holds(elf, _TABLE):
        is_old = _holds(elf, b"flatiter\0") and _checks_old_dtype(elf)
        return NumpyUse(Interface.CYTHON_TYPES, is_for_numpy_1=True) if is_old else None
    has_c_api = _holds(elf, _ABI_CHECK)
    if has_c_api and not _holds(elf, _NEW_NAME):
        return NumpyUse(Interface.C_API, True, max(_api_versions(elf), default=None))
    stated = (text for block in elf.constants for text in _FEATURE_VERSION.findall(block))
    oldest = max((Version.parse(text.decode()) for text in stated), default=None)
    if _has_old_binding(elf, has_c_api):
        return NumpyUse(Interface.BINDING, True, oldest)
    return NumpyUse(Interface.C_API if has_c_api else Interface.BINDING, False, oldest)


def imports_without_numpy(module: Module) -> bool:
    """Whether its PyInit function is seen to finish without import_array()."""
    elf, entry = module.elf, module.definitions.get(entry_points(module.path)[0])
    if not entry or elf.arch is not Arch.AARCH64 or "PyModuleDef_Init" in module.imports:
        return False
    uses = set(uses_of(elf, _TABLE + b"\0"))
    return bool(uses) and not may_reach(elf, entry[0].value, uses)


def _holds(elf: ElfFile, text: bytes) -> bool:
    return any(map(re.compile(re.escape(text)).search, elf.constants))


def _has_old_binding(elf: ElfFile, has_c_api: bool) -> bool:
    """Newer ones ask NumpyVersion which of two names the module has."""
    if _holds(elf, b"built with PYBIND11_NUMPY_1_ONLY"):
        return True
    name = _OLD_NAME + b"\0" if has_c_api else _OLD_NAME
    return _holds(elf, name) and not _holds(elf, b"NumpyVersion")


def _api_versions(elf: ElfFile) -> Iterator[Version]:
    """The number is the third argument of the call that reports a mismatch."""
    for use in uses_of(elf, _API_CHECK) if elf.arch is Arch.AARCH64 else ():
        numbers = constants_passed(elf, use, register=2)
        yield from (Version(_FIRST_WITH_API[n]) for n in numbers if n in _FIRST_WITH_API)


def _checks_old_dtype(elf: ElfFile) -> bool:
    """The size is an argument of __Pyx_ImportType, whose earlier ones a compiler may drop."""
    return elf.arch is Arch.AARCH64 and any(
        _DTYPE_SIZE_IN_NUMPY_1 in constants_passed(elf, use, register)
        for use in uses_of(elf, b"dtype\0")
        for register in (2, 3)
    )
