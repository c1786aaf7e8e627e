"""Dependencies built or reused by Conan, with the files that let a build find them."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from orchestrator.contract.dependencies import PREBUILT_USER, Dependencies, Package
from orchestrator.host import cache, settings, templates
from orchestrator.host.data import data_dir
from orchestrator.host.digest import digest
from orchestrator.host.progress import Progress
from orchestrator.packages import conan_home, debian
from orchestrator.packages.conan_home import Export
from orchestrator.project.requirements import Requirement

_RECORD = "crossarm-packages.json"
_GENERATORS = ("EveryBuildTypeCMakeDeps", "PkgConfigDeps")


@dataclass(frozen=True)
class Request:
    requirements: Sequence[Requirement]
    prebuilts: Mapping[str, Path]
    """Each prebuilt's folder, whose name stands for its content, by package name."""
    host_profile: Path
    build_profile: Path
    aliases: Mapping[str, str] = field(default_factory=dict)
    """Other names that find_package is to know recipes by."""


def install(
    request: Request, folder: Path, env: Mapping[str, str], log: Path, progress: Progress
) -> Dependencies:
    """Conan is not started when nothing that it would read has changed."""
    if not request.requirements and not request.prebuilts:
        return Dependencies()
    exports, arguments = _exports(request), _arguments(request, folder)
    fingerprint = digest(arguments, request.aliases, [each.content_digest() for each in exports])
    if packages := _recorded(folder, fingerprint):
        return Dependencies(packages, folder)
    for requirement in request.requirements:
        if source := requirement.recipe.sources.get(requirement.version):
            debian.fetch(source, progress)
    names = ", ".join(export.name for export in exports[1:])
    with conan_home.opened(env, progress) as home, progress.step(f"Building {names}") as step:
        for export in exports:
            home.export(export, log, step)
        cache.empty(folder)
        jobs = f"--conf:all=tools.build:jobs={settings.jobs()}"
        graph = home.run(f"building {names}", [*arguments, jobs], log, step)["graph"]
    for alias, name in request.aliases.items():
        text = templates.render("conan/alias-config.cmake.j2", alias=alias, name=name)
        (folder / f"{alias.lower()}-config.cmake").write_text(text)
    nodes = [node for node in graph["nodes"].values() if node["package_folder"]]
    record = {"fingerprint": fingerprint, "nodes": [n for n in nodes if n["context"] == "host"]}
    (folder / _RECORD).write_text(json.dumps(record))
    return Dependencies(_recorded(folder, fingerprint), folder)


def _exports(request: Request) -> list[Export]:
    shared = data_dir("recipes")
    return [
        Export(shared / "crossarm-base", "crossarm-base", "1.0"),
        *(Export(each.recipe.folder, each.name, each.version) for each in request.requirements),
        *(Export(shared / "prebuilt", name, "0.0", PREBUILT_USER) for name in request.prebuilts),
    ]


def _arguments(request: Request, folder: Path) -> list[str]:
    arguments = [
        "install",
        *(f"--requires={export.reference}" for export in _exports(request)[1:]),
        f"--profile:host={request.host_profile}",
        f"--profile:build={request.build_profile}",
        *(f"--generator={name}" for name in _GENERATORS),
        f"--output-folder={folder}",
        "--envs-generation=false",
        "--build=missing",
        "--no-remote",
    ]
    for each in request.requirements:
        arguments.append(f"--settings:host={each.name}/*:build_type={each.build_type}")
        arguments += [f"--options:host={each.name}/*:{k}={v}" for k, v in each.options.items()]
    for name, prepared in request.prebuilts.items():
        arguments.append(f"--options:host={name}/*:content={prepared.name}")
        arguments.append(f"--conf:host={name}/*:user.crossarm:prebuilt={prepared}")
    return arguments


def _recorded(folder: Path, fingerprint: str) -> tuple[Package, ...]:
    with suppress(OSError, ValueError):
        record = json.loads((folder / _RECORD).read_text())
        if record["fingerprint"] == fingerprint:
            packages = tuple(map(_package, record["nodes"]))
            if all(package.folder.is_dir() for package in packages):
                return packages
    return ()


def _package(node: Mapping[str, Any]) -> Package:
    info = node["cpp_info"]["root"]
    return Package(
        name=node["name"],
        reference=f"{node['ref'].partition('#')[0]}:{node['package_id']}",
        folder=Path(node["package_folder"]),
        libraries=tuple(info["libs"] or ()),
        system_libraries=tuple(info["system_libs"] or ()),
        defines=tuple(info["defines"] or ()),
        link_flags=tuple(info["exelinkflags"] or ()),
    )
