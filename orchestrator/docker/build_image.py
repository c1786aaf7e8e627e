"""The build image: a base, this same crossarm, and the tools that some plans need."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from importlib.metadata import version
from pathlib import Path

from orchestrator.build import build_folder
from orchestrator.build.plan import Plan
from orchestrator.config.context import Context
from orchestrator.config.image import Reference
from orchestrator.config.lock import Kind
from orchestrator.config.manifest import Manifest
from orchestrator.config.pins import Pin
from orchestrator.docker import (
    base_image,
    build_context,
    dependencies,
    image_python,
    inside,
    tags,
)
from orchestrator.docker.base_image import Base
from orchestrator.docker.build_context import DOCKERFILE, BuildContext, Script
from orchestrator.docker.engine import Engine, asking, connected, connected_if_any
from orchestrator.docker.image_python import Interpreter
from orchestrator.host import download, templates
from orchestrator.host.cache import Cache
from orchestrator.host.digest import digest, file_sha256
from orchestrator.host.errors import WorkError
from orchestrator.lock import fetch, inputs
from orchestrator.toolchain import pinned

REPOSITORY = "crossarm-build"
PREFIX, HOME = Path("/opt/crossarm"), Path("/var/cache/crossarm")

_SOFTWARE, _TOOLS = "org.crossarm.software", "org.crossarm.tools"
_HINT = (
    "the base needs glibc, libstdc++, a shell, coreutils and Python; check the engine's disk too"
)


@dataclass(frozen=True)
class BuildImage:
    """All that decides what the image holds."""

    base: Base
    pins: tuple[Pin, ...]
    downloads: tuple[str, ...] = ()
    """Files of the download store, other than the pins' packages."""
    packages: tuple[str, ...] = ()
    """Conan's references of the built dependencies."""

    @cached_property
    def own_files(self) -> Mapping[str, Path | str]:
        return image_python.own_files()

    @cached_property
    def software(self) -> str:
        """Stands for the base, crossarm and its Python packages."""
        files = {
            name: file_sha256(content) if isinstance(content, Path) else content
            for name, content in self.own_files.items()
        }
        return digest(self.base.digest, image_python.requirements(), files)

    @property
    def tools(self) -> list[str]:
        return [f"{pin.name}-{pin.digest}" for pin in self.pins]

    @property
    def tag(self) -> str:
        return f"{REPOSITORY}:{digest(self.software, self.tools, self.downloads, self.packages)}"


@dataclass(frozen=True)
class Options:
    """Those of `crossarm image`."""

    name: Reference | None
    folder: Path | None
    """Takes the build context, in place of the engine."""
    with_dependencies: bool
    dry_run: bool
    use_cache: bool
    locked: bool
    force: bool


@dataclass(frozen=True)
class Result:
    image: BuildImage
    dockerfile: str = ""
    """After a dry run."""
    python: Interpreter | None = None
    """The one that a folder's wheels are for."""


def make(
    manifest: Manifest,
    plans_for: Callable[[Context], Sequence[Plan]],
    options: Options,
    context: Context,
) -> Result:
    """`crossarm image`. The engine and the name are checked before anything is planned."""
    name, folder, force = options.name, options.folder, options.force
    with connected_if_any() if options.dry_run or folder else connected() as engine:
        if engine and name and not options.dry_run:
            tags.check(engine, name.name, force=force)
        context = context.following_lock_of(manifest.folder)
        plans = plans_for(context)
        base = base_image.resolve(
            engine, manifest, context, locked=options.locked, pull=not options.dry_run
        )
        image = _image_for(base, plans, context)
        if options.dry_run:
            text = _dockerfile(image, context.cache, with_dependencies=options.with_dependencies)
            return Result(image, dockerfile=text)
        for plan in plans if options.with_dependencies else ():
            build_folder.check(plan.folder, force=force)  # their log goes there
        for plan in plans:
            fetch.for_plan(plan, context)
        if options.with_dependencies:
            image = _with_dependencies(image, plans, context)
        if folder:
            python = image_python.interpreter_of(engine, base)
            with _build_context(image, python, context) as files:
                build_context.write_folder(files, folder, context.progress, force=force)
            return Result(image, python=python)
        assert engine is not None
        _build(engine, image, context, use_cache=options.use_cache)
        if name:
            engine.tag(image.tag, name)
        return Result(image)


def find_or_build(engine: Engine, base: Base, plans: Sequence[Plan], context: Context) -> str:
    """The tag of an image that these plans can be built in."""
    for plan in plans:
        fetch.for_plan(plan, context)
    image = _image_for(base, plans, context)
    if tag := _find(engine, image):
        return tag
    _build(engine, image, context)
    return image.tag


def _image_for(base: Base, plans: Sequence[Plan], context: Context) -> BuildImage:
    """Nothing is fetched for it."""
    used = (pin for plan in plans for pin in fetch.tool_pins(plan, context.lock))
    pins = {(pin.name, pin.digest): pin for pin in used}
    files = _files(plans, (Kind.SYSROOT, Kind.TOOL), context)
    files -= {sha256 for pin in pins.values() for sha256 in pin.packages.values()}
    return BuildImage(base, tuple(pins[name] for name in sorted(pins)), tuple(sorted(files)))


def _with_dependencies(image: BuildImage, plans: Sequence[Plan], context: Context) -> BuildImage:
    """They are built on this machine, which gives the same bytes and may have them already."""
    packages = {reference for plan in plans for reference in dependencies.built(plan, context)}
    files = _files(plans, (Kind.SOURCE, Kind.PREBUILT), context).union(image.downloads)
    return replace(image, downloads=tuple(sorted(files)), packages=tuple(sorted(packages)))


def _files(plans: Sequence[Plan], kinds: Sequence[Kind], context: Context) -> set[str]:
    """Of the project's own folders and patches, the store has nothing."""
    entries = [e for plan in plans for e in inputs.of_plan(plan, context) if e.kind in kinds]
    named = {file.sha256 for entry in entries for file in entry.files}
    return named | {each.sha256 for each in entries if each.origin and not each.files}


def _dockerfile(image: BuildImage, cache: Cache, *, with_dependencies: bool = False) -> str:
    """`with_dependencies` shows their steps before they are built."""
    labels = {
        "org.opencontainers.image.base.digest": image.base.digest or "",
        _SOFTWARE: image.software,
        _TOOLS: ",".join(image.tools),
    }
    return templates.render(
        "image/build.Dockerfile.j2",
        base=image.base,
        prefix=PREFIX,
        home=HOME,
        downloads=HOME / download.files_by_hash(cache).relative_to(cache.home),
        version=version("crossarm"),
        tools=[f"{pin.name} {pin.version}" for pin in image.pins],
        has_downloads=bool(image.downloads) or with_dependencies,
        archives=bool(image.packages) or with_dependencies,
        labels=[f'{name}="{value}"' for name, value in labels.items()],
    )


@contextmanager
def _build_context(
    image: BuildImage, python: Interpreter, context: Context
) -> Iterator[BuildContext]:
    """For plans that have been fetched."""
    cache, wheels = context.cache, image_python.wheels(python, context)
    script = templates.render("image/crossarm.sh.j2", prefix=PREFIX, home=HOME)
    files: dict[str, Path | str | Script] = {
        DOCKERFILE: _dockerfile(image, cache),
        "python/requirements.txt": image_python.hashed_requirements(wheels),
        "crossarm/bin/crossarm": Script(script),
        f"tools/{inside.PINS}": json.dumps(list(map(asdict, image.pins)), sort_keys=True),
    }
    files |= {f"python/{name}": download.stored(cache, sha256) for name, sha256 in wheels.items()}
    files |= {f"crossarm/lib/{name}": content for name, content in image.own_files.items()}
    for pin in image.pins:
        for package in pinned.fetch(pin, context):
            files[f"tools/{package.relative_to(cache.home)}"] = package
    if image.downloads:
        stored = filter(Path.exists, (download.stored(cache, each) for each in image.downloads))
        files |= {f"downloads/{path.name}": path for path in stored}
        files["downloads/.keep"] = ""  # COPY refuses a folder that is not there
    with dependencies.archived(image.packages, context) as archives:
        yield files | {f"dependencies/{path.name}": path for path in archives}


def _build(engine: Engine, image: BuildImage, context: Context, *, use_cache: bool = True) -> None:
    cache, progress = context.cache, context.progress
    with cache.locked(cache.folder("wheels", image.software), "the build image", progress):
        if use_cache and engine.image(image.tag):
            return
        python = image_python.interpreter_of(engine, image.base)
        with (
            _build_context(image, python, context) as files,
            progress.step(f"Building the image {image.tag}") as step,
        ):
            engine.build(files, image.tag, step, hint=_HINT, use_cache=use_cache)


def _find(engine: Engine, wanted: BuildImage) -> str | None:
    """An image that the engine has with these tools, such as the one for all targets."""
    with suppress(WorkError), asking("list its images"):
        for image in engine.api.images(filters={"label": f"{_SOFTWARE}={wanted.software}"}):
            # An image that was built on ours has its labels too.
            names = [tag for tag in image.get("RepoTags") or () if f"{REPOSITORY}:" in tag]
            if names and set(image["Labels"][_TOOLS].split(",")).issuperset(wanted.tools):
                return str(names[0])
    return None
