"""CMake: building and installing with Ninja, and testing with CTest, so that properties hold."""

import json
import math
import os
import re
import shutil
import signal
import xml.etree.ElementTree as ElementTree
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from orchestrator.binary.elf.reader import is_binary
from orchestrator.build.steps import external_projects, ninja
from orchestrator.build.steps.confinement import StrayWriteError
from orchestrator.build.steps.destdir import install
from orchestrator.build.steps.runner import run_step
from orchestrator.build.testing.results import Result, Verdict
from orchestrator.build.testing.rules import GOALS, Rules
from orchestrator.build.testing.suite import Command, Round, Suite, tools_environment
from orchestrator.build.unchanged import DryRun, Inputs
from orchestrator.build.workspace import BuildSystem, Built, Workspace
from orchestrator.config.context import Context
from orchestrator.host import changes, environment, process
from orchestrator.host.atomic import CutShortError
from orchestrator.host.cache import empty_folder
from orchestrator.host.data import data_dir
from orchestrator.host.errors import WorkError
from orchestrator.toolchain import render

_REPLIES = ".cmake/api/v1/reply"
_INSTALL_RULE = r'(file\(INSTALL DESTINATION "[^"]*" TYPE \w+\b)(?! OPTIONAL)'
_INSTALLS_SOURCES, _INSTALLS_PRODUCTS = ("file", "directory", "fileSet"), ("target", "export")

_TESTS_FILE = "CTestTestfile.cmake"
_SETTINGS_FILES = ("CTestCustom.cmake", "CTestCustom.ctest", "DartConfiguration.tcl")
_CHOSEN_LABEL = "crossarm-chosen"
_KEPT_BYTES = 1 << 18
_NOT_XML = re.compile(rb"[\x00-\x08\x0b\x0c\x0e-\x1f]")
_SIGNAL_WORDS = {
    "SEGFAULT": signal.SIGSEGV,
    "ILLEGAL": signal.SIGILL,
    "NUMERICAL": signal.SIGFPE,
    "Bus error": signal.SIGBUS,
    "Subprocess aborted": signal.SIGABRT,
    "Subprocess killed": signal.SIGKILL,
    "Subprocess terminated": signal.SIGTERM,
    **{number.name: number for number in signal.Signals},
}


def build(workspace: Workspace, context: Context) -> Built:
    cmake, folder = environment.own_program("cmake"), workspace.folder
    chosen = {name.partition(":")[0]: value for name, value in workspace.variables.items()}
    prefix = chosen.get("CMAKE_INSTALL_PREFIX", workspace.prefix)
    while not _compiled(workspace, prefix, context):
        empty_folder(folder)
    _check_products(workspace)  # it may have configured again
    products = ninja.needed_by(workspace.targets, _products(folder), folder)
    if workspace.targets:
        _install_only(products, folder)
    inputs = None if workspace.copy else _inputs(workspace, cmake)
    installing = (cmake, "--install", ".", "--prefix", "/")
    installed = install(workspace, lambda _: installing, prefix, context.progress)
    binaries = tuple(filter(is_binary, products))
    named = _products(folder, workspace.targets) if workspace.targets else ()
    built = Built(installed, binaries, inputs=inputs, asked_for=tuple(filter(is_binary, named)))
    return _with_superbuild(built, workspace)


def _with_superbuild(built: Built, workspace: Workspace) -> Built:
    """The binaries that were installed while it compiled do not stand for the project's own."""
    installed = {place: path for place, path in built.installed.items() if not path.is_symlink()}
    binaries = {place: path for place, path in installed.items() if is_binary(path)}
    early = [path for place, path in binaries.items() if (workspace.prefix / place).exists()]
    if not early:
        return built
    return replace(
        built,
        binaries=(*built.binaries, *early),
        from_install=frozenset(early),
        asked_for=built.binaries if len(early) == len(binaries) else built.asked_for,
    )


def _compiled(workspace: Workspace, prefix: str | Path, context: Context) -> bool:
    """False if an edit gave a nested build another machine, which its tree cannot follow."""
    goals = ("--target", *workspace.targets) if workspace.targets else ()
    argv: process.Argv = (
        environment.own_program("cmake"),
        "--build",
        ".",
        f"-j{context.settings.jobs()}",
        *goals,
    )
    with ninja.watched(workspace):
        if not (workspace.folder / ninja.RULES).exists():
            _configure(workspace, prefix, context)
        _check_products(workspace)
        if not external_projects.settle(workspace, context.progress):
            return False
        try:
            run_step(workspace, "compiling", argv, context.progress)
        except WorkError as error:
            if isinstance(error, CutShortError) or external_projects.settle(
                workspace, context.progress
            ):
                raise
            return False
    return external_projects.settle(workspace, context.progress)  # it may have configured again


def _configure(workspace: Workspace, prefix: str | Path, context: Context) -> None:
    variables = {
        "CMAKE_BUILD_TYPE": workspace.plan.manifest.build.type,
        "CMAKE_TOOLCHAIN_FILE": workspace.toolchain / render.CMAKE_TOOLCHAIN,
        "CMAKE_MAKE_PROGRAM": environment.own_program("ninja"),
        "CMAKE_EXPORT_COMPILE_COMMANDS": "ON",
        "CMAKE_INSTALL_PREFIX": prefix,
        "CMAKE_INSTALL_LIBDIR": "lib",
        "CMAKE_CXX_SCAN_FOR_MODULES": "OFF",  # its flags defeat ccache and editors
        **workspace.variables,
    }
    (workspace.folder / ".cmake/api/v1/query").mkdir(parents=True, exist_ok=True)
    (workspace.folder / ".cmake/api/v1/query/codemodel-v2").touch()
    argv: list[str | Path] = [environment.own_program("cmake"), "-S", workspace.source, "-B", "."]
    argv += ["-G", "Ninja", "--no-warn-unused-cli"]
    argv += (f"-D{name}={value}" for name, value in variables.items())
    run_step(workspace, "configuring", argv, context.progress)


def _install_only(products: Sequence[Path], folder: Path) -> None:
    """CMake installs all or fails, so its rules for what was not built are made optional."""
    for path in set(_products(folder)) - set(products):
        path.unlink(missing_ok=True)  # an earlier build needed it
    rule = rf'{_INSTALL_RULE}(?=[^)]*"{re.escape(str(folder))}/)'
    for script in folder.rglob("cmake_install.cmake"):
        old = os.fsdecode(script.read_bytes())
        if (new := re.sub(rule, r"\1 OPTIONAL", old)) != old:
            script.write_bytes(os.fsencode(new))


def _check_products(workspace: Workspace) -> None:
    """Another cell would make the same files, wherever outside this one's folder they lie."""
    cell, real = workspace.plan.folder.resolve(), map(Path.resolve, _products(workspace.folder))
    if shared := [path for path in real if not path.is_relative_to(cell)]:
        raise StrayWriteError(f"compiling {workspace.plan.manifest.name}", shared)


def _inputs(workspace: Workspace, cmake: Path) -> Inputs | None:
    files, dry_runs = ninja.inputs(workspace), [ninja.dry_run(workspace)]
    if not files:
        return None
    if (globs := workspace.folder / "CMakeFiles/VerifyGlobs.cmake").exists():
        dry_runs.append(DryRun([str(cmake), "-P", str(globs)], ""))
    for reply in (workspace.folder / _REPLIES).glob("directory-*.json"):
        for rule in json.loads(reply.read_bytes())["installers"]:
            if rule["type"] in _INSTALLS_SOURCES:
                for path in rule["paths"]:
                    name = path["from"] if isinstance(path, dict) else path
                    files = changes.under(workspace.source / name) | files
            elif rule["type"] not in _INSTALLS_PRODUCTS:
                return None  # a script may read anything
    return Inputs(files, dry_runs)


def _products(folder: Path, names: Collection[str] = ()) -> list[Path]:
    """As CMake lists them, so that outputs elsewhere count and those of removed targets do not."""
    wanted = (target for target in _targets(folder) if not names or target["name"] in names)
    own = (target for target in wanted if not target.get("imported"))
    return [folder / artifact["path"] for target in own for artifact in target.get("artifacts", ())]


def _custom_targets(workspace: Workspace) -> list[str]:
    return [target["name"] for target in _targets(workspace.folder) if target["type"] == "UTILITY"]


def _targets(folder: Path) -> list[dict[str, Any]]:
    replies = sorted((folder / _REPLIES).glob("target-*.json"))
    return [json.loads(reply.read_bytes()) for reply in replies]


def find_tests(workspace: Workspace, scratch: Path, _context: Context) -> Suite:
    """CTest's; or else a custom target, where it has none."""
    if (tests := _find_in_ctest(workspace, scratch)).names:
        return tests
    build = (environment.own_program("cmake"), "--build", ".", "--target")
    goals = (name for name in _custom_targets(workspace) if name in GOALS)
    return Rules({f"cmake --target {goal}": [*build, goal] for goal in goals})


@dataclass(frozen=True)
class CTest:
    names: Sequence[str]
    starts: Sequence[Command]

    def run(self, chosen: Collection[str], this: Round) -> list[Result]:
        """CTest adds the fixtures that the chosen tests need."""
        workspace, is_all = this.workspace, set(chosen) == set(self.names)
        opening = (data_dir("templates") / "runner" / "outer_tests.cmake").read_text()
        labels = (
            f"set_tests_properties({_quoted(name)} PROPERTIES LABELS {_CHOSEN_LABEL})"
            for name in (() if is_all else chosen)
        )
        before = [opening, f"set(crossarm_gate {_quoted(this.wrapper.test)})"]
        argv = _command(workspace, this.scratch, before, [*labels])
        report = this.scratch / "ctest" / "report.xml"
        argv += ["--verbose", "--timeout", str(math.ceil(this.timeout))]
        argv += ["--output-junit", str(report), "--test-output-truncation", "middle"]
        argv += ["--test-output-size-failed", str(_KEPT_BYTES)]
        argv += [] if is_all else ["--label-regex", f"^{_CHOSEN_LABEL}$"]
        status = this.run_tool(argv, tools_environment(workspace))
        text = _NOT_XML.sub(b"?", report.read_bytes()) if report.exists() else b"<none/>"
        cases = ElementTree.fromstring(text.decode(errors="replace")).iter("testcase")
        results = [
            this.wrapper.judged(each, this.wrapper.take(each.name)) for each in map(_result, cases)
        ]
        if status != 0 and not any(each.verdict is Verdict.FAILED for each in results):
            raise WorkError(f"ctest stopped with status {status}", "run again with -v to see why")
        return results


def _find_in_ctest(workspace: Workspace, scratch: Path) -> CTest:
    argv = [*_command(workspace, scratch, (), ()), "--show-only=json-v1"]
    hint = "mend the project's add_test calls"
    listing = process.check(argv, env=tools_environment(workspace), hint=hint)
    start = listing.find('{\n  "')  # a script that discovers tests may print before it
    tests = json.JSONDecoder().raw_decode(listing, max(start, 0))[0].get("tests", ())
    starts = [_start(test, workspace) for test in tests if test.get("command")]
    return CTest([test["name"] for test in tests], starts)


def _start(test: dict[str, Any], workspace: Workspace) -> Command:
    properties = {each["name"]: each["value"] for each in test.get("properties", ())}
    argv = test["command"][Path(test["command"][0]) == workspace.toolchain / render.RUN_SCRIPT :]
    return Command(test["name"], argv, Path(properties.get("WORKING_DIRECTORY", workspace.folder)))


def _command(
    workspace: Workspace, scratch: Path, before: Sequence[str], after: Sequence[str]
) -> list[str]:
    """CTest, in a test folder around the project's."""
    folder = empty_folder(scratch / "ctest")
    inner = (f"subdirs({_quoted(each)})" for each in _test_folders(workspace.folder))
    (folder / _TESTS_FILE).write_text("\n".join([*before, *inner, *after, ""]), encoding="utf-8")
    for name in _SETTINGS_FILES:
        if (workspace.folder / name).is_file():
            shutil.copy(workspace.folder / name, folder)
    program, build_type = environment.own_program("ctest"), workspace.plan.manifest.build.type
    return [str(program), "--test-dir", str(folder), "-C", build_type]


def _test_folders(folder: Path) -> Iterator[Path]:
    """Where only a subfolder calls enable_testing(), CTest alone would not find its tests."""
    if (folder / _TESTS_FILE).is_file():
        yield folder
        return
    for inner in sorted(folder.iterdir()):
        is_own = inner.name != "_deps" and not (inner / "CMakeCache.txt").exists()
        if inner.is_dir() and not inner.is_symlink() and is_own:
            yield from _test_folders(inner)


def _result(case: ElementTree.Element) -> Result:
    name, state = case.get("name", ""), case.get("status")
    output = case.findtext("system-out") or ""
    reason = next((each.get("message", "") for each in case if each.get("message")), "")
    if state == "run":
        return Result(name, Verdict.PASSED)
    if state == "disabled" or (state == "notrun" and reason.startswith("SKIP_")):
        return Result(name, Verdict.SKIPPED)
    if reason == "Timeout":
        return Result(name, Verdict.FAILED, "timed out", output)
    number = _SIGNAL_WORDS.get(reason)
    return Result(name, Verdict.FAILED, number.name if number else reason.lower(), output)


def _quoted(value: str | Path) -> str:
    return '"' + re.sub(r'([\\"$])', r"\\\1", str(value)) + '"'


SYSTEM = BuildSystem(
    name="cmake",
    build_files=("CMakeLists.txt",),
    build=build,
    find_tests=find_tests,
    links_by_path=True,
    how_to_add_tests="call enable_testing() and add_test() in CMakeLists.txt",
    test_files=r"(.*/)?CMakeLists\.txt",
    test_declaration=r"(?i)^[^#\n]*\b(enable_testing\s*\(|include\s*\(\s*CTest\b)",
    variable_noun="CMake variable",
    commands_file="compile_commands.json",
    has_presets=True,
    uses_ninja=True,
    takes_prefix=True,
)
