"""Scripts that make any compiler look like a GCC that was built for the target."""

import os
import shutil
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from orchestrator.config.context import Context
from orchestrator.contract.dependencies import Sysroot
from orchestrator.host import process, templates
from orchestrator.toolchain import programs

RUNTIME_LIBRARIES = ("libstdc++", "libgcc_s", "libgomp", "libatomic", "libasan", "libubsan")


def write_script(
    path: Path,
    argv: Sequence[str | Path],
    variables: Mapping[str, str | Path] | None = None,
    path_first: Sequence[Path] = (),
) -> None:
    text = templates.render(
        "toolchain/driver.sh.j2", argv=argv, variables=variables or {}, path_first=path_first
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, errors="surrogateescape")
    path.chmod(0o755)


def compilers_in(folder: Path, triplet: str, *, is_clang: bool) -> dict[str, Path]:
    """ccache and editors tell a compiler's family and target by its name."""
    names = ("clang", "clang++") if is_clang else ("gcc", "g++")
    paths = (folder / "bin" / f"{triplet}-{name}" for name in names)
    return dict(zip(("gcc", "g++"), paths, strict=True))


def multiarch_flags(root: Sysroot) -> tuple[str, ...]:
    """Only Debian's own GCC knows where Debian keeps each architecture's files."""
    if root.multiarch is None:
        return ()
    usr = root.folder / "usr"
    return f"-idirafter{usr / 'include' / root.multiarch}", f"-B{usr / 'lib' / root.multiarch}"


def search_flags(folders: Iterable[Path]) -> tuple[str, ...]:
    """Where the linker finds what shared libraries need in their turn."""
    return tuple(f"-Wl,-rpath-link,{folder}" for folder in folders)


def copy_runtime(libraries: Mapping[str, Path], to: Path, strip: Path, context: Context) -> None:
    to.mkdir()
    hint = "the pinned tools need glibc 2.28 or later"
    for soname, library in libraries.items():
        copy = shutil.copyfile(library, to / soname)
        process.check([strip, "--strip-unneeded", copy], env=os.environ, hint=hint)
        patchelf = programs.patchelf(context)
        process.check([patchelf, "--remove-rpath", copy], env=os.environ, hint=hint)
