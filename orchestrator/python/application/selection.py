"""What the board's pip would take, but with the sources of a wheel that would not work there."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from orchestrator.audit.findings import Severity
from orchestrator.config.context import Context
from orchestrator.config.waivers import Waiver
from orchestrator.contract.python import Python
from orchestrator.python.application.choices import Chosen
from orchestrator.python.index import is_wheel
from orchestrator.python.requirements import Requirements
from orchestrator.python.resolution import Distribution, Resolver

MENDED_BY_BUILDING = (
    *("allocator-page-size", "instruction-set", "module-name", "page-size", "symbol-version"),
    *("wheel-contents", "wrong-architecture"),
)
"""These rules judge a wheel alone, and fault how it was compiled."""


def bearing(waivers: Iterable[Waiver]) -> list[tuple[str, str]]:
    """Those that keep a wheel."""
    from orchestrator.audit.engine import with_known_rules  # noqa: PLC0415 - slow to load

    known = with_known_rules(list(waivers))
    return sorted((each.rule, each.file) for each in known if each.rule in MENDED_BY_BUILDING)


def select(
    asked: Requirements,
    python: Python,
    earlier: Chosen,
    build: Callable[[Distribution], Path],
    waivers: Sequence[Waiver],
    context: Context,
) -> Chosen:
    """`build` is called only for sources that do not say what they depend on."""
    built: dict[str, Path] = {}
    resolver = Resolver(asked, python, context)
    chosen = resolver.required(earlier)
    if faulty := _faulty(chosen, resolver, waivers):
        from_source = tuple(f"--no-binary={name}" for name in faulty)
        instead = replace(asked, lines=(*from_source, *asked.lines))
        other = Resolver(instead, python, context).resolve(chosen)
        # The user's hashes or --only-binary may rule the sources out.
        if not other.unmet:
            asked, chosen = instead, other.distributions
    for each in chosen:
        if each.name in faulty and not each.is_wheel:
            context.progress.note(f"{each.name} is built from source, as {faulty[each.name]}")
    while unknown := [d for d in chosen if not d.has_known_dependencies and d.name not in built]:
        built |= {each.name: build(each) for each in unknown}
        chosen = Resolver(asked, python, context, built).required(chosen)
    return chosen


def _faulty(chosen: Chosen, resolver: Resolver, waivers: Sequence[Waiver]) -> dict[str, str]:
    """Of the wheels whose release has an sdist. Each name comes with its first error."""
    from orchestrator.python import auditing  # noqa: PLC0415 - slow to load

    found, context = {}, resolver.context
    for each in chosen:
        release = resolver.release_of(each)
        is_compiled = each.is_wheel and not each.file_name.endswith("-any.whl")
        if is_compiled and release and not all(map(is_wheel, release.links)):
            wheel, terms = resolver.fetch(each), auditing.Terms(waivers=waivers)
            with context.progress.step(f"Auditing {wheel.name}"):
                report = auditing.audit_wheels([wheel], resolver.python, terms, context)
            errors = (f for f in report.findings if f.severity is Severity.ERROR)
            if error := next((f for f in errors if f.rule in MENDED_BY_BUILDING), None):
                found[each.name] = error.message
    return found
