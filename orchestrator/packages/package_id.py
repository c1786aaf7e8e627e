"""What a package is made from that Conan would leave out of its id."""

import re
from collections.abc import Mapping, Sequence

from orchestrator.config.recipes import Recipe
from orchestrator.config.requirements import Requirement
from orchestrator.host.digest import digest

CONF = "user.crossarm:inputs"

_EXPORTS_BY_CODE = re.compile(r"(?m)^\s+def export(_sources)?\(")


def further_inputs(
    requirements: Sequence[Requirement], contents: Mapping[str, str], headers: str
) -> dict[str, str]:
    """A dependency's options and patches change the headers that its users compile. `contents`
    stands for each recipe's or prebuilt's files, and `headers` for an unpinned compiler's."""
    by_name = {each.name: each for each in requirements}

    def made_from(name: str) -> object:
        each = by_name.get(name)
        return name, contents[name], each and (each.version, each.options, each.build_type)

    found = {}
    for each in requirements:
        reached = [each.name]
        for name in reached:
            needs = _needs(by_name[name], list(contents)) if name in by_name else ()
            reached += (need for need in needs if need not in reached)
        found[each.name] = digest(list(map(made_from, sorted(reached[1:]))), headers)
    return found


def reaches_outside(recipe: Recipe) -> bool:
    """Whether it may take files from beyond its folder. Only Conan can then tell its revision."""
    return bool(_EXPORTS_BY_CODE.search(_text(recipe)))


def _needs(requirement: Requirement, names: Sequence[str]) -> list[str]:
    """An ordinary recipe tells only Conan, but has to spell each name."""
    if (recipe := requirement.recipe).is_plain:
        return [name for name in names if re.search(rf"""["']{re.escape(name)}/""", _text(recipe))]
    wanted = (need for need in recipe.needs if not need.when or requirement.is_on(need.when))
    return [need.name for need in wanted if need.name in names]


def _text(recipe: Recipe) -> str:
    return (recipe.folder / "conanfile.py").read_text(encoding="utf-8", errors="replace")
