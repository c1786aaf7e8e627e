"""What a stage was made from, as the SBOM and the table of licences tell it.

That is the project, its recipes and prebuilt libraries, and the toolchain's own code, which is
bundled, linked in, or left to the board. The board's packages are in board_packages.py.
"""

import json
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from orchestrator.binary.elf.reader import is_elf, read_elf
from orchestrator.build.pipeline import Outcome
from orchestrator.build.plan import Plan
from orchestrator.build.workspace import Library
from orchestrator.bundle import licences, python_packages
from orchestrator.bundle.sbom import BUNDLED, LINKED_IN, ON_THE_BOARD, Component, purl
from orchestrator.config.context import Context
from orchestrator.config.lock import Entry, Kind
from orchestrator.config.requirements import Requirement
from orchestrator.config.toolchains import Provider
from orchestrator.contract import flags
from orchestrator.contract.dependencies import Package
from orchestrator.contract.model import CxxLibrary, CxxRuntime
from orchestrator.contract.target import Libc
from orchestrator.host.progress import Progress
from orchestrator.lock import inputs
from orchestrator.packages.conanfile.solution import Node
from orchestrator.packages.prebuilt.inspection import Inspected
from orchestrator.packages.prebuilt.sources import open_source
from orchestrator.toolchain import gcc
from orchestrator.toolchain.model import Toolchain

_GCC = "GPL-3.0-or-later WITH GCC-exception-3.1"
_LLVM = "Apache-2.0 WITH LLVM-exception"
_SANITIZERS = ("libasan", "libubsan")
_LIBC_LICENCES = {Libc.GLIBC: "LGPL-2.1-or-later", Libc.MUSL: "MIT"}


def of_stage(outcome: Outcome, staged: Collection[str], context: Context) -> list[Component]:
    """All but the project itself. `staged` names the stage's files."""
    libraries = _libraries(outcome, staged, context)
    if (app := outcome.application) and not (app.built or outcome.built.binaries):
        return libraries  # nothing was compiled
    # A prebuilt may bring a library that the toolchain has too.
    claimed = {name for each in libraries for name in each.staged}
    unclaimed = [name for name in staged if name not in claimed]
    return [*libraries, *_compiler_libraries(outcome, unclaimed), _c_library(outcome)]


def of_project(
    plan: Plan,
    version: str,
    others: Sequence[Component],
    hashes: Mapping[str, str],
    progress: Progress,
) -> Component:
    claimed = {name for each in others for name in each.staged}
    return Component(
        plan.manifest.name,
        version,
        type="application",
        properties={"target": plan.target.name, "build-type": plan.manifest.build.type},
        needs=tuple(each.reference for each in others if each.is_direct),
        staged=tuple(name for name in hashes if name not in claimed),
        licence_files=licences.at_top_of(plan.manifest.folder, progress),
    )


def _libraries(outcome: Outcome, staged: Collection[str], context: Context) -> list[Component]:
    plan = outcome.plan
    entries = inputs.libraries(plan, context)
    packages = {each.name: each for each in outcome.setup.dependencies.packages}
    return [
        *(
            _recipe(each, packages.get(each.name), entries, staged, plan, context.progress)
            for each in plan.requirements
        ),
        *(
            _prebuilt(each, packages[each.prebuilt.package_name], entries, staged, plan, context)
            for each in plan.prebuilts
        ),
        *(
            _from_conanfile(each, packages, staged, plan, context.progress)
            for each in {_reference(n): n for n in plan.conanfile.packages if n.is_used}.values()
        ),
        *map(_brought, outcome.built.libraries),
        *(python_packages.of_application(app, staged) if (app := outcome.application) else ()),
    ]


def _brought(library: Library) -> Component:
    """A program may hold several versions of one crate."""
    named = licences.among(library.folder, map(Path, library.licence_texts))
    return Component(
        library.name,
        library.version,
        group=f"{library.ecosystem}-{library.version}",
        licence=library.licence,
        sha256=library.sha256,
        purl=purl(library.ecosystem, library.name, library.version),
        is_only_for_building=library.is_only_for_building,
        properties={"origin": "build system"},
        licence_files=named or licences.at_top_of(library.folder),
    )


def _recipe(
    requirement: Requirement,
    package: Package | None,
    entries: Sequence[Entry],
    staged: Collection[str],
    plan: Plan,
    progress: Progress,
) -> Component:
    name, recipe = requirement.name, requirement.recipe
    sha256 = _sha256(entries, Kind.SOURCE, name)
    references = {each.name: f"recipe:{each.name}" for each in plan.requirements}
    references |= {
        each.recipe.name: f"prebuilt:{each.name}" for each in plan.prebuilts if each.recipe
    }
    properties = {"origin": "source", "recipe-sha256": _sha256(entries, Kind.RECIPE, name)}
    properties |= {"package": package.reference} if package else {}
    properties |= {f"option:{key}": value for key, value in sorted(requirement.options.items())}
    return Component(
        name,
        requirement.version,
        type="application" if recipe.is_tool else "library",
        group="recipe",
        description=recipe.description,
        licence=licences.declared_by(recipe),
        sha256=sha256,
        purl=purl("generic", name, requirement.version, checksum=sha256 and f"sha256:{sha256}"),
        is_only_for_building=recipe.is_tool,
        properties=properties,
        parts=_parts(entries, Kind.SOURCE, name),
        needs=tuple(references[need.name] for need in recipe.needs if need.name in references),
        staged=_files_of(package, staged) if package else (),
        licence_files=licences.all_under(package.folder / "licenses", progress) if package else {},
    )


def _from_conanfile(
    node: Node,
    packages: Mapping[str, Package],
    staged: Collection[str],
    plan: Plan,
    progress: Progress,
) -> Component:
    package = None if node.is_tool else packages[node.name]
    sha256, parts = node.sources[0].sha256 if node.sources else "", node.sources[1:]
    properties = {"origin": "source", "recipe": node.reference, "recipe-sha256": node.sha256}
    properties |= {"package": package.reference} if package else {}
    properties |= {f"option:{key}": value for key, value in sorted(node.options.items())}
    user, _, channel = node.pattern.partition("@")[2].partition("/")
    revision = node.reference.partition("#")[2]
    needs = (each for each in plan.conanfile.libraries if each.reference in node.needs)
    return Component(
        node.name,
        node.version,
        type="application" if node.is_tool else "library",
        group=_reference(node).partition(":")[0],
        description=node.description,
        licence=node.licence,
        sha256=sha256,
        purl=purl("conan", node.name, node.version, user=user, channel=channel, rrev=revision),
        is_only_for_building=node.is_tool,
        properties=properties,
        parts=tuple(
            Component(
                f"{node.name}/part-{n}", type="file", description=s.file_name, sha256=s.sha256
            )
            for n, s in enumerate(parts, 1)
        ),
        needs=tuple(map(_reference, needs)) if package else (),
        staged=_files_of(package, staged) if package else (),
        licence_files=licences.all_under(package.folder / "licenses", progress) if package else {},
    )


def _reference(node: Node) -> str:
    return f"{'conan-tool' if node.is_tool else 'conan'}:{node.name}"


def _prebuilt(
    found: Inspected,
    package: Package,
    entries: Sequence[Entry],
    staged: Collection[str],
    plan: Plan,
    context: Context,
) -> Component:
    texts: dict[str, Path] = {}
    for number, source in enumerate((found.prebuilt.source, *found.prebuilt.companions)):
        tree = open_source(source, plan.target, context)
        folder = f"part-{number}/" if number else ""
        own = licences.among(tree.root, tree.files, context.progress)
        texts |= {folder + name: file for name, file in own.items()}
    sha256, version = _sha256(entries, Kind.PREBUILT, found.name), found.version or ""
    known_as = found.recipe.name if found.recipe else found.name
    return Component(
        found.name,
        version,
        group="prebuilt",
        licence=licences.declared_by(found.recipe) if found.recipe else "",
        sha256=sha256,
        purl=purl("generic", known_as, version, checksum=sha256 and f"sha256:{sha256}"),
        properties={"origin": "prebuilt"},
        parts=_parts(entries, Kind.PREBUILT, found.name),
        staged=_files_of(package, staged),
        licence_files=texts,
    )


def _sha256(entries: Sequence[Entry], kind: Kind, name: str) -> str:
    return next((each.sha256 for each in entries if (each.kind, each.name) == (kind, name)), "")


def _parts(entries: Sequence[Entry], kind: Kind, name: str) -> tuple[Component, ...]:
    """Further archives, and patches."""
    own = {e.name: e for e in entries if e.kind is kind and e.name.startswith(f"{name}/")}
    return tuple(
        Component(each.name, type="file", description=each.origin, sha256=each.sha256)
        for each in own.values()
    )


def _files_of(package: Package, staged: Collection[str]) -> tuple[str, ...]:
    is_binary = ("bin/", "lib/")
    return tuple(n for n in staged if n.startswith(is_binary) and (package.folder / n).is_file())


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
