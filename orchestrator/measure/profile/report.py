"""What `crossarm profile` gives: its text, its JSON, and the files that it writes."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from orchestrator.host import outputs
from orchestrator.host.progress import Progress
from orchestrator.host.seals import Seal
from orchestrator.measure.profile import page, tables
from orchestrator.measure.profile.comparison import Comparison
from orchestrator.measure.profile.result import Profile
from orchestrator.measure.saved import PROFILE, ROOFLINE

PAGE, PAGE_WITHOUT_BUILD = "profile.html", "crossarm-profile.html"


@dataclass(frozen=True)
class Report:
    profiles: tuple[Profile, ...]
    """The JSON and the picture are of the last, which is compared with the other or a baseline."""
    pages: Mapping[Path, Profile]
    comparison: Comparison | None

    @cached_property
    def json_text(self) -> str:
        compared = {"comparison": self.comparison.as_json()} if self.comparison else {}
        return PROFILE.in_json(json.dumps(self.profiles[-1].as_json() | compared))

    def as_text(self, top: int) -> str:
        texts = [tables.profile_text(profile, top) for profile in self.profiles]
        texts += [tables.comparison_text(self.comparison)] if self.comparison else []
        return "\n\n".join(texts)


@dataclass(frozen=True)
class OutputFiles:
    html: Path | None
    """None leaves each page in its usual place."""
    svg: Path | None
    json: Path | None
    force: bool

    def check(self, baseline: Path | None, *, has_build: bool) -> None:
        """Before any work. The place of a build's own page is not known yet."""
        html = self.html or (None if has_build else Path(PAGE_WITHOUT_BUILD))
        drawings = {"--html": html, "--svg": self.svg}
        outputs.check_apart(drawings | {"--output": self.json})
        outputs.check_apart(drawings | {"--baseline": baseline})  # --output may renew it
        for option, path in drawings.items():
            outputs.check_file(path, option, ROOFLINE.recognise, force=self.force)
        outputs.check_file(self.json, "--output", PROFILE.recognise, force=self.force)

    def check_usual_page(self, path: Path) -> None:
        if self.html is None:
            outputs.check_file(path, "--html", ROOFLINE.recognise, force=self.force)

    def remove_usual_page(self, path: Path) -> None:
        """Or a run that fails would seem to have drawn it."""
        if self.html is None:
            outputs.remove_file(path, ROOFLINE.recognise, force=self.force)

    def write(self, report: Report, progress: Progress) -> None:
        def save(path: Path, text: str, seal: Seal) -> None:
            outputs.write_file(path, text + "\n", seal.recognise, progress, force=self.force)

        last = report.profiles[-1]
        if self.json:
            save(self.json, report.json_text, PROFILE)
        for path, profile in report.pages.items():
            html = page.as_html(profile, report.comparison if profile is last else None)
            save(path, ROOFLINE.in_xml(html), ROOFLINE)
        if self.svg:
            save(self.svg, ROOFLINE.in_xml(page.as_svg(last)), ROOFLINE)
