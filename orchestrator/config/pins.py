"""The pinned compilers, sysroots and programs: the project's lock first, then toolchains/."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cache

from orchestrator.config.declaration import Format, Section, load
from orchestrator.config.lock import Entry, File, Kind, Lock, of_files
from orchestrator.config.sysroots import debian_release_of
from orchestrator.contract.inputs import ToolchainChoices
from orchestrator.contract.model import Compiler
from orchestrator.contract.target import Arch, Libc, Target
from orchestrator.contract.version import Version
from orchestrator.host import machine
from orchestrator.host.data import data_dir
from orchestrator.host.digest import digest

HOSTS = (Arch.AARCH64, Arch.X86_64)
ZIG = "zig"
KERNELS = {4096: "kernel-4k", 16384: "kernel-16k"}
"""By the size of their pages."""
BUSYBOX = "busybox"
USERLAND = "userland-"

_DEFAULT = "the default compiler"


@dataclass(frozen=True)
class Pin:
    name: str
    version: str
    packages: Mapping[str, str]
    """The SHA-256 of each file, by its path in the conda-forge channel or in Debian's archive."""
    sha1s: Mapping[str, str] = field(default_factory=dict)
    """Debian's snapshot archive names a file by that."""

    @property
    def is_debian(self) -> bool:
        return bool(self.sha1s)

    @property
    def digest(self) -> str:
        return digest(self.packages)


@dataclass(frozen=True)
class ZigPin:
    version: str
    wheel_sha256: str | None
    """None where there is no wheel for this machine."""
    glibcs: tuple[Version, ...]


class _Tool(Section, frozen=True):
    version: str
    packages: Mapping[str, str]


class _PinsFile(Section, frozen=True):
    """toolchains/pins/ARCHITECTURE.yaml"""

    format: Format
    tools: Mapping[str, _Tool]


class _Deb(Section, frozen=True):
    sha256: str
    sha1: str


class _DebianTool(Section, frozen=True):
    version: str
    packages: Mapping[str, _Deb]


class _DebianPinsFile(Section, frozen=True):
    """toolchains/pins/debian-ARCHITECTURE.yaml, and debian-guests.yaml for every machine."""

    format: Format
    tools: Mapping[str, _DebianTool]


class _Compiler(Section, frozen=True):
    glibcxx: Version


class _CompilersFile(Section, frozen=True):
    format: Format
    compilers: Mapping[str, _Compiler]


class _ZigFile(Section, frozen=True):
    format: Format
    version: str
    wheels: Mapping[str, str]
    glibcs: tuple[Version, ...]


def pins(lock: Lock) -> dict[str, Pin]:
    """Those for this machine."""
    return pins_for_host(lock, machine.architecture())


def pins_for_host(lock: Lock, architecture: str) -> dict[str, Pin]:
    locked = {
        name: Pin(
            name,
            tool.version,
            {each.name: each.sha256 for each in tool.files},
            {each.name: each.sha1 for each in tool.files if each.sha1},
        )
        for name, tool in _locked(lock, architecture).items()
        if name != ZIG
    }
    return _shipped(architecture) | locked


def entry(lock: Lock, name: str, host: str) -> Entry | None:
    """A tool as a lock holds it, if there is a pin of it for that host."""
    if name == ZIG:
        zig = zig_pin(lock, host)
        sha256 = zig.wheel_sha256
        return Entry(Kind.TOOL, ZIG, zig.version, sha256, host=str(host)) if sha256 else None
    if (pin := pins_for_host(lock, host).get(name)) is None:
        return None
    defaults = [
        f"{each.name}-{arch}" for arch in Arch for each in available(lock, arch, host).compilers[:1]
    ]
    files = (
        File(path, sha256, sha1=pin.sha1s.get(path, "")) for path, sha256 in pin.packages.items()
    )
    tool = of_files(Kind.TOOL, name, pin.version, files, _DEFAULT if name in defaults else "")
    return replace(tool, host=str(host))


def _locked(lock: Lock, host: str) -> dict[str, Entry]:
    return {each.name: each for each in lock.of(Kind.TOOL) if each.host == host}


@cache
def _shipped(architecture: str) -> dict[str, Pin]:
    file = data_dir("toolchains") / "pins" / f"{architecture}.yaml"
    if not file.exists():
        return {}
    tools = load(_PinsFile, file).tools
    found = {name: Pin(name, tool.version, tool.packages) for name, tool in tools.items()}
    return _from_debian("guests") | _from_debian(architecture) | found


@cache
def _from_debian(user: str) -> dict[str, Pin]:
    file = data_dir("toolchains") / "pins" / f"debian-{user}.yaml"
    return {
        name: Pin(
            name,
            tool.version,
            {path: each.sha256 for path, each in tool.packages.items()},
            {path: each.sha1 for path, each in tool.packages.items()},
        )
        for name, tool in load(_DebianPinsFile, file).tools.items()
    }


def userland_name(codename: str, arch: Arch) -> str:
    return f"{USERLAND}{codename}-{arch}"


def userland_pin(lock: Lock, target: Target, host: str | None = None) -> Pin | None:
    """The system's own libraries. A system that only has Debian's name gets none."""
    if target.libc is not Libc.GLIBC or (codename := debian_release_of(target)) is None:
        return None
    offered = pins_for_host(lock, host or machine.architecture())
    pin = offered.get(userland_name(codename, target.arch))
    return pin if pin and Version.parse(pin.version) == target.system.glibc else None


@cache
def compiler_runtimes() -> dict[str, Version]:
    """Each compiler's name, with the newest GLIBCXX_ tag of its libstdc++."""
    file = load(_CompilersFile, data_dir("toolchains") / "compilers.yaml")
    return {name: compiler.glibcxx for name, compiler in file.compilers.items()}


def zig_pin(lock: Lock, host: str | None = None) -> ZigPin:
    host = host or machine.architecture()
    file = load(_ZigFile, data_dir("toolchains") / "zig.yaml")
    if locked := _locked(lock, host).get(ZIG):
        return ZigPin(locked.version, locked.sha256, file.glibcs)
    return ZigPin(file.version, file.wheels.get(host), file.glibcs)


def compiler_pin(lock: Lock, name: str, arch: Arch) -> Pin:
    return pins(lock)[f"{name}-{arch}"]


def sysroot_pins(lock: Lock, arch: Arch, host: str | None = None) -> dict[Version, Pin]:
    """A glibc that was pinned after the lock was written cannot become a project's floor."""
    host = host or machine.architecture()
    found = [
        pin
        for name, pin in pins_for_host(lock, host).items()
        if name == f"sysroot-{pin.version}-{arch}" and re.fullmatch(r"\d+\.\d+", pin.version)
    ]
    locked = _locked(lock, host)
    return {Version.parse(p.version): p for p in [p for p in found if p.name in locked] or found}


def available(lock: Lock, arch: Arch, host: str | None = None) -> ToolchainChoices:
    """The compiler that was the default when the lock was written stays so."""
    host = host or machine.architecture()
    tools = pins_for_host(lock, host)
    defaults = {name for name, tool in _locked(lock, host).items() if tool.origin == _DEFAULT}
    compilers = [
        Compiler(name, pin.version, pin.digest, glibcxx)
        for name, glibcxx in compiler_runtimes().items()
        if (pin := tools.get(f"{name}-{arch}"))
    ]
    compilers.sort(key=lambda each: f"{each.name}-{arch}" not in defaults)
    return ToolchainChoices(tuple(compilers), tuple(sorted(sysroot_pins(lock, arch, host))))
