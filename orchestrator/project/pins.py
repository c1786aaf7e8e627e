"""The pinned compilers, sysroots and programs in toolchains/."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache

from orchestrator.contract.inputs import Available
from orchestrator.contract.model import Compiler
from orchestrator.contract.target import Arch
from orchestrator.contract.version import Version
from orchestrator.host import machine
from orchestrator.host.data import data_dir
from orchestrator.host.digest import digest
from orchestrator.project import document


@dataclass(frozen=True)
class Pin:
    name: str
    version: str
    packages: Mapping[str, str]
    """The SHA-256 of each file, by its path in the conda-forge channel."""

    @property
    def digest(self) -> str:
        return digest(self.packages)


@dataclass(frozen=True)
class ZigPin:
    version: str
    wheel_sha256: str | None
    """None where there is no wheel for this machine."""
    glibcs: tuple[Version, ...]


def pins() -> dict[str, Pin]:
    """Those for this machine."""
    return pins_for_host(machine.architecture())


@cache
def pins_for_host(architecture: str) -> dict[str, Pin]:
    file = data_dir("toolchains") / "pins" / f"{architecture}.yaml"
    if not file.exists():
        return {}
    found = {}
    for name, node in document.load(file).fields(("format", "tools"))["tools"].entries().items():
        fields = node.fields(("version", "packages"))
        packages = {path: sha256.text() for path, sha256 in fields["packages"].entries().items()}
        found[name] = Pin(name, fields["version"].text(), packages)
    return found


@cache
def compiler_runtimes() -> dict[str, Version]:
    """Each compiler's name, with the newest GLIBCXX_ tag of its libstdc++."""
    root = document.load(data_dir("toolchains") / "compilers.yaml").fields(("format", "compilers"))
    return {
        name: node.fields(("glibcxx",))["glibcxx"].version()
        for name, node in root["compilers"].entries().items()
    }


def zig_pin() -> ZigPin:
    root = document.load(data_dir("toolchains") / "zig.yaml")
    fields = root.fields(("format", "version", "wheels", "glibcs"))
    wheel = fields["wheels"].entries().get(machine.architecture())
    glibcs = tuple(node.version() for node in fields["glibcs"].items())
    return ZigPin(fields["version"].text(), wheel.text() if wheel else None, glibcs)


def compiler_pin(name: str, arch: Arch) -> Pin:
    return pins()[f"{name}-{arch}"]


def sysroot_pins(arch: Arch) -> dict[Version, Pin]:
    return {
        Version.parse(pin.version): pin
        for name, pin in pins().items()
        if name == f"sysroot-{pin.version}-{arch}"
    }


def available(arch: Arch) -> Available:
    compilers = tuple(
        Compiler(name, pin.version, pin.digest, glibcxx)
        for name, glibcxx in compiler_runtimes().items()
        if (pin := pins().get(f"{name}-{arch}"))
    )
    return Available(compilers, tuple(sorted(sysroot_pins(arch))))
