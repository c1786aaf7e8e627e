"""A stage as a Debian package: where its files go, and what its control fields say."""

import gzip
import io
import json
import re
import textwrap
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import format_datetime
from pathlib import Path, PurePosixPath

from orchestrator.build.pipeline import Outcome
from orchestrator.build.plan import Plan
from orchestrator.bundle import board, contents, leaks, tarball
from orchestrator.bundle.board import BoardNeeds
from orchestrator.bundle.contents import BundleFile, Contents
from orchestrator.bundle.deb import archive, commands
from orchestrator.bundle.variants import Variant
from orchestrator.config.bundles import PACKAGE_NAME
from orchestrator.config.context import Context
from orchestrator.config.manifest import Manifest
from orchestrator.config.sysroots import CopiedRoot
from orchestrator.contract.version import Version
from orchestrator.host import environment, outputs, templates
from orchestrator.host.digest import digest
from orchestrator.host.errors import InputError
from orchestrator.host.outputs import OutputState
from orchestrator.host.progress import Progress
from orchestrator.host.seals import json_object
from orchestrator.packages.sysroot.from_packages import ARCHITECTURES

_EDITION = "Crossarm-Edition"
_NO_MAINTAINER = "Unnamed maintainer <maintainer@example.invalid>"
_NAME_IT = "name the package in crossarm.yaml, as in `deb: {name: acme-camera}`"
_LONGEST_NAME = 80
_LONGEST_USER = 31
# Packages keep their units in /usr/lib since Debian 13 and Ubuntu 24.04.
_UNITS_IN_USR = Version.parse("2.39")


@dataclass(frozen=True)
class DebPacker:
    folder: Path
    force: bool
    version: str
    runtime_only: bool

    def check(self, plan: Plan, variant: Variant) -> Path:
        """Where the package goes, if it may be written there."""
        name = package_name(plan.manifest)
        if board.apt_system(plan, board.database_of(plan)) is None:
            raise InputError(
                f"{plan.target.name} is not known to have apt, so it gets no .deb",
                "leave out --deb for a tarball, or choose other targets with --target; if the"
                " system is based on Debian or Ubuntu, start its name so, as in debian12-kiosk",
            )
        words = (name, self.version.rpartition(":")[2], variant.name)
        path = self.folder / f"{'_'.join(words)}_{ARCHITECTURES[plan.target.arch]}.deb"
        found, fields = archive.recognise(path)
        why = variant.difference(json_object(fields.get(_EDITION, "")))
        found = OutputState.DIFFERENT if found is OutputState.OWN and why else found
        outputs.check(path, lambda _: found, force=self.force, why=why)
        outputs.check(tarball.checksum_file(path), tarball.recognise_checksum, force=self.force)
        return path

    def pack(self, outcome: Outcome, variant: Variant, context: Context) -> BundleFile:
        plan, progress = outcome.plan, context.progress
        name, epoch = package_name(plan.manifest), environment.source_date_epoch()
        held = contents.of_stage(
            outcome, variant, context, version=self.version, runtime_only=self.runtime_only
        )
        _check_needs(held.board, plan, name, progress)
        fields = _fields(plan, name, self.version, held.board, variant)
        on_path = commands.on_path(outcome, name)
        files = _placed(held, name) | _documents(fields, epoch, bool(plan.python))
        for command, file in on_path.items():
            files[PurePosixPath("usr/bin", command)] = commands.starter(outcome, name, file)
        unit = _unit_place(plan, name) if plan.manifest.service else None
        if unit:
            files[unit] = _unit(outcome, fields).encode()
        # A file by which to know a copy of the stage that was put there by hand.
        landmark = min(held.stage, key=lambda place: (not place.startswith("bin/"), place))
        values = {"name": name, "commands": on_path, "unit": unit, "landmark": landmark}
        scripts = {
            script: templates.render(f"deb/{script}.j2", None, **values)
            for script in ("preinst", "postinst", "prerm", *["postrm"] * bool(unit))
        }
        _check_secrets(plan.manifest, fields)
        path = self.check(plan, variant)
        with progress.step(f"Packing {path.name}") as step:
            sha256 = archive.write(path, fields, scripts, files, epoch, step)
        progress.note(f"for {held.board.system}, it depends on {fields['Depends'] or 'nothing'}")
        progress.note(f"it puts {', '.join(on_path) or 'no command'} on PATH")
        return BundleFile(path, sha256, held.board, {"package": name, "version": self.version})


def package_name(manifest: Manifest) -> str:
    name = manifest.deb.name or re.sub(r"[_ ]+", "-", manifest.name.lower())
    if not re.fullmatch(PACKAGE_NAME, name) or len(name) > _LONGEST_NAME:
        raise InputError(
            f'"{manifest.name}" cannot name a Debian package, which takes 2 to {_LONGEST_NAME}'
            " letters from a to z, digits, +, - and ., with a letter or digit first",
            _NAME_IT,
        )
    return name


def _check_needs(needs: BoardNeeds, plan: Plan, name: str, progress: Progress) -> None:
    if name in needs.database.closure(needs.packages) | {*needs.packages}:
        raise InputError(f"{name} is the name of a package that it needs itself", _NAME_IT)
    unknown = [each for each in needs.needs if each.depends is None]
    if lacking := [each for each in unknown if not each.is_optional]:
        lines = "".join(f"\n  {each.name}, for {each.user}" for each in lacking)
        is_copy = isinstance(plan.toolchain.root, CopiedRoot)
        tell = "copy the board's /var/lib/dpkg too" if is_copy else "add it to sysroot.packages"
        raise InputError(
            f"no known package of {needs.system} supplies what the board must have:{lines}",
            f"{tell}, or name the package, as in"
            f" `bundle: {{provided_by: {{{lacking[0].name}: PACKAGE}}}}`; write none for PACKAGE if"
            " it is installed without apt",
        )
    if names := ", ".join(each.name for each in needs.needs if each.depends == ()):
        progress.note(f"apt will not install {names}, which the board must have")
    for each in unknown:
        progress.warning(
            f"Depends has no package for {each.name}; if {each.user} is loaded, name one under"
            " bundle.provided_by"
        )


def _fields(
    plan: Plan, name: str, version: str, needs: BoardNeeds, variant: Variant
) -> dict[str, str]:
    settings, board_name = plan.manifest.deb, plan.target.board.name
    summary, *more = (settings.description or f"application for {plan.target.name}").split("\n")
    made_for = (
        f"It was built for the board {board_name}, and is installed in /opt/{name}."
        f" Its dependencies are those of {needs.system}."
    )
    lines = [*more, *[""] * bool(more), *textwrap.wrap(made_for, 76, break_on_hyphens=False)]
    while not lines[0].strip():
        del lines[0]
    return {
        "Package": name,
        "Version": version,
        "Architecture": ARCHITECTURES[plan.target.arch],
        "Maintainer": settings.maintainer or _NO_MAINTAINER,
        "Section": "misc",
        "Priority": "optional",
        "Depends": ", ".join(needs.depends),
        "Description": "\n".join([summary.expandtabs().strip(), *map(_continuation, lines)]),
        "Crossarm-Target": plan.target.name,
        _EDITION: json.dumps(variant.facts),
    }


def _continuation(line: str) -> str:
    """A dot alone stands for an empty line, and other text that starts with one is indented."""
    text = line.expandtabs().rstrip()
    if text.strip() in ("", "."):
        return " ."
    return f"  {text}" if text.startswith(".") else f" {text}"


def _placed(held: Contents, name: str) -> dict[PurePosixPath, tarball.Content]:
    if odd := next((each for each in (*held.stage, *held.records) if "\n" in each), None):
        raise InputError(f"dpkg refuses the line break in the name {odd!r}", "rename the file")
    found: dict[str, tarball.Content] = {
        **{f"opt/{name}/{place}": file for place, file in held.stage.items()},
        **{f"usr/share/doc/{name}/{place}": what for place, what in held.records.items()},
    }
    return {PurePosixPath(place): what for place, what in found.items()}


def _documents(
    fields: Mapping[str, str], epoch: int, is_python: bool
) -> dict[PurePosixPath, tarball.Content]:
    """Those that Debian's policy asks of every package."""
    name, version = fields["Package"], fields["Version"]
    date = format_datetime(datetime.fromtimestamp(epoch, UTC))
    changelog = io.BytesIO()
    with gzip.GzipFile("", "wb", fileobj=changelog, mtime=0) as file:
        file.write(templates.render("deb/changelog.j2", fields=fields, date=date).encode())
    doc = PurePosixPath("usr/share/doc", name)
    return {
        doc / f"changelog{'.Debian' * ('-' in version)}.gz": changelog.getvalue(),
        doc / "copyright": templates.render("deb/copyright.j2", name=name).encode(),
        PurePosixPath("usr/share/lintian/overrides", name): templates.render(
            "deb/lintian-overrides.j2", name=name, is_python=is_python
        ).encode(),
    }


def _unit_place(plan: Plan, name: str) -> PurePosixPath:
    top = "usr/lib" if plan.target.system.glibc >= _UNITS_IN_USR else "lib"
    return PurePosixPath(top, "systemd/system", f"{name}.service")


def _unit(outcome: Outcome, fields: Mapping[str, str]) -> str:
    name, service = fields["Package"], outcome.plan.manifest.service
    assert service
    if "+" in name:
        raise InputError(f"systemd refuses the + in {name}.service", _NAME_IT)
    program, arguments = commands.of_service(service, outcome)
    variables = {"HOME": f"/var/lib/{name}"}
    variables |= {"PYTHONUNBUFFERED": "1"} if outcome.application else {}
    # systemd would use an account of this name if the board had one, such as root or pi.
    user = f"_{name.replace('.', '-')}"
    if len(user) > _LONGEST_USER:
        user = f"{user[: _LONGEST_USER - 7]}-{digest(name)[:6]}"
    return templates.render(
        "deb/unit.service.j2",
        name=name,
        summary=fields["Description"].partition("\n")[0],
        program=program,
        arguments=arguments,
        variables=variables | dict(service.environment),
        groups=service.groups,
        user=user,
    )


def _check_secrets(manifest: Manifest, fields: Mapping[str, str]) -> None:
    """Before they are quoted, which may hide one."""
    texts = {f"the field {key}": value for key, value in fields.items()}
    if service := manifest.service:
        pairs = (f"{key}={value}" for key, value in service.environment.items())
        texts["the service's unit"] = " ".join([*service.command, *pairs])
    leaks.check_texts(texts, "package")
