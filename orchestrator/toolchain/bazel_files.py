"""A Bazel platform and C++ toolchain that a workspace can use without being changed."""

from collections.abc import Mapping
from pathlib import Path

from orchestrator.contract.target import Arch
from orchestrator.host import templates
from orchestrator.host.digest import digest
from orchestrator.toolchain.files import Files, Link, Script
from orchestrator.toolchain.wrappers import Setup

SETTINGS = "bazelrc"
OFFLINE = "crossarm-offline"
PACKAGE = "crossarm_toolchain"

_CPUS = {Arch.AARCH64: "aarch64", Arch.ARM: "armv7", Arch.X86_64: "x86_64"}
_BINUTILS = ("ar", "gcov", "ld", "nm", "objcopy", "objdump", "strip")
_CC_RULES = ("cc_binary", "cc_import", "cc_library", "cc_shared_library", "cc_test")
_STUBS: Mapping[str, Mapping[str, tuple[str, ...]]] = {
    "rules_cc": {
        "cc/defs.bzl": (*_CC_RULES, "cc_toolchain", "cc_toolchain_suite"),
        **{f"cc/{rule}.bzl": (rule,) for rule in _CC_RULES},
    },
    "bazel_skylib": {"bzl_library.bzl": ("bzl_library",)},
    "rules_python": {"python/defs.bzl": ("py_binary", "py_library", "py_test", "py_runtime_pair")},
}
"""What Bazel 7's own files load: the rules in each file, by repository."""
_PLACEHOLDERS = ("bzl_library", "py_runtime_pair")  # not built into Bazel, and unused by C++


def bazel_files(setup: Setup, values: Mapping[str, object], tools: Files) -> Files:
    """`tools` are the files in bin/. No path is written in Starlark, which mangles accents."""
    values = {
        **values,
        "package": PACKAGE,
        "cpu": _CPUS[setup.contract.abi.arch],
        "family": setup.toolchain.family,
        "tool_names": ("gcc", *_BINUTILS),
        "stubs": _STUBS,
        "wrappers_digest": digest(tools),
    }
    package = f"bazel/packages/{PACKAGE}"
    files: Files = {
        SETTINGS: _render(SETTINGS, setup, values),
        f"{package}/BUILD.bazel": _render("BUILD.bazel", setup, values),
        f"{package}/config.bzl": _render("config.bzl", setup, values),
        f"{package}/bin/gcc": Script(_render("gcc.sh", setup, values)),
    }
    for name in _BINUTILS:
        if (tool := f"bin/{setup.triplet}-{name}") in tools:
            files[f"{package}/bin/{name}"] = Link(Path("../../../..", tool))
    for repository, sources in _STUBS.items():
        packages = {str(Path(source).with_name("BUILD")): () for source in sources}
        for name, rules in {"WORKSPACE": (), **packages, **sources}.items():
            text = _render("stand-in.bzl", setup, {"rules": rules, "placeholders": _PLACEHOLDERS})
            files[f"bazel/offline/{repository}/{name}"] = text
    return files


def _render(name: str, setup: Setup, values: Mapping[str, object]) -> str:
    return templates.render(f"toolchain/bazel/{name}.j2", setup.cache, **values)
