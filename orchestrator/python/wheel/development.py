"""What compiling for the board's Python takes: its headers and its sysconfig data."""

import ast
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from orchestrator.config.context import Context
from orchestrator.config.lock import label
from orchestrator.config.sysroots import CopiedRoot, PackageRoot, debian_release_of
from orchestrator.contract.python import Python
from orchestrator.host.errors import InputError
from orchestrator.packages.sysroot import install as sysroots
from orchestrator.python import interpreter
from orchestrator.python.interpreter import Root


@dataclass(frozen=True)
class DevelopmentFiles:
    python: Python
    prefix: Path
    """In the cache, under a name that stands for its content."""

    def lay_out(self, prefix: Path) -> dict[str, Any]:
        """As a plain installation has them. Gives the sysconfig data."""
        name, multiarch = self.python.command, self.python.multiarch
        headers = prefix / "include" / name
        shutil.copytree(self.prefix / "include" / name, headers, ignore_dangling_symlinks=True)
        # Debian's pyconfig.h only leads to this one, through a folder that is not searched.
        for header in self.prefix.glob(f"include/{multiarch}/{name}/*.h"):
            shutil.copy(header, headers)
        (prefix / "lib").mkdir()
        for folder in ("lib", "lib64", f"lib/{multiarch}"):  # CMake's Development asks for it
            if (library := self.prefix / folder / f"lib{name}.so").exists():
                shutil.copy(library, prefix / "lib")
        return self._sysconfig_data()

    def _sysconfig_data(self) -> dict[str, Any]:
        pattern = f"lib*/{self.python.command}/_sysconfigdata__*{self.python.multiarch}.py"
        if not (found := sorted(self.prefix.glob(pattern))):
            raise InputError(
                f"the sysroot has the headers of {self.python}, but no usr/{pattern}",
                "copy the board's usr/lib whole",
            )
        statements = ast.parse(found[0].read_bytes()).body
        assignment = next(each for each in statements if isinstance(each, ast.Assign))
        return dict(ast.literal_eval(assignment.value))


def root_for(python: Python, project_root: Root | None = None) -> Root | None:
    """The root that has the headers. None where they are those of conda-forge's Python."""
    if isinstance(project_root, CopiedRoot):
        headers = project_root.folder / "usr/include" / python.command
        if (headers / "Python.h").exists():
            return project_root
    release = None if python.target.is_native else debian_release_of(python.target)
    if release and python.is_systems:
        return PackageRoot(python.target.arch, release, (f"lib{python.command}-dev",))
    return None


def install(python: Python, context: Context, project_root: Root | None) -> DevelopmentFiles:
    if root := root_for(python, project_root):
        sysroot = sysroots.install(root, context, user=label(python.target))
        return DevelopmentFiles(python, sysroot.folder / "usr")
    return DevelopmentFiles(python, interpreter.stand_in(python, context))
