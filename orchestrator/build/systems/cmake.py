"""Building and installing the user's CMake project."""

import json
from pathlib import Path
from typing import Any

from orchestrator.binary.elf.reader import is_binary
from orchestrator.build.steps import ninja
from orchestrator.build.steps.confinement import StrayWriteError
from orchestrator.build.steps.runner import install, run_step
from orchestrator.build.unchanged import Evidence, Question
from orchestrator.build.workspace import Built, Workspace
from orchestrator.config.context import Context
from orchestrator.host import changes, environment
from orchestrator.toolchain import render

_REPLIES = ".cmake/api/v1/reply"
_INSTALLS_SOURCES, _INSTALLS_PRODUCTS = ("file", "directory", "fileSet"), ("target", "export")


def build(workspace: Workspace, context: Context) -> Built:
    cmake, folder = environment.own_program("cmake"), workspace.folder
    wanted = workspace.plan.manifest.build
    chosen = {name.partition(":")[0]: value for name, value in wanted.variables.items()}
    prefix = chosen.get("CMAKE_INSTALL_PREFIX", workspace.prefix)
    variables = {
        "CMAKE_BUILD_TYPE": wanted.type,
        "CMAKE_TOOLCHAIN_FILE": workspace.toolchain / render.CMAKE_TOOLCHAIN,
        "CMAKE_MAKE_PROGRAM": environment.own_program("ninja"),
        "CMAKE_EXPORT_COMPILE_COMMANDS": "ON",
        "CMAKE_INSTALL_PREFIX": prefix,
        "CMAKE_INSTALL_LIBDIR": "lib",
        "CMAKE_CXX_SCAN_FOR_MODULES": "OFF",  # its flags defeat ccache and editors
        **wanted.variables,
    }
    with ninja.watched(workspace):
        if not (folder / ninja.RULES).exists():
            (folder / ".cmake/api/v1/query").mkdir(parents=True, exist_ok=True)
            (folder / ".cmake/api/v1/query/codemodel-v2").touch()
            argv: list[str | Path] = [cmake, "-S", workspace.source, "-B", ".", "-G", "Ninja"]
            argv += [
                "--no-warn-unused-cli",
                *(f"-D{name}={value}" for name, value in variables.items()),
            ]
            run_step(workspace, "configuring", argv, context.progress)
        _check_products(workspace)
        run_step(
            workspace,
            "compiling",
            [cmake, "--build", ".", f"-j{context.settings.jobs()}"],
            context.progress,
        )
    _check_products(workspace)  # it may have configured again
    evidence = None if workspace.copy else _evidence(workspace, cmake)
    installing = (cmake, "--install", ".", "--prefix", "/")
    installed = install(workspace, lambda _: installing, prefix, context.progress)
    return Built(installed, tuple(filter(is_binary, _products(folder))), evidence=evidence)


def _check_products(workspace: Workspace) -> None:
    """Another cell would make the same files, wherever outside this one's folder they lie."""
    cell, real = workspace.plan.folder.resolve(), map(Path.resolve, _products(workspace.folder))
    if shared := [path for path in real if not path.is_relative_to(cell)]:
        raise StrayWriteError(f"compiling {workspace.plan.manifest.name}", shared)


def _evidence(workspace: Workspace, cmake: Path) -> Evidence | None:
    files, questions = ninja.inputs(workspace), [ninja.has_work(workspace)]
    if not files:
        return None
    if (globs := workspace.folder / "CMakeFiles/VerifyGlobs.cmake").exists():
        questions.append(Question([str(cmake), "-P", str(globs)], ""))
    for reply in (workspace.folder / _REPLIES).glob("directory-*.json"):
        for rule in json.loads(reply.read_bytes())["installers"]:
            if rule["type"] in _INSTALLS_SOURCES:
                for path in rule["paths"]:
                    name = path["from"] if isinstance(path, dict) else path
                    files = changes.under(workspace.source / name) | files
            elif rule["type"] not in _INSTALLS_PRODUCTS:
                return None  # a script may read anything
    return Evidence(files, questions)


def _products(folder: Path) -> list[Path]:
    """As CMake lists them, so that outputs elsewhere count and those of removed targets do not."""
    own = (target for target in _targets(folder) if not target.get("imported"))
    return [folder / artifact["path"] for target in own for artifact in target.get("artifacts", ())]


def custom_targets(workspace: Workspace) -> list[str]:
    return [target["name"] for target in _targets(workspace.folder) if target["type"] == "UTILITY"]


def _targets(folder: Path) -> list[dict[str, Any]]:
    replies = sorted((folder / _REPLIES).glob("target-*.json"))
    return [json.loads(reply.read_bytes()) for reply in replies]
