"""Requirements completed with what their recipes need: each library once, at versions that fit."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from orchestrator.config.recipes import ALL, Compatibility, Dependency, RecipeIndex
from orchestrator.config.requirements import Requirement, read_options
from orchestrator.contract.conflicts import RefusalError
from orchestrator.contract.target import Arch
from orchestrator.host.errors import InputError, suggest
from orchestrator.host.text import aligned


@dataclass(frozen=True)
class Graph:
    requirements: tuple[Requirement, ...]
    """Each comes after those that it needs."""
    warnings: tuple[str, ...]


def complete(
    listed: Sequence[Requirement],
    prebuilt: Mapping[str, str | None],
    index: RecipeIndex,
    arch: Arch,
) -> Graph:
    """`prebuilt` has the recipes that prebuilt libraries stand in for, with their versions."""
    chosen = {each.name: _with_fitting_defaults(each, index, arch) for each in listed}
    ordered: dict[str, Requirement] = {}

    def visit(requirement: Requirement, above: tuple[str, ...]) -> None:
        path = (*above, requirement.name)
        if requirement.name in above:
            raise InputError(
                f"recipes need each other: {' -> '.join(path)}", "remove one of their 'requires'"
            )
        for need in needs_of(requirement):
            if need.name not in prebuilt and need.name not in ordered:
                if need.name not in chosen:
                    implied = _implied(need, requirement, list(chosen.values()), index)
                    chosen[need.name] = _with_fitting_defaults(implied, index, arch)
                visit(chosen[need.name], path)
        ordered.setdefault(requirement.name, requirement)

    for each in listed:
        visit(chosen[each.name], ())
    for name in sorted(ordered.keys() - {each.name for each in listed}):
        _check_agreement(ordered[name], list(ordered.values()))
    versions = {**prebuilt, **{name: each.version for name, each in ordered.items()}}
    warnings = (*_checked_generators(versions, prebuilt, index), *_checked(ordered, versions))
    return Graph(tuple(ordered.values()), (*warnings, *_cut_down(ordered)))


def needs_of(requirement: Requirement) -> list[Dependency]:
    needs = requirement.recipe.needs
    return [need for need in needs if need.when is None or requirement.is_on(need.when)]


def check_linkage(requirements: Sequence[Requirement]) -> None:
    """A shared library would swallow a copy of an archive that the program links too."""
    by_name = {each.name: each for each in requirements}
    for user in filter(_is_shared, requirements):
        for needed in (by_name[need.name] for need in needs_of(user) if need.name in by_name):
            if "shared" in needed.recipe.options and not _is_shared(needed):
                raise InputError(
                    f"a shared {user.name} on a static {needed.name} would put {needed.name} in "
                    "the process twice",
                    f"remove the option 'shared' of {needed.name}",
                )


def _is_shared(requirement: Requirement) -> bool:
    if "shared" in requirement.recipe.options:
        return requirement.is_on("shared")
    return requirement.recipe.kind == "shared-library"


def _with_fitting_defaults(user: Requirement, index: RecipeIndex, arch: Arch) -> Requirement:
    """An option that is only on by default is off where the recipe that it brings does not build,
    and in a release that was never tested with that recipe."""
    off = {
        need.when: str(False)
        for need in needs_of(user)
        if need.when and need.when not in user.options and need.name in index.names()
        if arch not in index[need.name].architectures
        or (need.tested and user.version not in need.tested)
    }
    return replace(user, options={**user.options, **off})


def _implied(
    need: Dependency, user: Requirement, others: Sequence[Requirement], index: RecipeIndex
) -> Requirement:
    if need.name not in index.names():
        raise InputError(
            f'{user.recipe.folder / "conandata.yml"} requires the unknown recipe "{need.name}"',
            suggest(need.name, index.names()),
        )
    recipe = index[need.name]
    for library in others:  # a generator comes from its library's own source, whoever asks first
        is_its_own = any(n.name == need.name and n.same_version for n in library.recipe.needs)
        if is_its_own and (library.origin or library.patches) and recipe.sources:
            return replace(library, recipe=recipe, options={}, build_type="Release", programs=())
    if not recipe.versions:
        raise InputError(
            f"{user.name} needs {need.name}, whose recipe states no version",
            f"list {need.name} with its version under requires",
        )
    users = [(n, each.version) for each in others for n in needs_of(each) if n.name == need.name]

    def doubts(version: str) -> tuple[int, int]:
        fits = [each.fit(ours, version) for each, ours in users]
        return fits.count(Compatibility.WRONG), fits.count(Compatibility.UNTESTED)

    return Requirement(recipe, min(recipe.versions, key=doubts), read_options(recipe, need.options))


def _check_agreement(implied: Requirement, everyone: Sequence[Requirement]) -> None:
    """Or the order of the manifest would decide whose options it is built with."""
    defaults = {name: option.default for name, option in implied.recipe.options.items()}
    (first, wanted), *others = (
        (user.name, defaults | read_options(implied.recipe, need.options))
        for user in everyone
        for need in needs_of(user)
        if need.name == implied.name
    )
    for name, options in others:
        if differing := sorted({key for key, _ in wanted.items() ^ options.items()}):
            raise InputError(
                f"{first} and {name} want {implied.name} with different options: "
                + ", ".join(differing),
                f"list {implied.name} under requires, with options that suit both",
            )


def _checked_generators(
    versions: Mapping[str, str | None], prebuilt: Mapping[str, str | None], index: RecipeIndex
) -> Iterator[str]:
    """Also where the library is prebuilt, or did not ask for its generator."""
    for name, ours in versions.items():
        for need in index[name].needs if name in index.names() else ():
            if not need.same_version or (theirs := versions.get(need.name)) is None:
                continue
            if ours is None:
                yield f"the prebuilt {name} states no version; {need.name} needs it to be {theirs}"
            elif need.fit(ours, theirs) is Compatibility.WRONG:
                raise RefusalError(
                    "version-pair",
                    f"{name} {ours} does not work with {need.name} {theirs}",
                    [
                        f"{need.name} must have exactly the version of {name}: "
                        f"{name} {ours} with {need.name} {ours}."
                    ],
                    f"list {need.name} under requires, with the version and source of {ours}"
                    if name in prebuilt
                    else f"remove {need.name} from crossarm.yaml: it is then built to match {name}",
                )


def _checked(
    requirements: Mapping[str, Requirement], versions: Mapping[str, str | None]
) -> Iterator[str]:
    """Refuse a pair that is known to be wrong, and yield a warning for each untested one."""
    for user in requirements.values():
        for need in needs_of(user):
            theirs = versions[need.name]
            fit = need.fit(user.version, theirs)
            if fit is Compatibility.WRONG:
                raise _refusal(user, need, f"{need.name} {theirs}")
            if fit is Compatibility.UNTESTED and (need.tested or need.same_version):
                other = f"{need.name} {theirs}" if theirs else f"{need.name} of an unknown version"
                yield (
                    f"{user.name} {user.version} has not been tested with {other}; "
                    f"tested: {_tested(user, need)}"
                )


def _cut_down(requirements: Mapping[str, Requirement]) -> Iterator[str]:
    """What a tailored library lacks shows only as its user links, at the end of a long build."""
    for user in requirements.values():
        for need in needs_of(user):
            if need.tested and (needed := requirements.get(need.name)) and not needed.tailor:
                wanted = read_options(needed.recipe, need.options)
                for name, option in needed.recipe.options.items():
                    is_cut = needed.options.get(name, ALL) != ALL
                    if is_cut and wanted.get(name, option.default) == ALL:
                        yield (
                            f"{user.name} has been tested only with all the {name} of "
                            f"{need.name}; with fewer, it may fail to link or to run"
                        )


def _refusal(user: Requirement, need: Dependency, other: str) -> RefusalError:
    summary = f"{user.name} {user.version} does not work with {other}"
    rows = [(f"{user.name} {ours}", f"takes {need.name} {theirs}") for ours, theirs in need.pairs]
    lines = [*aligned(rows), f"Tested: {_tested(user, need)}."]
    return RefusalError("version-pair", summary, lines, "choose one of these pairs")


def _tested(user: Requirement, need: Dependency) -> str:
    tested = {user.version: (user.version,)} if need.same_version else need.tested
    pairs = (
        f"{user.name} {ours} with {need.name} {' or '.join(theirs)}"
        for ours, theirs in tested.items()
    )
    return ", ".join(pairs) or "none"
