"""Dependencies built or reused by Conan, with the files that let a build find them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from orchestrator.config.context import Context
from orchestrator.config.requirements import Requirement
from orchestrator.contract.dependencies import PREBUILT_USER, Dependencies, Package
from orchestrator.contract.flags import PREBUILT_LINK_FLAGS
from orchestrator.host import credentials, templates
from orchestrator.host.cache import empty_folder
from orchestrator.host.data import data_dir
from orchestrator.host.digest import digest
from orchestrator.host.errors import WorkError
from orchestrator.host.progress import Step
from orchestrator.host.settings import Settings
from orchestrator.packages import conan_home, derived, package_id, past_installs
from orchestrator.packages.conan_home import Export
from orchestrator.packages.conanfile import install as conanfile
from orchestrator.packages.conanfile.solution import Solution
from orchestrator.packages.remote import exchange

_GENERATORS = ("EveryBuildTypeCMakeDeps", "PkgConfigDeps")


@dataclass(frozen=True)
class Request:
    requirements: Sequence[Requirement]
    """With all that they need, each after what it needs."""
    prebuilts: Mapping[str, Path]
    """Each prebuilt's folder, whose name stands for its content, by package name."""
    host_profile: Path
    build_profile: Path
    aliases: Mapping[str, str] = field(default_factory=dict)
    """Other names that find_package is to know recipes by."""
    replacements: Mapping[str, str] = field(default_factory=dict)
    """The prebuilt package that other recipes get in place of each of these."""
    headers: str = ""
    """A digest of the compiler's own headers, unless it is pinned."""
    inspect: exchange.Audit | None = None
    """Audits the packages that come from the team's remote, or go there."""
    solution: Solution = field(default_factory=Solution)
    """What the project's conanfile adds."""


def install(
    request: Request, folder: Path, env: Mapping[str, str], log: Path, context: Context
) -> Dependencies:
    """Conan is not started when nothing that it would read has changed since it last ran, for
    whichever project."""
    solution = request.solution
    if not request.requirements and not request.prebuilts and not solution.packages:
        return Dependencies()
    exports = _exports(request, context)
    contents = _contents(request, exports, env, log, context)
    graph_arguments = _graph_arguments(request, exports, contents, context)
    arguments = [
        "install",
        *graph_arguments,
        *(f"--generator={name}" for name in _GENERATORS),
        "--envs-generation=false",
    ]
    fingerprint = digest(arguments, request.aliases, contents)
    if (nodes := past_installs.restore(fingerprint, folder, context.cache)) is None:
        seen = _seen_by_recipes(request, env)
        if solution.packages:
            conanfile.restore(solution, seen, context)
        at_hand = exchange.download(exports, graph_arguments, request.inspect, env, log, context)
        for requirement in request.requirements:
            if requirement.name not in at_hand:
                derived.fetch_sources(requirement, context)
        conanfile.fetch_sources(solution, context, at_hand)
        listed = [each.name for each in exports[1:]] + [each.name for each in solution.packages]
        names = ", ".join(dict.fromkeys(listed))
        title = f"{'Packaging' if len(listed) == len(request.prebuilts) else 'Building'} {names}"
        arguments += [f"--output-folder={folder}", *_job_limits(request, context.settings)]
        if solution.packages and context.settings.is_offline:
            arguments.append(conanfile.NO_DOWNLOADS)
        with conan_home.opened(seen, context) as home, context.progress.step(title) as step:
            home.export(exports, log, step)
            empty_folder(folder)
            graph = home.run(f"building {names}", arguments, log, step)["graph"]
        _write_aliases(request.aliases, folder)
        nodes = [node for node in graph["nodes"].values() if node["package_folder"]]
        if solution.packages:
            conanfile.check(solution, nodes, [each.name for each in exports])
            conanfile.write_cmake_file(solution, nodes, folder)
        past_installs.keep(fingerprint, nodes, folder, context.cache)
    exchange.upload(nodes, request.inspect, env, log, context)
    return _dependencies(nodes, request, folder)


def _seen_by_recipes(request: Request, env: Mapping[str, str]) -> Mapping[str, str]:
    """A package may record its environment, and it travels into images and to the remote. Only an
    ordinary Conan recipe, which downloads for itself, has a use for a password."""
    if request.solution.packages or any(each.recipe.is_plain for each in request.requirements):
        return env
    return {name: credentials.masked(value) for name, value in env.items()}


def _write_aliases(aliases: Mapping[str, str], folder: Path) -> None:
    for alias, name in aliases.items():
        text = templates.render("conan/alias-config.cmake.j2", alias=alias, name=name)
        (folder / f"{alias.lower()}-config.cmake").write_text(text)


def _exports(request: Request, context: Context) -> list[Export]:
    shared = data_dir("recipes")
    return [
        Export(shared / "crossarm-base", "crossarm-base", "1.0"),
        *(derived.export_of(each, context) for each in request.requirements),
        *(Export(shared / "prebuilt", name, "0.0", PREBUILT_USER) for name in request.prebuilts),
    ]


def _contents(
    request: Request,
    exports: Sequence[Export],
    env: Mapping[str, str],
    log: Path,
    context: Context,
) -> dict[str, str]:
    """What stands for each recipe's files."""
    found = {each.name: each.content_digest() for each in exports}
    if names := [r.name for r in request.requirements if package_id.reaches_outside(r.recipe)]:
        with conan_home.opened(_seen_by_recipes(request, env), context) as home:
            home.export(exports[:1], log, Step())
            found |= {e.name: home.export_anew(e, log, Step()) for e in exports if e.name in names}
    return found


def _graph_arguments(
    request: Request, exports: Sequence[Export], contents: Mapping[str, str], context: Context
) -> list[str]:
    references = {export.name: export.reference for export in exports[1:]}
    tools = [each.name for each in request.requirements if each.recipe.is_tool]
    # A library comes before what it needs, as on a link line.
    arguments = [
        f"--{'tool-requires' if name in tools else 'requires'}={reference}"
        for name, reference in reversed(references.items())
    ]
    references |= {recipe: references[name] for recipe, name in request.replacements.items()}
    arguments += [
        f"--profile:host={request.host_profile}",
        f"--profile:build={request.build_profile}",
        f"--conf:all=user.crossarm:references={references!r}",
        f"--conf:all=user.crossarm:tools={tools!r}",
        "--build=missing",
        "--no-remote",
    ]
    prebuilts = {name: folder.name for name, folder in request.prebuilts.items()}
    prebuilts |= {recipe: prebuilts[name] for recipe, name in request.replacements.items()}
    solved = {each.name: digest(each) for each in request.solution.libraries}
    contents = {**solved, **contents, **prebuilts}
    inputs = package_id.further_inputs(request.requirements, contents, request.headers)
    for each in request.requirements:
        arguments.append(f"--conf:all={each.name}/*:{package_id.CONF}=id-{inputs[each.name]}")
        scope = f"{'build' if each.recipe.is_tool else 'host'}={each.name}/*"
        arguments.append(f"--settings:{scope}:build_type={each.build_type}")
        arguments += [f"--options:{scope}:{name}={value}" for name, value in each.options.items()]
        if each.programs and not (each.recipe.is_plain or "programs" in each.recipe.options):
            # Conan passes over this where the recipe has no such option, and builds them all.
            arguments.append(f"--options:{scope}:programs={','.join(sorted(set(each.programs)))}")
    for name, prepared in request.prebuilts.items():
        arguments.append(f"--options:host={name}/*:content={prepared.name}")
        arguments.append(f"--conf:host={name}/*:user.crossarm:prebuilt={prepared}")
    if request.prebuilts:  # for a package's own programs
        arguments.append(f"--conf:host=tools.build:exelinkflags+={list(PREBUILT_LINK_FLAGS)!r}")
    if request.solution.packages:
        made_from = contents | {
            each.name: digest(
                contents[each.name], each.version, each.options, each.build_type, inputs[each.name]
            )
            for each in request.requirements
        }
        arguments += conanfile.arguments(
            request.solution, references, made_from, request.headers, context
        )
    return arguments


def _job_limits(request: Request, settings: Settings) -> list[str]:
    return [f"--conf:all=tools.build:jobs={settings.jobs()}"] + [
        f"--conf:all={each.name}/*:tools.build:jobs={settings.jobs(each.recipe.gibibytes_per_job)}"
        for each in request.requirements
    ]


def _dependencies(nodes: Sequence[Any], request: Request, folder: Path) -> Dependencies:
    order = [*(each.name for each in reversed(request.requirements)), *request.prebuilts]
    used = conanfile.used(request.solution, nodes)
    packages = {node["name"]: _package(node) for node in used if node["context"] == "host"}
    tools = (
        each
        for node in used
        if node["context"] == "build"
        for each in (Path(node["package_folder"], "bin"), *conanfile.folders(node, "bindirs"))
    )
    programs = [
        (each.name, packages[each.name].folder / "bin" / program)
        for each in request.requirements
        for program in each.programs
    ]
    for name, program in programs:
        if not program.is_file():
            raise WorkError(f"{name} has no program {program.name}", "remove it from 'programs'")
    return Dependencies(
        packages=tuple(packages[name] for name in _link_order([*order, *packages], used)),
        config_folder=folder,
        tool_folders=tuple(dict.fromkeys(tools)),
        programs=tuple(program for _, program in programs),
        revisions=tuple(f"{node['ref']}:{node['package_id']}#{node['prev']}" for node in nodes),
    )


def _link_order(names: Sequence[str], nodes: Sequence[Any]) -> list[str]:
    """Each before what it needs, which of an ordinary recipe only Conan knows."""
    needs = {n["name"]: n["dependencies"].keys() for n in nodes if n["context"] == "host"}
    ids = {n["name"]: n["id"] for n in nodes if n["context"] == "host"}
    waiting, ordered = [name for name in dict.fromkeys(names) if name in needs], []
    while waiting:
        free = next(name for name in waiting if not any(ids[name] in needs[w] for w in waiting))
        waiting.remove(free)
        ordered.append(free)
    return ordered


def _package(node: Mapping[str, Any]) -> Package:
    parts = node["cpp_info"]

    def height(name: str) -> int:
        return max((height(n) + 1 for n in parts[name]["requires"] or () if n in parts), default=0)

    in_link_order = [parts[name] for name in sorted(parts, key=height, reverse=True)]

    def gathered(key: str) -> tuple[str, ...]:
        """From the package itself, or else from its components."""
        values = (value for info in in_link_order for value in info[key] or ())
        return tuple(dict.fromkeys(values))

    return Package(
        name=node["name"],
        reference=f"{node['ref'].partition('#')[0]}:{node['package_id']}",
        folder=Path(node["package_folder"]),
        libraries=gathered("libs"),
        system_libraries=gathered("system_libs"),
        defines=gathered("defines"),
        link_flags=gathered("exelinkflags"),
    )
