"""A stage as an image for the board's platform, audited against the libraries of its base."""

import json
import tarfile
import tempfile
from dataclasses import dataclass
from pathlib import Path

from orchestrator.audit.engine import audit_paths
from orchestrator.audit.report import as_text
from orchestrator.build.pipeline import Outcome
from orchestrator.build.plan import Plan
from orchestrator.build.programs import find_program
from orchestrator.bundle import leaks
from orchestrator.bundle.variants import Variant
from orchestrator.config import image
from orchestrator.config.context import Context
from orchestrator.docker import base_image, tags
from orchestrator.docker.base_image import Base
from orchestrator.docker.build_context import DOCKERFILE, BuildContext
from orchestrator.docker.engine import PLATFORMS, Engine, connected
from orchestrator.host import templates
from orchestrator.host.digest import digest
from orchestrator.host.errors import InputError, WorkError
from orchestrator.host.progress import Progress
from orchestrator.host.tree import leaves_under
from orchestrator.packages.sysroot.layout import Layout, UnsafeMemberError

_FOLDER = Path("/app")
_ANOTHER_BASE = "name an image with the board's libraries as image.runtime_base in crossarm.yaml"


@dataclass(frozen=True)
class ImagePacker:
    force: bool

    def check(self, plan: Plan, variant: Variant) -> None:
        with connected() as engine:
            tags.check(engine, tags.of(variant), variant, force=self.force)

    def pack(self, outcome: Outcome, variant: Variant, context: Context) -> str:
        """Returns the image's tag."""
        self.check(outcome.plan, variant)
        return _build(outcome, variant, context)


def _build(outcome: Outcome, variant: Variant, context: Context) -> str:
    plan, target = outcome.plan, outcome.plan.target
    reference = image.runtime_base(plan.manifest.image, target)
    tag = tags.of(variant)
    files = {f"stage/{path.relative_to(plan.stage)}": path for path in leaves_under(plan.stage)}
    leaks.check_files(files, "image")
    with connected() as engine:
        base = base_image.obtain(engine, reference, target.arch, context)
        _audit(outcome, base, _unpacked(engine, base, context), context.progress)
        sent: BuildContext = {DOCKERFILE: _dockerfile(outcome, variant, base), **files}
        with context.progress.step(f"Building the image {tag}") as step:
            hint = "check the engine's disk space"
            engine.build(sent, tag, step, hint=hint, platform=PLATFORMS[target.arch])
    return tag


def _dockerfile(outcome: Outcome, variant: Variant, base: Base) -> str:
    target = outcome.plan.target
    labels = {
        "org.opencontainers.image.base.digest": base.digest,
        "org.crossarm.board": tags.word(target.board.name),
        tags.VARIANT_LABEL: tags.label_of(variant),
    }
    return templates.render(
        "image/runtime.Dockerfile.j2",
        base=base,
        folder=_FOLDER,
        labels=[f'{name}="{value}"' for name, value in labels.items()],
        command=_command(outcome),
    )


def _command(outcome: Outcome) -> str | None:
    """What `crossarm run` would start. In a Dockerfile's JSON form, nothing is expanded."""
    try:
        program = find_program(outcome, None)
    except InputError:
        return None
    return json.dumps([str(_FOLDER / program.relative_to(outcome.folder))])


def _audit(outcome: Outcome, base: Base, root: Path, progress: Progress) -> None:
    """The build's audit knew the board's libraries, and an image may have fewer or older ones."""
    plan = outcome.plan
    try:
        with progress.step(f"Auditing against {base.name}"):
            report = audit_paths(
                [plan.stage], plan.target, sysroot=root, waivers=plan.manifest.waivers
            )
    except InputError as error:
        said = error.message.replace(str(root), f"the image {base.name}")
        raise InputError(said, _ANOTHER_BASE) from None
    if report.failed(strict=False):
        message = f"the stage would not run on {base.name}, so no image was made"
        raise WorkError(f"{message}\n{as_text(report).rstrip()}", _ANOTHER_BASE)


def _unpacked(engine: Engine, base: Base, context: Context) -> Path:
    def fill(folder: Path) -> None:
        with (
            context.progress.step(f"Reading {base.name}"),
            tempfile.TemporaryFile(dir=folder) as file,
        ):
            engine.export(base.source, file.write)
            file.seek(0)
            try:
                with tarfile.open(fileobj=file) as tar:
                    layout = Layout(folder)
                    layout.add_archive(tar)
                    layout.finish()
            except (tarfile.TarError, UnsafeMemberError) as error:
                raise WorkError(f"cannot read {base.name}: {error}", _ANOTHER_BASE) from None

    identity = (engine.image(base.source) or {}).get("Id")  # a digest may cover many platforms
    root = context.cache.folder("image-roots", digest(identity))
    return context.cache.filled(root, base.name, context.progress, fill)
