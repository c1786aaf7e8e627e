"""The build image: a base, this same crossarm, and the tools that some plans need."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from importlib.metadata import version
from pathlib import Path

from orchestrator.build.plan import Plan
from orchestrator.config.context import Context
from orchestrator.config.lock.entries import Kind
from orchestrator.config.pins import Pin
from orchestrator.docker import dependencies, image_python, inside
from orchestrator.docker import engine as engines
from orchestrator.docker.engine import Engine
from orchestrator.docker.engine_bases import Base
from orchestrator.docker.image_context import DOCKERFILE, BuildContext, Script
from orchestrator.docker.image_python import Interpreter
from orchestrator.host import download, templates
from orchestrator.host.cache import Cache
from orchestrator.host.digest import digest, file_sha256
from orchestrator.host.errors import WorkError
from orchestrator.lock import fetch, inputs
from orchestrator.toolchain import conda

REPOSITORY = "crossarm-build"
PREFIX, HOME = Path("/opt/crossarm"), Path("/var/cache/crossarm")

_SOFTWARE, _TOOLS = "org.crossarm.software", "org.crossarm.tools"
_HINT = (
    "the base needs glibc, libstdc++, a shell, coreutils and Python; check the engine's disk too"
)


@dataclass(frozen=True)
class Contents:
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


def contents_for(base: Base, plans: Sequence[Plan], context: Context) -> Contents:
    """Nothing is fetched yet."""
    pins = {pin.name: pin for plan in plans for pin in fetch.conda_pins(plan, context.lock)}
    files = _files(plans, (Kind.SYSROOT, Kind.TOOL), context)
    files -= {sha256 for pin in pins.values() for sha256 in pin.packages.values()}
    return Contents(base, tuple(pins[name] for name in sorted(pins)), tuple(sorted(files)))


def with_dependencies(contents: Contents, plans: Sequence[Plan], context: Context) -> Contents:
    """They are built on this machine, which gives the same bytes and may have them already."""
    packages = {reference for plan in plans for reference in dependencies.built(plan, context)}
    files = _files(plans, (Kind.SOURCE, Kind.PREBUILT), context).union(contents.downloads)
    return replace(contents, downloads=tuple(sorted(files)), packages=tuple(sorted(packages)))


def _files(plans: Sequence[Plan], kinds: Sequence[Kind], context: Context) -> set[str]:
    """Of the project's own folders and patches, the store has nothing."""
    entries = [e for plan in plans for e in inputs.of_plan(plan, context) if e.kind in kinds]
    named = {file.sha256 for entry in entries for file in entry.files}
    return named | {each.sha256 for each in entries if each.origin and not each.files}


def dockerfile(contents: Contents, context: Context, *, with_dependencies: bool = False) -> str:
    """`with_dependencies` shows their steps before they are built."""
    labels = {
        "org.opencontainers.image.base.digest": contents.base.digest or "",
        _SOFTWARE: contents.software,
        _TOOLS: ",".join(contents.tools),
    }
    return templates.render(
        "image/build.Dockerfile.j2",
        base=contents.base,
        prefix=PREFIX,
        home=HOME,
        downloads=HOME / _in_home(download.files_by_hash(context.cache), context.cache),
        version=version("crossarm"),
        tools=[f"{pin.name} {pin.version}" for pin in contents.pins],
        has_downloads=bool(contents.downloads) or with_dependencies,
        archives=bool(contents.packages) or with_dependencies,
        labels=[f'{name}="{value}"' for name, value in labels.items()],
    )


@contextmanager
def build_context(
    contents: Contents, python: Interpreter, context: Context
) -> Iterator[BuildContext]:
    """For plans that have been fetched."""
    wheels = image_python.wheels(python, context)
    script = templates.render("image/crossarm.sh.j2", prefix=PREFIX, home=HOME)
    files: dict[str, Path | str | Script] = {
        DOCKERFILE: dockerfile(contents, context),
        "python/requirements.txt": image_python.hashed_requirements(wheels),
        "crossarm/bin/crossarm": Script(script),
        f"tools/{inside.PINS}": json.dumps(list(map(asdict, contents.pins)), sort_keys=True),
    }
    files |= {
        f"python/{name}": download.stored(context.cache, sha256) for name, sha256 in wheels.items()
    }
    files |= {f"crossarm/lib/{name}": content for name, content in contents.own_files.items()}
    for pin in contents.pins:
        for package in (conda.fetch(*each, context) for each in pin.packages.items()):
            files[f"tools/{_in_home(package, context.cache)}"] = package
    if contents.downloads:
        stored = filter(
            Path.exists, (download.stored(context.cache, each) for each in contents.downloads)
        )
        files |= {f"downloads/{path.name}": path for path in stored}
        files["downloads/.keep"] = ""  # COPY refuses a folder that is not there
    with dependencies.archived(contents.packages, context) as archives:
        yield files | {f"dependencies/{path.name}": path for path in archives}


def _in_home(path: Path, cache: Cache) -> Path:
    return path.relative_to(cache.home)


def build(engine: Engine, contents: Contents, context: Context, *, use_cache: bool = True) -> None:
    with context.cache.locked(
        context.cache.folder("wheels", contents.software), "the build image", context.progress
    ):
        if use_cache and engine.image(contents.tag):
            return
        python = image_python.interpreter_of(engine, contents.base)
        with (
            build_context(contents, python, context) as files,
            context.progress.step(f"Building the image {contents.tag}") as step,
        ):
            engines.build(engine, files, contents.tag, step, hint=_HINT, use_cache=use_cache)


def sufficient(engine: Engine, contents: Contents) -> str | None:
    """An image that the engine has with these tools, such as the one for all targets."""
    with suppress(WorkError), engines.asking("list its images"):
        for image in engine.api.images(filters={"label": f"{_SOFTWARE}={contents.software}"}):
            # An image that was built on ours has its labels too.
            tags = [tag for tag in image.get("RepoTags") or () if f"{REPOSITORY}:" in tag]
            if tags and set(image["Labels"][_TOOLS].split(",")).issuperset(contents.tools):
                return str(tags[0])
    return None
