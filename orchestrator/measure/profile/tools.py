"""The counter, the roof-measuring program and the demangler, from the pinned toolchains."""

import os
import re
import tempfile
from collections.abc import Sequence
from pathlib import Path

from orchestrator.binary.cxx.mangling import demangle
from orchestrator.config.context import Context
from orchestrator.contract.flags import links_programs_statically
from orchestrator.contract.target import Target
from orchestrator.host import process
from orchestrator.run.support_programs import compiled_once
from orchestrator.toolchain import providers
from orchestrator.toolchain.model import Toolchain

_COUNTER_SOURCES = (
    *("measure/counter.c", "measure/trace.h"),
    *("runner/qemu/exec.h", "runner/qemu/guest.h", "runner/qemu/api.h"),
)
_MANGLED = re.compile(r"_Z[\w.$]{1,16000}", re.ASCII)


def counter(native: Toolchain, context: Context) -> Path:
    flags = ("-shared", "-fPIC", "-fvisibility=hidden")
    return compiled_once("the instruction counter", native, _COUNTER_SOURCES, flags, context)


def peaks(target: Target, context: Context) -> Path:
    setup = providers.default_setup(target, context)
    abi, toolchain = setup.contract.abi, setup.toolchain
    flags = ["-static"] if links_programs_statically(abi) else []
    what = "the program that measures roofs"
    return compiled_once(what, toolchain, ["measure/peaks.c"], flags, context)


def demangled(native: Toolchain, symbols: Sequence[str]) -> list[tuple[str, str]]:
    """Each name and signature. c++filt knows the lambdas and expressions that kernels abound in."""
    nm = native.program("nm")
    cxxfilt = nm.with_name(nm.name.removesuffix("nm") + "c++filt")
    mangled = list(filter(_MANGLED.fullmatch, symbols))
    names, signatures = (_filtered(cxxfilt, mangled, *options) for options in (["-p"], []))
    known = dict(zip(mangled, zip(names, signatures, strict=True), strict=True))
    return [known.get(symbol, (symbol, symbol)) for symbol in symbols]


def _filtered(cxxfilt: Path, symbols: Sequence[str], *options: str) -> list[str]:
    if cxxfilt.exists():
        with tempfile.TemporaryFile() as file:
            file.write("".join(f"{symbol}\n" for symbol in symbols).encode())
            file.seek(0)
            done = process.capture([cxxfilt, *options], env=os.environ, stdin=file)
        if len(lines := done.stdout.splitlines()) == len(symbols):
            return lines
    return list(map(demangle, symbols))
