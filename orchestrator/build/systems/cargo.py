"""Cargo: building a package or a workspace from a copy, and running its test programs."""

import json
import os
import re
import shutil
import tempfile
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from orchestrator.audit import wording
from orchestrator.binary.elf.reader import is_binary
from orchestrator.build import install
from orchestrator.build.plan import Plan
from orchestrator.build.steps import confinement
from orchestrator.build.steps.mirror import date_long_ago
from orchestrator.build.steps.runner import arguments
from orchestrator.build.testing.results import Result, Verdict
from orchestrator.build.testing.suite import Command, Round
from orchestrator.build.workspace import BuildSystem, Built, Library, Workspace
from orchestrator.config import cargo
from orchestrator.config.context import Context
from orchestrator.contract.rust import triple
from orchestrator.host import atomic, environment, logged, machine, process, tree, trust
from orchestrator.host.cache import empty_folder
from orchestrator.host.changes import Memo
from orchestrator.host.digest import digest
from orchestrator.host.errors import InputError, WorkError
from orchestrator.host.progress import Progress
from orchestrator.host.write_guard import ALLOW, Rules
from orchestrator.toolchain import files, native, programs, rust

Message = dict[str, Any]
"""A line of Cargo's JSON output."""

_PROFILES = {
    "Release": ("--release",),
    "Debug": (),
    "RelWithDebInfo": ("--release", "--config=profile.release.debug=true"),
    "MinSizeRel": ("--release", '--config=profile.release.opt-level="s"'),
}
# As CC and CFLAGS would, each of these would let the user's shell into a build.
_LEAKS = re.compile(
    r"RUST(C|DOC)(_\w*WRAPPER|_BOOTSTRAP)?|(CARGO_ENCODED_)?RUST(DOC)?FLAGS"
    r"|CARGO_(BUILD|TARGET|PROFILE)_\w+|BINDGEN_EXTRA_CLANG_ARGS.*"
    r"|(HOST|TARGET)_(C|CXX|AR)FLAGS|(CC|CXX|AR|RANLIB|(C|CXX|AR)FLAGS)_\w+[-_]linux[-_]\w+"
)
_OWN_OPTIONS = ("--target", "--target-dir", "--manifest-path", "--release", "--message-format")
_MEMBERS = {"--package", "--workspace", "--all"}
_ONE_TARGET = re.compile(r"--(lib|bins?|examples?|tests?|bench(es)?|all-targets)(=.*)?")
_PASSED_TESTS = re.compile(r"(?m)^test result: ok\. (\d{1,9}) passed;")
_DOC_TESTS = "doc-tests"


@dataclass(frozen=True)
class Cargo:
    """How one cell calls it."""

    workspace: Workspace
    compiler: rust.Rust
    env: Mapping[str, str]
    options: Sequence[str]
    identity: str
    """A digest of what its outputs follow from, and it does not know of."""

    def command(self, *words: str) -> list[str | Path]:
        manifest = f"--manifest-path={self.workspace.source / cargo.MANIFEST}"
        return self.workspace.command([self.compiler.program("cargo"), *words, manifest])

    @property
    def rules(self) -> Rules:
        home = os.path.realpath(_home(self.env))
        return confinement.for_building(self.workspace) | {f"{home}/": ALLOW}

    def run(self, title: str, words: Sequence[str], progress: Progress) -> list[Message]:
        """From the user's folder, where Cargo looks for its settings."""
        plan, copy = self.workspace.plan, self.workspace.copy
        what = f"{title} {plan.manifest.name} for {plan.title}"
        argv = self.command(*words, "--message-format=json-render-diagnostics")
        with (
            progress.step(what[0].upper() + what[1:]) as step,
            atomic.unfinished(_unfinished_mark(self.workspace), survives_interrupt=True),
            confinement.guarding(self.rules, what) as guard,
            tempfile.TemporaryFile() as said,
        ):
            cwd, log = self.workspace.original, plan.log(title.replace(" ", "-"))
            try:
                logged.run(
                    what, argv, under=guard, env=self.env, cwd=cwd, log=log, step=step, stdout=said
                )
            except WorkError as error:
                message = copy.with_originals(error.message) if copy else error.message
                raise type(error)(message, _advice(message) or error.hint) from None
            said.seek(0)
            # A macro may print lines of its own.
            return [json.loads(line) for line in said if line.startswith(b'{"reason":')]


def build(workspace: Workspace, context: Context) -> Built:
    tool = _prepared(workspace, context)
    _name_unused(tool, context)
    _renew_outputs(tool)
    lock, users_lock = _restore_lock(tool, is_locked=context.is_locked)
    messages = tool.run("compiling", ["build", *tool.options], context.progress)
    if users_lock.is_file() and cargo.read(lock) != cargo.read(users_lock):
        context.progress.warning(
            f"{users_lock} does not fit the project or its sources of crates, so the build "
            "used an updated copy\n  fix: update it with Cargo; --locked refuses such a build"
        )
    built = _products(messages, lock, tool)
    if any(place.suffix == ".rlib" for place in built.installed):
        context.progress.warning(
            "Cargo built no program, so the stage holds only a library for Rust\n"
            "  fix: if another member of the workspace has one, name it in build.targets"
        )
    return built


def outputs_folder(workspace: Workspace) -> Path:
    """Beside the build tree, so that crates outlast a new copy of the sources, and a test run."""
    return workspace.plan.folder / "cargo-target"


def _tagged_caches(source: Path) -> list[Path]:
    """target/, and the crates of a CARGO_HOME that CI keeps in the checkout."""
    tags = (*source.glob("*/CACHEDIR.TAG"), *source.glob("*/*/CACHEDIR.TAG"))
    return [tag.parent for tag in tags]


def _unfinished_mark(workspace: Workspace) -> Path:
    return outputs_folder(workspace) / ".crossarm-unfinished"


def _home(env: Mapping[str, str]) -> Path:
    return Path(env.get("CARGO_HOME") or Path.home() / ".cargo").absolute()


def _compiler(plan: Plan, source: Path, context: Context) -> rust.Rust:
    own = plan.manifest.build.variables.get(rust.OWN_TOOLCHAIN, "")
    return rust.install(plan.target, own, source, context)


def _native_tools(workspace: Workspace, context: Context) -> dict[str, str]:
    """The build machine's CC, CXX and AR. Build scripts cannot do without them, so where the
    workspace has none, a second try gives the reason as an error."""
    folder = workspace.setup.native_tools
    folder = folder or native.install(install.build_machine(context).toolchain, context)
    tools = native.variables(folder)
    return {name: tools[f"{name}_FOR_BUILD"] for name in ("CC", "CXX", "AR")}


def _prepared(workspace: Workspace, context: Context) -> Cargo:
    plan, outputs = workspace.plan, outputs_folder(workspace).resolve()
    compiler = _compiler(plan, workspace.original, context)
    env = {name: value for name, value in workspace.env.items() if not _LEAKS.fullmatch(name)}
    project = workspace.setup.project_copy or plan.manifest.folder
    places = rust.Places(workspace.toolchain, workspace.folder, project, workspace.source, outputs)
    scripts, variables = rust.rendered(
        compiler, workspace.setup, _native_tools(workspace, context), places
    )
    files.write(scripts, workspace.folder)
    env["PATH"] = os.pathsep.join([str(programs.make(context).parent), env["PATH"]])
    env |= {"CARGO_HOME": str(_home(env)), "CARGO_INCREMENTAL": "0", "CARGO_CACHE_RUSTC_INFO": "0"}
    env.setdefault("CARGO_HTTP_CAINFO", str(trust.bundle(context.settings)))
    # That crate would otherwise assume pages of 4K, and abort on larger ones.
    env["JEMALLOC_SYS_WITH_LG_PAGE"] = str(plan.contract.process.page_size.bit_length() - 1)
    variables |= dict.fromkeys(("CARGO_TARGET_DIR", "CARGO_BUILD_BUILD_DIR"), str(outputs))
    settings = plan.manifest.build.variables
    if taken := sorted(settings.keys() & {*_OWN_OPTIONS, *variables}):
        raise InputError(f"build.variables cannot set {taken[0]}, as crossarm does", "remove it")
    own = {name: value for name, value in settings.items() if not name.startswith("--")}
    options = [
        f"--target={triple(plan.target.arch)}",
        f"--jobs={context.settings.jobs()}",
        *(() if "--profile" in settings else _PROFILES[plan.manifest.build.type]),
        *["--offline"] * (context.settings.is_offline and "--offline" not in settings),
        *["--locked"] * (context.is_locked and "--locked" not in settings),
        *(f"--bin={name}" for name in workspace.targets),
        *["--workspace"] * (bool(workspace.targets) and not settings.keys() & _MEMBERS),
        *arguments({name: value for name, value in settings.items() if name not in own}),
    ]
    identity = digest(workspace.configuration, scripts, variables, compiler.version)
    return Cargo(workspace, compiler, env | own | variables, options, identity)


def _name_unused(tool: Cargo, context: Context) -> None:
    source, warn = tool.workspace.original, context.progress.warning
    version, target = tool.compiler.version, triple(tool.workspace.plan.target.arch)
    if not tool.compiler.is_pinned:
        context.progress.note(f"Rust {version} is this machine's own, which no lock holds")
    own = tool.workspace.plan.manifest.build.variables.get(rust.OWN_TOOLCHAIN)
    # Otherwise rustup has followed the file.
    other = cargo.other_toolchain(source, version) if own or tool.compiler.is_pinned else None
    if other and other[1] != own:
        file, channel = other
        warn(
            f"{file} is not used: it asks for {channel}, and the build has Rust {version}\n"
            f"  fix: to use rustup's, set {rust.OWN_TOOLCHAIN}: {json.dumps(channel)} "
            "under build.variables"
        )
    for file, keys in cargo.overridden_settings(source, _home(tool.env), target):
        warn(f"{file} is used without {wording.listed(keys)}, which crossarm sets itself")
    shells = context.settings.variables
    if names := [name for name in shells if "RUSTFLAGS" in name and _LEAKS.fullmatch(name)]:
        warn(
            f"the environment's {wording.listed(sorted(names))} is not used\n"
            "  fix: set RUSTFLAGS under build.variables, or rustflags in .cargo/config.toml"
        )


def _renew_outputs(tool: Cargo) -> None:
    """Cargo goes by files' times, and does not notice that a compiler changed behind its name."""
    outputs = outputs_folder(tool.workspace)
    memo = Memo(outputs / ".crossarm-inputs.json", tool.identity)
    seen = tool.workspace.folder / "copy-seen"  # the folder is emptied with each new copy
    if _unfinished_mark(tool.workspace).exists() or not memo.recall():
        empty_folder(outputs)
        memo.keep(True)
    elif not seen.exists() and (copy := tool.workspace.copy):
        for path in (
            path for each in copy.copied for path in tree.files_under(copy.place_of(each))
        ):
            os.utime(path, follow_symlinks=False)
    seen.touch()


def _restore_lock(tool: Cargo, *, is_locked: bool) -> tuple[Path, Path]:
    """Gives the copy's Cargo.lock and the user's. Cargo may update only the first."""
    workspace = tool.workspace
    argv = tool.command("locate-project", "--workspace", "--message-format=plain")
    answer = process.capture(argv, env=tool.env, cwd=workspace.original)
    # After a failure, the build says what is wrong.
    root = Path(answer.stdout.rstrip("\n")).parent if answer.status == 0 else workspace.source
    lock, copy = root.resolve() / cargo.LOCK, workspace.copy
    if not (copy and lock.is_relative_to(copy.folder)):
        return lock, lock
    users = copy.top / lock.relative_to(copy.folder)
    if users.is_file():
        lock.unlink(missing_ok=True)
        shutil.copyfile(users, lock)
        date_long_ago(lock)  # or build scripts would run again
    elif is_locked:
        raise InputError(
            f"--locked needs {users}, which is missing",
            "run `cargo generate-lockfile`, and commit the result",
        )
    return lock, users


def _advice(failure: str) -> str | None:
    if "--locked was passed" in failure:
        return f"update {cargo.LOCK} with Cargo and commit it, or undo the change"
    if re.search(r"--offline was specified|offline mode", failure):
        return "run `crossarm lock --fetch` with the network on, or vendor the crates"
    return None


def _artifacts(messages: Sequence[Message]) -> Iterator[Message]:
    return (each for each in messages if each["reason"] == "compiler-artifact")


def _products(messages: Sequence[Message], lock: Path, tool: Cargo) -> Built:
    """Cargo lifts what was asked for out of deps/, into the profile's folder."""
    board = outputs_folder(tool.workspace).resolve() / triple(tool.workspace.plan.target.arch)
    made = sorted(Path(name) for each in _artifacts(messages) for name in each["filenames"])
    asked = [path for path in made if path.is_relative_to(board) and path.parent.name != "deps"]
    binaries = tuple(filter(is_binary, asked))
    archives = [path for path in asked if path.suffix == ".a"]
    if not (binaries or archives):  # so that a library's tests can run
        archives = [path for path in asked if path.suffix == ".rlib"]
    scripts = (each for each in messages if each["reason"] == "build-script-executed")
    searched = (
        Path(re.sub(r"^\w+=", "", entry))
        for each in scripts
        if Path(each["out_dir"]).is_relative_to(board)
        for entry in each["linked_paths"]
    )
    return Built(
        {Path("lib", path.name): path for path in archives},
        binaries,
        tuple(sorted({tool.workspace.source / folder for folder in searched})),
        libraries=(*_crates(messages, lock, board), _standard_library(tool.compiler)),
    )


def _crates(messages: Sequence[Message], lock: Path, board: Path) -> Iterator[Library]:
    """Those that were compiled, less the project's own."""
    locked = cargo.read(lock).get("package", ())
    checksums = {(each["name"], each["version"]): each.get("checksum", "") for each in locked}
    others = [each for each in _artifacts(messages) if not each["package_id"].startswith("path+")]
    linked = {e["package_id"] for e in others if Path(e["filenames"][0]).is_relative_to(board)}
    manifests = {each["package_id"]: Path(each["manifest_path"]) for each in others}
    for key, manifest in sorted(manifests.items()):
        package = cargo.table(cargo.read(manifest), "package")
        name, version = package["name"], re.split("[#@]", key)[-1]
        licence = package.get("license")
        yield Library(
            "cargo",
            name,
            version,
            licence.replace("/", " OR ") if isinstance(licence, str) else "",
            manifest.parent,
            sha256=checksums.get((name, version), ""),
            is_only_for_building=key not in linked,
        )


def _standard_library(compiler: rust.Rust) -> Library:
    folder = compiler.prefix / "share/doc/rust"
    texts = ["COPYRIGHT-library.html", "licenses/MIT.txt", "licenses/Apache-2.0.txt"]
    if debians := next(folder.parent.glob("libstd-rust*-dev/copyright"), None):
        folder, texts = debians.parent, [debians.name]
    return Library("generic", "rust-std", compiler.version, "MIT OR Apache-2.0", folder, (*texts,))


def fetch(plan: Plan, source: Path, context: Context) -> None:
    if not any((folder / cargo.LOCK).is_file() for folder in (source, *source.parents)):
        context.progress.warning(f"no crate was fetched, as {source} has no {cargo.LOCK}")
        return
    compiler = _compiler(plan, source, context)
    env = environment.for_builds([], context.settings.variables)
    env |= {"RUSTC": str(compiler.program("rustc")), "CARGO_CACHE_RUSTC_INFO": "0"}
    env.setdefault("CARGO_HTTP_CAINFO", str(trust.bundle(context.settings)))
    argv: list[str | Path] = [compiler.program("cargo"), "fetch", "--locked"]
    argv += ["--offline"] * context.settings.is_offline
    log = context.cache.folder("logs", "fetch-crates.log")
    with context.progress.step("Fetching crates") as step:
        logged.run("fetching crates", argv, env=env, cwd=source, log=log, step=step)


@dataclass(frozen=True)
class CargoTests:
    """Each test program counts as one test, and so do all the examples in documentation."""

    tool: Cargo
    starts: Sequence[Command]

    @property
    def names(self) -> Sequence[str]:
        return [start.name for start in self.starts]

    def run(self, chosen: Collection[str], this: Round) -> list[Result]:
        return [self._run(start, this) for start in self.starts if start.name in chosen]

    def _run(self, start: Command, this: Round) -> Result:
        this.on_line(f"$ {start.name}")
        env = self.tool.env if start.name == _DOC_TESTS else os.environ
        told = replace(this, variables={**this.variables, **start.variables})
        result = told.run_test(start.name, start.argv, env, start.cwd, self.tool.rules)
        result = this.wrapper.judged(result, this.wrapper.take(start.name))
        counts = _PASSED_TESTS.findall(result.output)
        if result.verdict is Verdict.PASSED and counts and not any(map(int, counts)):
            return replace(result, verdict=Verdict.SKIPPED, reason="it has no test to run")
        return result


def find_tests(workspace: Workspace, _scratch: Path, context: Context) -> CargoTests:
    tool = _prepared(workspace, context)
    words = ["test", *(each for each in tool.options if not _ONE_TARGET.fullmatch(each))]
    said = tool.run("compiling tests of", [*words, "--no-run"], context.progress)
    tests = [each for each in _artifacts(said) if each["profile"]["test"] and each["executable"]]
    starts = sorted((_test_program(each, tool) for each in tests), key=lambda start: start.name)
    own = (each for each in _artifacts(said) if each["package_id"].startswith("path+"))
    if any(each["target"]["doctest"] for each in own):
        starts += _doc_tests(tool, [*words, "--doc", "--no-fail-fast"])
    return CargoTests(tool, starts)


def _test_program(artifact: Message, tool: Cargo) -> Command:
    manifest, target = Path(artifact["manifest_path"]), artifact["target"]
    package = cargo.table(cargo.read(manifest), "package")["name"]
    name = f"{package}/{os.path.relpath(target['src_path'], manifest.parent)}"
    variables = {"CARGO_MANIFEST_DIR": str(manifest.parent), "CARGO_PKG_NAME": package}
    if "proc-macro" in target["kind"]:  # it runs on this machine, with a shared standard library
        libraries = tool.compiler.prefix / "lib/rustlib" / triple(machine.architecture()) / "lib"
        variables["LD_LIBRARY_PATH"] = str(libraries)
    return Command(name, [artifact["executable"]], manifest.parent, variables)


def _doc_tests(tool: Cargo, words: Sequence[str]) -> Iterator[Command]:
    """rustdoc compiles and starts these itself. If it cannot list them, the test shows why."""
    workspace, argv = tool.workspace, list(map(str, tool.command(*words)))
    listed = process.capture([*argv, "--", "--list"], env=tool.env, cwd=workspace.original)
    if re.search(r"(?m): test$", listed.stdout) or (
        listed.status != 0 and "no library targets" not in listed.stderr
    ):
        yield Command(_DOC_TESTS, ["env", "-C", str(workspace.original), *argv], workspace.folder)


SYSTEM = BuildSystem(
    name="cargo",
    build_files=(cargo.MANIFEST,),
    build=build,
    find_tests=find_tests,
    how_to_add_tests="add a #[test] function",
    test_files=r"(?!target/).*\.rs",
    test_declaration=r"^\s*#\[(\w+::)?test\b",
    pinned_tool=rust.PIN,
    builds_on_copy=True,
    not_sources=_tagged_caches,
    why_no_workers="distcc cannot compile Rust",
    state_folder=outputs_folder,
    fetch=fetch,
)
