"""Calling a project's PEP 517 backend, with all that leads its build system to the board."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from build import BuildBackendException, BuildException, ProjectBuilder

from orchestrator.config.context import Context
from orchestrator.contract.python import Python
from orchestrator.contract.rust import triple
from orchestrator.host import logged, templates, trust
from orchestrator.host.errors import CrossarmError, InputError, WorkError
from orchestrator.python.wheel import archive, environment
from orchestrator.python.wheel.development import DevelopmentFiles
from orchestrator.python.wheel.environment import BuildEnvironment, Obtain
from orchestrator.python.wheel.options import Options
from orchestrator.toolchain import files, native, programs, render, rust
from orchestrator.toolchain.wrappers import Setup

RUST_BACKENDS = ("maturin", "setuptools-rust")
_JOBS = ("CMAKE_BUILD_PARALLEL_LEVEL", "CARGO_BUILD_JOBS", "NPY_NUM_BUILD_JOBS", "MAX_JOBS")
_MESON_FILE = "python.ini"


@dataclass(frozen=True)
class Workspace:
    """The same sources get the same folders in any cache, so that ccache knows their paths."""

    folder: Path
    python: Python
    title: str
    """What is being built, for messages."""
    log: Path

    @property
    def sources(self) -> Path:
        return self.folder / "source"

    @property
    def toolchain(self) -> Path:
        return self.folder / "build" / "board" / "toolchain"

    @property
    def scratch(self) -> Path:
        return self.folder / "tmp"

    @property
    def environment(self) -> BuildEnvironment:
        return BuildEnvironment(self.python, self.folder / "venv", self.folder / "python")


@dataclass(frozen=True)
class Backend:
    workspace: Workspace
    source: Path
    """The copy's folder with the build file."""
    setup: Setup
    env: Mapping[str, str]
    options: Options
    context: Context

    @property
    def uses_rust(self) -> bool:
        return any(map(self.workspace.environment.version_of, RUST_BACKENDS))

    def install_requirements(self, development: DevelopmentFiles, obtain: Obtain) -> None:
        """Those that the project lists, and those that its backend then asks for."""
        place, context = self.workspace.environment, self.context
        listed = sorted(self._builder("").build_system_requires)
        self.workspace.scratch.mkdir()
        environment.create(place, development, self.env, self.setup.build_type, context)
        environment.install(place, listed, obtain, context)
        builder = self._builder("asking for the build requirements of")
        try:
            asked = builder.get_requires_for_build("wheel", self._config_settings())
        except BuildBackendException as error:
            raise self._failure(error) from None
        if more := sorted(asked - set(listed)):
            environment.install(place, [*listed, *more], obtain, context)

    def build(self, output: Path) -> Path:
        self._write_machine_files()
        builder = self._builder("building")
        try:
            wheel = Path(builder.build("wheel", output, self._config_settings()))
        except BuildBackendException as error:
            raise self._failure(error) from None
        if fault := archive.fault_of(wheel):
            raise WorkError(
                f"the backend of {self.workspace.title} made {fault}\n  log: {self.workspace.log}",
                "check that `pip wheel` can build it for this machine",
            )
        return wheel

    def _builder(self, action: str) -> ProjectBuilder:
        workspace = self.workspace
        what = f"{action} {workspace.title} for {workspace.python}"

        def run(
            cmd: Sequence[str],
            cwd: str | None = None,
            extra_environ: Mapping[str, str] | None = None,
        ) -> None:
            env = {**self._variables(), **(extra_environ or {})}
            under = self.setup.build_prefix(workspace.toolchain)
            with self.context.progress.step(what[0].upper() + what[1:]) as step:
                logged.run(
                    what, cmd, env=env, cwd=self.source, log=workspace.log, step=step, under=under
                )

        try:
            return ProjectBuilder(self.source, str(workspace.environment.program), run)
        except (BuildException, UnicodeError) as error:
            said = str(error).replace(f"{self.source}/", "").strip()
            raise InputError(f"{workspace.title}: {said}", "mend its pyproject.toml") from None

    def _failure(self, error: BuildBackendException) -> CrossarmError:
        if isinstance(cause := error.exception, CrossarmError):
            # The command would call a hook whose input is gone.
            message = re.sub(r"\n  command: .*", "", cause.message).replace(f"{self.source}/", "")
            return type(cause)(message, cause.hint)
        return WorkError(
            f"{self.workspace.title}: {error}\n  | {str(cause).strip().splitlines()[-1]}",
            "check requires and build-backend under [build-system] in its pyproject.toml",
        )

    def _variables(self) -> dict[str, str]:
        workspace, place = self.workspace, self.workspace.environment
        patchelf = programs.patchelf(self.context)  # or meson-python would ask for one
        own = {
            "PATH": os.pathsep.join([str(place.scripts), self.env["PATH"], str(patchelf.parent)]),
            "VIRTUAL_ENV": str(place.folder),
            "TMPDIR": str(workspace.scratch),
            "GIT_CEILING_DIRECTORIES": str(workspace.folder),
            "PYTHONDONTWRITEBYTECODE": "1",
            **(self._rust_variables() if self.uses_rust else {}),
        }
        tools = render.build_variables(self.setup, workspace.toolchain)
        if taken := sorted(self.options.variables.keys() & {*own, *tools}):
            raise InputError(
                f"a wheel's build cannot be given {taken[0]}, as crossarm sets it", "leave it out"
            )
        jobs = dict.fromkeys(_JOBS, str(self.context.settings.jobs()))
        usual = jobs | self._build_type_variables()
        return {
            **usual,
            **self.options.shell_variables,
            **self.env,
            **self.options.variables,
            **own,
        }

    def _build_type_variables(self) -> dict[str, str]:
        """For a release, the project's own choice stands."""
        kind = self.setup.build_type
        found = {} if kind == "Release" else {"SKBUILD_CMAKE_BUILD_TYPE": kind}
        return found | ({"MATURIN_PEP517_ARGS": "--profile dev"} if kind == "Debug" else {})

    def _config_settings(self) -> dict[str, str | Sequence[str]]:
        settings = dict(self.options.config_settings)
        if self.workspace.environment.version_of("meson-python"):
            kind, folder = "cross" if self.setup.is_cross else "native", self.workspace.toolchain
            setup = [f"--{kind}-file={folder / name}" for name in (render.MESON_FILE, _MESON_FILE)]
            if self.setup.build_type != "Release":
                setup.append(f"-Dbuildtype={render.MESON_BUILD_TYPES[self.setup.build_type]}")
            jobs = [f"-j{self.context.settings.jobs()}"]
            for name, own in (("setup-args", setup), ("compile-args", jobs)):
                given = settings.get(name, ())
                settings[name] = [*own, *([given] if isinstance(given, str) else given)]
        return settings

    def _write_machine_files(self) -> None:
        workspace, place = self.workspace, self.workspace.environment
        values = {"workspace": workspace, "place": place, "is_cross": self.setup.is_cross}
        tools = [*sorted(place.scripts.glob("*-config")), *place.scripts.glob("cython")]
        meson = templates.render("python/wheel/python.ini.j2", tools=tools, **values)
        cmake = (workspace.toolchain / render.CMAKE_TOOLCHAIN).read_text("utf-8")
        cmake += templates.render("python/wheel/python.cmake.j2", **values)
        files.write({_MESON_FILE: meson, render.CMAKE_TOOLCHAIN: cmake}, workspace.toolchain)

    def _rust_variables(self) -> dict[str, str]:
        workspace, context, target = self.workspace, self.context, self.setup.contract.target
        own = self.options.variables.get(rust.OWN_TOOLCHAIN, "")
        compiler = rust.install(target, own, self.source, context)
        if not (tools := native.variables(self.setup.native_tools)):
            raise WorkError("Rust's build scripts need a compiler for this machine", "see above")
        folder, outputs = workspace.toolchain / "rust", workspace.toolchain.parent / "cargo-target"
        places = rust.Places(workspace.toolchain, folder, workspace.folder, self.source, outputs)
        for_build = {name: tools[f"{name}_FOR_BUILD"] for name in ("CC", "CXX", "AR")}
        scripts, variables = rust.rendered(compiler, self.setup, for_build, places)
        files.write(scripts | {"cargo": files.Link(compiler.program("cargo"))}, folder)
        path = [workspace.environment.scripts, folder, self.env["PATH"]]
        return variables | {
            "PATH": os.pathsep.join(map(str, path)),
            "CARGO": str(compiler.program("cargo")),
            "CARGO_BUILD_TARGET": triple(target.arch),
            "CARGO_TARGET_DIR": str(outputs),
            "CARGO_HTTP_CAINFO": str(trust.bundle(context.settings)),
            "PYO3_CROSS_LIB_DIR": str(workspace.environment.board_prefix / "lib"),
            "PYO3_CROSS_PYTHON_VERSION": str(workspace.python.series),
            "JEMALLOC_SYS_WITH_LG_PAGE": str(
                self.setup.contract.process.page_size.bit_length() - 1
            ),
            **({"CARGO_NET_OFFLINE": "true"} if context.settings.is_offline else {}),
        }
