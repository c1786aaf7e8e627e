"""Building the user's Bazel workspace, which is left as it is."""

import json
import re
import shlex
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

from orchestrator.binary.elf.reader import is_binary
from orchestrator.build.steps.runner import carried_library_folders, run_step
from orchestrator.build.systems.detect import BAZEL_FILES
from orchestrator.build.workspace import Built, Workspace
from orchestrator.config.context import Context
from orchestrator.host import credentials, environment, process
from orchestrator.host.digest import digest
from orchestrator.host.errors import InputError
from orchestrator.host.settings import Settings
from orchestrator.host.tree import BUILD_FOLDER_MARK
from orchestrator.toolchain import bazel_files, programs, render

EVENTS = "events.json"

_OFFLINE_RELEASE, _FIRST_WITH_ACCENTS = 7, 8
_OWN_STATEMENTS = re.compile(
    r"""#.*|\b(module|workspace)\([^()]*\)"""
    r"""|\bbazel_dep\(\s*name\s*=\s*["'](rules_cc|platforms)["'][^()]*\)"""
)


def build(workspace: Workspace, context: Context) -> Built:
    state = state_folder(workspace)
    with started(workspace, context) as (argv, env):
        within = replace(workspace, env=env)
        run_step(within, "compiling", [*argv, "build"], context.progress, cwd=workspace.source)
    outputs = dict.fromkeys(_outputs(state / EVENTS))
    made = [path for path in outputs if path.is_relative_to(state) and is_binary(path)]
    # Here Bazel links each shared library that a target needs, such as a cc_import's.
    linked = (state / "output/execroot").glob("*/bazel-out/*/bin/_solib_*/**/*.so*")
    return Built({}, tuple(made), carried_library_folders(sorted(linked), workspace))


def state_folder(workspace: Workspace) -> Path:
    """In the cache, as conda-forge's launcher splits its arguments at spaces."""
    return workspace.setup.cache.folder("bazel", digest(workspace.plan.folder))


@contextmanager
def started(
    workspace: Workspace, context: Context
) -> Iterator[tuple[list[str | Path], dict[str, str]]]:
    """What goes before one of Bazel's commands, and its environment."""
    bazel = environment.find_program("bazel", "bazelisk") or programs.bazel(context)
    workspace = replace(workspace, env=_environment(workspace, bazel))
    release = _release(bazel, workspace)
    if release < _FIRST_WITH_ACCENTS and not f"{workspace.source}{workspace.folder}".isascii():
        raise InputError(
            f"Bazel {release} cannot read a path with accents, such as {workspace.source}",
            "rename that folder; spaces are fine",
        )
    (state := state_folder(workspace)).mkdir(parents=True, exist_ok=True)
    is_offline = release == _OFFLINE_RELEASE and _needs_no_download(workspace.source)
    (state / "bazelrc").write_text(
        _settings(workspace, state, context.settings, is_offline=is_offline)
    )
    # --batch leaves no server behind; for so short a life, Java's quick compiler is the better one.
    argv: list[str | Path] = [bazel, "--batch", "--host_jvm_args=-XX:TieredStopAtLevel=1"]
    argv += [f"--bazelrc={state / 'bazelrc'}", f"--output_base={state / 'output'}"]
    try:
        yield argv, dict(workspace.env)
    finally:
        logs = (*state.glob("output/*.log*"), *state.glob("output/execroot/*/*/*/testlogs/**/*"))
        for path in (state / "bazelrc", state / EVENTS, *logs):
            with suppress(PermissionError):
                credentials.scrub(path)


def _environment(workspace: Workspace, bazel: Path) -> dict[str, str]:
    """Without CC and its kin, which Bazel takes for the build machine's own compiler."""
    ours = render.build_variables(workspace.setup, workspace.toolchain).keys() - {"CROSSARM_RUN"}
    env = {name: value for name, value in workspace.env.items() if name not in ours}
    java = bazel.resolve().parents[1] / "lib" / "jvm"  # where conda keeps the one that it needs
    return env | ({"JAVA_HOME": str(java)} if (java / "bin/java").exists() else {})


def _release(bazel: Path, workspace: Workspace) -> int:
    answer = process.capture([bazel, "--version"], env=workspace.env, cwd=workspace.source)
    found = re.search(r"(?m)^bazel (\d+)\.", answer.stdout)
    if found is None or int(found[1]) < _OFFLINE_RELEASE:
        raise InputError(
            f"{bazel} is not Bazel 7 or later: {(answer.stdout or answer.stderr).strip()}",
            "update it, or take it off PATH so that crossarm uses its own",
        )
    return int(found[1])


def _needs_no_download(source: Path) -> bool:
    files = (source / name for name in BAZEL_FILES if (source / name).is_file())
    texts = (path.read_text(encoding="utf-8-sig", errors="replace") for path in files)
    return not any(_OWN_STATEMENTS.sub("", text).strip() for text in texts)


def _settings(workspace: Workspace, state: Path, settings: Settings, *, is_offline: bool) -> str:
    patterns = ["//..."]
    if (builds := workspace.plan.folder.parent).is_relative_to(workspace.source):
        # The project may have a package of its own in build/.
        marked = (mark.parent for mark in builds.glob(f"*/{BUILD_FOLDER_MARK}"))
        patterns += [f"-//{each.relative_to(workspace.source)}/..." for each in sorted(marked)]
    (state / "targets").write_text("\n".join(patterns))
    options = [
        *([f"--config={bazel_files.OFFLINE}"] if is_offline else []),
        *(["--repository_disable_download"] if settings.is_offline else []),
        f"--jobs={settings.jobs()}",
        f"--target_pattern_file={state / 'targets'}",
        f"--build_event_json_file={state / EVENTS}",
        "--experimental_convenience_symlinks=ignore",
        *(_option(*each) for each in workspace.plan.manifest.build.variables.items()),
    ]
    rendered = shlex.quote(str(workspace.toolchain / bazel_files.SETTINGS))
    # Bazel reads a backslash as an escape even between single quotes.
    return f"import {rendered}\nbuild {shlex.join(options).replace(chr(92), chr(92) * 2)}\n"


def _option(name: str, value: str) -> str:
    if "\n" in value:
        raise InputError(f"build.variables.{name} has several lines", "Bazel takes only one")
    if not name.startswith("--"):
        return f"--define={name}={value}"
    return f"{name}={value}" if value else name


def _outputs(events: Path) -> Iterator[Path]:
    for line in events.read_text(encoding="utf-8", errors="surrogateescape").splitlines():
        for file in json.loads(line).get("namedSetOfFiles", {}).get("files", ()):
            if file.get("uri", "").startswith("file://"):
                yield Path(unquote(file["uri"].removeprefix("file://")))
