"""Built dependencies, on their way from this machine's package cache into an image."""

import json
import tarfile
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from orchestrator.build import install
from orchestrator.build.plan import Plan
from orchestrator.bundle import leaks
from orchestrator.config.context import Context
from orchestrator.contract.dependencies import names_prebuilt
from orchestrator.host import environment, private_files
from orchestrator.host.progress import Progress
from orchestrator.packages import conan_home, conan_store


def built(plan: Plan, context: Context) -> list[str]:
    """Conan's references. A prebuilt's package is only a copy, which is quick to make again."""
    setup = install.toolchain_setup(plan, context)
    with tempfile.TemporaryDirectory(dir=context.cache.folder(), prefix=".install-") as scratch:
        setup = install.with_dependencies(plan, setup, Path(scratch, "packages"), context)
    revisions = setup.dependencies.revisions
    return [each for each in revisions if not names_prebuilt(f"{each.partition('#')[0]}:")]


@contextmanager
def archived(references: Sequence[str], context: Context) -> Iterator[list[Path]]:
    """As `conan cache restore` takes them."""
    if not references:
        yield []
        return
    with tempfile.TemporaryDirectory(dir=context.cache.folder(), prefix=".install-") as scratch:
        listing, archive = Path(scratch, "list.json"), Path(scratch, "packages.tgz")
        listing.write_text(json.dumps({"Local Cache": _package_list(references)}))
        arguments = ["cache", "save", f"--list={listing}", f"--file={archive}", "--no-source"]
        arguments.append("--core-conf=core.gzip:compresslevel=0")
        with (
            conan_home.opened(environment.for_builds(), context) as home,
            context.progress.step("Packing the dependencies") as step,
        ):
            home.run(
                "packing the dependencies",
                arguments,
                context.cache.folder("logs", "image.log"),
                step,
            )
            _sift(archive, home.folder, context.progress)
        leaks.check_archive(archive, "image")
        yield [archive]


def _sift(archive: Path, home: Path, progress: Progress) -> None:
    """What loses a file here is dropped from the image's store, and made again on first use."""
    whole = archive.rename(archive.with_name("whole.tgz"))
    with tarfile.open(whole) as source, tarfile.open(archive, "w:gz", compresslevel=0) as sifted:
        names, private = set(source.getnames()), set[Path]()
        for each in conan_store.entries(home):
            if not names.isdisjoint(f"{each.place}/{part}" for part in "ep"):
                found = conan_store.private_in(each.folder)
                private |= {each.place / name for name in found}
                what = f"the image's copy of {each.reference}"
                private_files.report(conan_store.as_exported(found), what, progress)
        for member in source:
            if private.isdisjoint((name := Path(member.name), *name.parents)):
                sifted.addfile(member, source.extractfile(member) if member.isfile() else None)
    whole.unlink()


def _package_list(references: Sequence[str]) -> dict[str, Any]:
    listed: dict[str, Any] = {}
    for reference in references:
        recipe, package = (part.split("#") for part in reference.split(":"))
        node = listed
        for key in (recipe[0], "revisions", recipe[1], "packages", package[0], "revisions"):
            node = node.setdefault(key, {})
        node[package[1]] = {}
    return listed
