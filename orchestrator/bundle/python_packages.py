"""A stage's Python packages, as the SBOM and the table of licences tell them."""

from collections.abc import Collection, Iterator

from packaging.metadata import RawMetadata, parse_email
from packaging.utils import canonicalize_name

from orchestrator.build.application import Application
from orchestrator.bundle import licences
from orchestrator.bundle.sbom import Component, purl
from orchestrator.python import metadata, site

_GROUP = "python"
_LONGEST_NAME = 80


def of_application(application: Application, staged: Collection[str]) -> Iterator[Component]:
    """The hash is that of what was downloaded: a wheel, or the sdist that one was built from."""
    names = {each.distribution.name for each in application.packages}
    top = application.python.site_packages
    for package in application.packages:
        chosen, places = package.distribution, site.places(package.prefix)
        info = next((package.prefix / top).glob("*.dist-info"))
        fields, _ = parse_email((info / "METADATA").read_bytes())
        version = fields.get("version", chosen.version)
        needed = {
            canonicalize_name(e.name) for e in metadata.of_wheel(package.wheel).requires or ()
        }
        inside = (place.relative_to(top) for place in places if place.is_relative_to(top))
        yield Component(
            chosen.name,
            version,
            group=_GROUP,
            description=fields.get("summary", ""),
            licence=_licence(fields),
            sha256=chosen.sha256,
            purl=purl("pypi", chosen.name, version, file_name=chosen.file_name)
            if chosen.sha256
            else "",
            properties={
                "origin": "prebuilt" if chosen.is_wheel else "source",
                "wheel": package.wheel.name,
            },
            needs=tuple(f"{_GROUP}:{name}" for name in names & needed - {chosen.name}),
            staged=tuple(name for name in map(str, places) if name in staged),
            licence_files=licences.among(info.parent, inside),
        )


def _licence(fields: RawMetadata) -> str:
    """The old field often holds the whole text."""
    named = (
        each.rpartition(":: ")[2]
        for each in fields.get("classifiers", ())
        if each.startswith("License ::")
    )
    old = fields.get("license", "").strip()
    is_name = len(old) <= _LONGEST_NAME and "\n" not in old and old != "UNKNOWN"
    return fields.get("license_expression") or (old if is_name else "") or ", ".join(named)
