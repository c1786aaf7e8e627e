"""Which programs a device's system runs, and on which C and C++ libraries."""

import re
from collections.abc import Iterable
from dataclasses import replace

from orchestrator.config.system_files import cxxabi_of
from orchestrator.contract.target import NO_GLIBC, Arch, Libc, System
from orchestrator.contract.version import Version
from orchestrator.host.errors import InputError
from orchestrator.run.probe.readings import RELEASE_FILES, SHELL, Binary, Readings

ASSUMED_GLIBC = Version.parse("2.28")

_MACHINES = {(2, 183): Arch.AARCH64, (1, 40): Arch.ARM, (2, 62): Arch.X86_64}
_PATH_MARKS = {"aarch64": Arch.AARCH64, "eabihf": Arch.ARM, "armhf": Arch.ARM}
_PATH_MARKS |= {"x86_64": Arch.X86_64}
_ARM_SOFT_FLOAT = 0x02  # in the second byte of e_flags
_NUMBER = r"(\d{1,4}(?:\.\d{1,4}){1,3})"


def read_system(readings: Readings, kernel: Arch, preferred: Arch | None) -> System:
    """`preferred` is taken where the device has that userland beside its main one."""
    main = _main_arch(readings, kernel)
    has_preferred = preferred in _runnable(kernel) and any(
        _arch(each, main) is preferred for each in _c_libraries(readings)
    )
    arch = preferred if preferred and has_preferred else main

    def marks(name: str) -> str | None:
        found = (b for b in readings.binaries if name in b.path and _arch(b, main) is arch)
        return next((binary.marks for binary in found), None)

    system = _named(readings, arch)
    said = f"{marks('/libc.so.6')}\n{readings.settings.get('GNU_LIBC_VERSION')}"
    if glibc := _newest(said, rf"release version {_NUMBER}", rf"(?:libc-|glibc ){_NUMBER}"):
        system = replace(system, glibc=glibc)
    elif marks("/ld-musl") is not None:
        system = replace(system, libc=Libc.MUSL)
    else:
        system = replace(system, glibc=ASSUMED_GLIBC, unconfirmed=("glibc",))
    cxx = marks("/libstdc++") or ""
    # The file libstdc++.so.6.0.N goes up to GLIBCXX_3.4.N.
    glibcxx = _newest(cxx, rf"GLIBCXX_{_NUMBER}") or _newest(
        cxx.replace(".so.6.0.", "_3.4."), rf"libstdc\+\+_{_NUMBER}"
    )
    if glibcxx is None:
        is_absent = marks("/libstdc++") is None and not system.unconfirmed
        return replace(
            system, unconfirmed=(*system.unconfirmed, *([] if is_absent else ["glibcxx"]))
        )
    cxxabi = _newest(cxx, rf"CXXABI_{_NUMBER}") or cxxabi_of(glibcxx)
    return replace(system, glibcxx=glibcxx, cxxabi=cxxabi)


def _main_arch(readings: Readings, kernel: Arch) -> Arch:
    """The shell's. A 64-bit kernel may well run a 32-bit system."""
    shell = next((b for b in readings.binaries if b.path == SHELL and _is_elf(b)), None)
    if shell is None:
        found = {_arch(each, kernel) for each in _c_libraries(readings)}
        return next((arch for arch in _runnable(kernel) if arch in found), kernel)
    if (arch := _arch(shell, kernel)) is None or arch not in _runnable(kernel):
        raise InputError(
            f"the programs of {readings.origin} are {arch or 'of an ABI that crossarm lacks'}, "
            f"and its cpuinfo is that of {kernel}",
            "probe the device itself, not an emulator; 32-bit x86 and soft-float Arm are not built",
        )
    return arch


def _runnable(kernel: Arch) -> tuple[Arch, ...]:
    return (kernel, Arch.ARM) if kernel is Arch.AARCH64 else (kernel,)


def _c_libraries(readings: Readings) -> Iterable[Binary]:
    return (b for b in readings.binaries if "/libc.so" in b.path or "/ld-musl" in b.path)


def _is_elf(binary: Binary) -> bool:
    return binary.header.startswith(b"\x7fELF") and len(binary.header) > 37


def _arch(binary: Binary, usual: Arch) -> Arch | None:
    if not _is_elf(binary):
        marked = (arch for mark, arch in _PATH_MARKS.items() if mark in binary.path)
        return next(marked, None if "-linux-" in binary.path else usual)
    arch = _MACHINES.get((binary.header[4], int.from_bytes(binary.header[18:20], "little")))
    return None if arch is Arch.ARM and binary.header[37] & _ARM_SOFT_FLOAT else arch


def _named(readings: Readings, arch: Arch) -> System:
    text = next(filter(None, map(readings.files.get, RELEASE_FILES)), "")
    release = dict(re.findall(r"""(?m)^(\w+)=["']?(.*?)["']?\r?$""", text))
    name = (release.get("ID", "") + release.get("VERSION_ID", "")).lower()
    name = re.sub(r"[^a-z0-9.]", "", name).strip(".")[:40] or "linux"
    return System(
        name=f"{name}-armhf" if arch is Arch.ARM else name,
        description=release.get("PRETTY_NAME") or "Linux",
        glibc=NO_GLIBC,
        glibcxx=None,
        cxxabi=None,
        userland=arch if arch is Arch.ARM else None,
    )


def _newest(text: str, *patterns: str) -> Version | None:
    """By the first pattern that matches."""
    found = next(filter(None, (re.findall(pattern, text) for pattern in patterns)), [])
    return max(map(Version.parse, found), default=None)
