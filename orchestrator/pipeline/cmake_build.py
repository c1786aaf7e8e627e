"""Building and installing the user's CMake project."""

import json
from pathlib import Path

from orchestrator.host import environment, settings
from orchestrator.host.progress import Progress
from orchestrator.pipeline.build_systems import Built, Workspace, install, is_binary, run_step
from orchestrator.toolchain import render


def build(workspace: Workspace, progress: Progress) -> Built:
    cmake, folder = environment.own_program("cmake"), workspace.folder
    wanted = workspace.plan.manifest.build
    prefix = workspace.plan.folder / "install"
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
    if not (folder / "build.ninja").exists():
        (folder / ".cmake/api/v1/query").mkdir(parents=True, exist_ok=True)
        (folder / ".cmake/api/v1/query/codemodel-v2").touch()
        argv: list[str | Path] = [cmake, "-S", workspace.source, "-B", ".", "-G", "Ninja"]
        argv += [
            "--no-warn-unused-cli",
            *(f"-D{name}={value}" for name, value in variables.items()),
        ]
        run_step(workspace, "configuring", argv, progress)
    run_step(workspace, "compiling", [cmake, "--build", ".", f"-j{settings.jobs()}"], progress)
    installed = install(workspace, lambda _: [cmake, "--install", ".", "--prefix", "/"], prefix)
    return Built(installed, _binaries(folder))


def _binaries(folder: Path) -> tuple[Path, ...]:
    """As CMake lists them, so that outputs elsewhere count and those of removed targets do not."""
    replies = folder / ".cmake/api/v1/reply"
    found = []
    for reply in sorted(replies.glob("target-*.json")):
        target = json.loads(reply.read_bytes())
        if not target.get("imported"):
            found += [folder / artifact["path"] for artifact in target.get("artifacts", ())]
    return tuple(filter(is_binary, found))
