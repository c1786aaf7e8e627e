"""The toolchain's own code in a stage: bundled, linked in, or left to the board."""

import json
from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from orchestrator.binary.elf.reader import is_elf, read_elf
from orchestrator.build.pipeline import Outcome
from orchestrator.bundle import licences
from orchestrator.bundle.sbom import Component, purl
from orchestrator.config.toolchains import Provider
from orchestrator.contract import flags
from orchestrator.contract.model import CxxLibrary, CxxRuntime
from orchestrator.contract.target import Libc
from orchestrator.toolchain import gcc
from orchestrator.toolchain.model import Toolchain

BUNDLED, LINKED_IN, ON_THE_BOARD = "bundled", "linked in", "on the board"

_GCC = "GPL-3.0-or-later WITH GCC-exception-3.1"
_LLVM = "Apache-2.0 WITH LLVM-exception"
_SANITIZERS = ("libasan", "libubsan")
_LIBC_LICENCES = {Libc.GLIBC: "LGPL-2.1-or-later", Libc.MUSL: "MIT"}


def components(outcome: Outcome, staged: Collection[str]) -> list[Component]:
    return [*_compiler_libraries(outcome, staged), _c_library(outcome)]


def _compiler_libraries(outcome: Outcome, staged: Collection[str]) -> Iterator[Component]:
    contract, toolchain = outcome.plan.contract, outcome.setup.toolchain
    paths = (outcome.folder / name for name in staged)
    needed = {name for path in paths if is_elf(path) for name in read_elf(path).needed}
    is_llvm = contract.abi.cxx_library is CxxLibrary.LIBCXX
    linkage = {
        "compiler-rt" if outcome.plan.toolchain.provider is Provider.ZIG else "libgcc": LINKED_IN
    }
    if contract.process.cxx_runtime is CxxRuntime.STATIC:
        linked = ("libc++", "libc++abi", "libunwind") if is_llvm else ("libstdc++",)
        linkage |= dict.fromkeys(linked, LINKED_IN)
    sonames = {path.name.partition(".")[0]: path.name for path in toolchain.runtime.glob("*.so*")}
    for name, soname in sorted(sonames.items()):
        if f"lib/{soname}" in staged:
            linkage[name] = BUNDLED
        elif soname in needed:
            linkage[name] = ON_THE_BOARD
    records = _conda_records(toolchain)
    for name, how in linkage.items():
        library = _compiler_library(name, how, outcome)
        if how == BUNDLED:
            library = replace(library, staged=(f"lib/{sonames[name]}",))
        file = sonames[name] if how == BUNDLED else f"{name}.a"
        record = None if how == ON_THE_BOARD else _package_of(file, toolchain, records)
        yield _from_conda(library, record) if record else library


def _compiler_library(name: str, how: str, outcome: Outcome) -> Component:
    toolchain = outcome.setup.toolchain
    library = Component(
        name,
        group="toolchain",
        description=f"Part of the runtime of {toolchain.compiler}",
        licence=_LLVM if name in (*_SANITIZERS, "libc++", "libc++abi", "libunwind") else _GCC,
        properties={"origin": "toolchain", "linkage": how},
    )
    if how == ON_THE_BOARD:  # whose version is its own
        return library
    if outcome.plan.toolchain.provider is Provider.ZIG:
        zig, is_own = _zig_libraries(toolchain), name == "compiler-rt"
        texts = licences.at_top_of(zig.parent if is_own else zig / name.replace("+", "x"))
        version = toolchain.compiler.version if is_own else toolchain.clang_version or ""
        licence = "MIT" if is_own else library.licence
        return replace(library, version=version, licence=licence, licence_files=texts)
    top = _installation(toolchain)
    texts = licences.all_under(top / "share/licenses/gcc")
    texts |= {path.name: path for path in top.glob("share/man/man7/gpl.7")}
    is_compilers = toolchain.family == "gcc" or library.licence == _LLVM
    version = toolchain.compiler.version if is_compilers else ""
    return replace(library, version=version, licence_files=texts)


def _c_library(outcome: Outcome) -> Component:
    """Even where the board provides it, each program holds its start-up code."""
    abi, toolchain = outcome.plan.contract.abi, outcome.setup.toolchain
    root = toolchain.sysroot / "usr/share"
    texts = licences.all_under(root / "licenses/glibc") | licences.at_top_of(root / "doc/libc6")
    if outcome.plan.toolchain.provider is Provider.ZIG:
        texts |= licences.at_top_of(_zig_libraries(toolchain) / "libc" / abi.libc)
    how = LINKED_IN if flags.links_programs_statically(abi) else ON_THE_BOARD
    return Component(
        str(abi.libc),
        str(abi.libc_floor),
        group="toolchain",
        description="The C library that was compiled against",
        licence=_LIBC_LICENCES[abi.libc],
        purl=purl("generic", abi.libc, str(abi.libc_floor)),
        properties={"origin": "toolchain", "linkage": how},
        licence_files=texts,
    )


def _zig_libraries(toolchain: Toolchain) -> Path:
    return toolchain.system_header_folders[0].parent


def _installation(toolchain: Toolchain) -> Path:
    """Over a board's sysroot, the toolchain's own folder holds only scripts."""
    above = (folder for header in toolchain.header_folders[:1] for folder in header.parents)
    return next(
        (each for each in above if (each / "share/licenses/gcc").is_dir()), toolchain.prefix
    )


def _conda_records(toolchain: Toolchain) -> list[Any]:
    paths = sorted(_installation(toolchain).glob("conda-meta/lib*.json"))
    paths += sorted(_installation(toolchain).glob("conda-meta/g*_impl_*.json"))
    return [json.loads(path.read_bytes()) for path in paths]


def _package_of(file: str, toolchain: Toolchain, records: list[Any]) -> Any:
    """A compiler may come with the runtime of a later release."""
    top = _installation(toolchain).resolve()
    folders = (gcc.gcc_folder(top, toolchain.arch, toolchain.compiler.version), top / "lib")
    path = next((each / file for each in folders if (each / file).exists()), None)
    if path is None or not path.resolve().is_relative_to(top):
        return None
    name = str(path.resolve().relative_to(top))
    return next((record for record in records if name in record["files"]), None)


def _from_conda(library: Component, record: Any) -> Component:
    place = {"build": record["build"], "channel": "conda-forge", "subdir": record["subdir"]}
    return replace(
        library,
        version=record["version"],
        sha256=record["sha256"],
        purl=purl("conda", record["name"], record["version"], **place),
    )
