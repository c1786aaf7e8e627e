"""Compilers for fixtures, and tools that only some machines have."""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest

from orchestrator.config import pins
from orchestrator.config.targets import find_target
from orchestrator.contract.inputs import RequestedAbi
from orchestrator.contract.resolve import resolve
from orchestrator.run.launcher import launcher_for
from orchestrator.toolchain import gcc
from tests.support.context import context


@dataclass(frozen=True)
class Tools:
    """The pinned GCC without the wrapper, as someone who builds by hand would call it."""

    cc: Path
    cxx: Path
    ar: Path
    strip: Path
    objdump: Path
    sysroot: Path
    link_flags: list[str]
    runtime_dir: Path
    run_prefix: list[str]


def contract_for(target, **requested_abi):
    found = find_target(target)
    return resolve(
        found, RequestedAbi(**requested_abi), pins.available(context().lock, found.arch)
    ).contract


def plain_tools(target, folder):
    contract = contract_for(target)
    toolchain = gcc.install(contract.abi, context())
    for name in ("gcc", "g++"):
        script = folder / name
        script.write_text(
            f'#!/bin/sh\nexec {toolchain.program(name)} --sysroot={toolchain.sysroot} "$@"\n'
        )
        script.chmod(0o755)
    launcher = launcher_for(
        contract.target, contract.abi.libc_floor, [toolchain.runtime], context()
    )
    return Tools(
        cc=folder / "gcc",
        cxx=folder / "g++",
        ar=toolchain.program("ar"),
        strip=toolchain.program("strip"),
        objdump=toolchain.program("objdump"),
        sysroot=toolchain.sysroot,
        link_flags=list(toolchain.link_flags),
        runtime_dir=toolchain.runtime,
        run_prefix=launcher.prefix,
    )


def require_tool(name):
    return require_file(shutil.which(name) or f"/usr/bin/{name}")


def require_file(path):
    if Path(path).exists():
        return Path(path)
    if os.environ.get("CI"):
        pytest.fail(f"{path} is missing: .ci/run must install it")
    pytest.skip(f"{path} is not installed")
