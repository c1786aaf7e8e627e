"""Solve crossarm's tools on conda-forge and in Debian, and rewrite toolchains/pins/.

Run it from the checkout after changing a version below or in pin_debian.py. With the argument
`conda` or `debian`, it rewrites only those pins.
"""

import asyncio
import os
import sys
from itertools import chain
from pathlib import Path

import pin_debian
import yaml
from rattler import Gateway, GenericVirtualPackage, PackageName, RepoDataRecord, Version, solve
from rattler.exceptions import SolverError
from rattler.package.build_string import BuildString

from orchestrator.config.pins import HOSTS

PLATFORMS = {"x86_64": "linux-64", "aarch64": "linux-aarch64"}
COMPILERS = {"gcc-14": "14.3", "gcc-15": "15.2"}
GLIBCS = ("2.17", "2.28", "2.34", "2.39")
KERNEL_HEADERS = "4.18"
PROGRAMS = {
    "bazel": "bazel 7.7.1.*",
    "ccache": "ccache 4.13.*",
    "make": "make 4.4.*",
    "patchelf": "patchelf 0.17.2.*",
    "pkg-config": "pkg-config 0.29.*",
    "qemu-aarch64": "qemu-execve-aarch64 10.2.*",
}
RUST = "1.94.0"
"""The newest whose standard library is there for both architectures."""
RUST_LIBRARIES = [f"rust-std-{arch}-unknown-linux-gnu {RUST}.*" for arch in PLATFORMS]
RUST_PACKAGES = ("rust", "libgcc", "libzlib")
PYTHONS = ("3.9", "3.10", "3.11", "3.12", "3.13", "3.14")
# Python's own folder is searched for what extension modules need, so it must not hold a runtime
# that the board lacks.
NOT_WITH_PYTHON = ("_openmp_mutex", "ld_impl", "libgomp", "libstdcxx", "pip", "setuptools", "wheel")
SQLITE = "libsqlite 3.52.0.*"
"""Later builds need ICU, and so a newer libstdc++ than boards have."""
OLDEST_HOST = {"__glibc": "2.28", "__linux": "4.18", "__unix": "0"}
SYSROOT_PACKAGES = ("sysroot_", "kernel-headers_")


def wanted() -> dict[str, str]:
    tools = PROGRAMS | {"rust": f"rust {RUST}.*"}
    for version in PYTHONS:  # later builds are named apart from the free-threaded ones
        build = (
            "*_cpython" if Version(version) < Version("3.13") else f"*_cp{version.replace('.', '')}"
        )
        tools[f"python-{version}"] = f"python {version}.* {build}"
    for arch, platform in PLATFORMS.items():
        for name, version in COMPILERS.items():
            tools[f"{name}-{arch}"] = f"gxx_impl_{platform} {version}.*"
        for glibc in GLIBCS:
            tools[f"sysroot-{glibc}-{arch}"] = f"sysroot_{platform} {glibc}.*"
    return tools


def belongs(tool: str, record: RepoDataRecord) -> bool:
    """Sysroots are installed apart from compilers, so that any pair can be combined."""
    name = record.name.normalized
    if tool == "rust":  # it links through crossarm's compilers, not the one that it depends on
        return name.startswith(RUST_PACKAGES) and "-devel" not in name
    if tool.startswith("python-"):
        return not name.startswith(NOT_WITH_PYTHON)
    return name != "tzdata" and name.startswith(SYSROOT_PACKAGES) == tool.startswith("sysroot-")


async def sysroot(spec: str) -> list[RepoDataRecord]:
    """The newest build, over one set of kernel headers: any glibc accepts these."""
    headers = spec.split()[0].replace("sysroot_", "kernel-headers_") + f" {KERNEL_HEADERS}.*"
    chosen = []
    for each in (spec, headers):
        found = await Gateway().query(["conda-forge"], ["noarch"], [each], recursive=False)
        chosen.append(max(chain(*found), key=lambda record: record.build_number))
    return chosen


async def pins_for(platform: str) -> dict[str, object]:
    host = [
        GenericVirtualPackage(PackageName(name), Version(version), BuildString("0"))
        for name, version in OLDEST_HOST.items()
    ]
    pins: dict[str, object] = {}
    for tool, spec in sorted(wanted().items()):
        try:
            if tool.startswith("sysroot-"):
                records = await sysroot(spec)
            else:
                specs = [spec, *(RUST_LIBRARIES if tool == "rust" else ())]
                specs += [SQLITE] * (tool.startswith("python-") and platform == "linux-aarch64")
                records = await solve(
                    ["conda-forge"], specs, platforms=[platform, "noarch"], virtual_packages=host
                )
        except SolverError:
            print(f"{platform}: no {spec}", file=sys.stderr)
            continue
        main = next(record for record in records if record.name.normalized == spec.split()[0])
        packages = {
            f"{record.subdir}/{record.file_name}": record.sha256.hex()
            for record in sorted(records, key=lambda record: record.file_name)
            if belongs(tool, record)
        }
        pins[tool] = {"version": str(main.version), "packages": packages}
    return pins


def write(name: str, what: str, tools: dict[str, object]) -> None:
    body = yaml.safe_dump({"format": 1, "tools": tools}, sort_keys=False)
    heading = f"# {what}. Written by scripts/pin_tools.py.\n"
    Path("toolchains/pins", f"{name}.yaml").write_text(heading + body)


async def main() -> None:
    sources = sys.argv[1:] or ("conda", "debian")
    if "conda" in sources:
        for arch, platform in PLATFORMS.items():
            write(arch, f"conda-forge packages for {arch} hosts", await pins_for(platform))
    if "debian" in sources:
        for host in HOSTS:
            tools = dict(pin_debian.for_host(host))
            write(f"debian-{host}", f"Debian's packages for {host} hosts", tools)
        guests = dict(pin_debian.for_guests())
        write("debian-guests", "Debian's packages for virtual boards", guests)


if __name__ == "__main__":
    asyncio.run(main())
    os._exit(0)  # rattler's threads can crash the interpreter as it shuts down
