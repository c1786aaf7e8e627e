"""The Rust compiler, and the files and variables that hold it and its crates' C to the contract."""

import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from orchestrator.config.context import Context
from orchestrator.config.pins import pins
from orchestrator.contract import flags, rust
from orchestrator.contract.target import Arch, Libc, Target
from orchestrator.host import environment, machine, process, templates
from orchestrator.host.errors import InputError
from orchestrator.toolchain import pinned, render
from orchestrator.toolchain.files import Files, Script
from orchestrator.toolchain.stable_paths import CACHE_ALIAS, CRATES_ALIAS
from orchestrator.toolchain.wrappers import Setup

PIN = "rust"
OWN_TOOLCHAIN = "RUSTUP_TOOLCHAIN"

_NATIVE_CMAKE, _EITHER_CMAKE = "native.cmake", "either.cmake"
_CMAKE = "CMAKE_TOOLCHAIN_FILE"
_PROGRAMS = ("CC", "CXX", "AR", "PKG_CONFIG")


@dataclass(frozen=True)
class Rust:
    prefix: Path
    version: str
    is_pinned: bool

    def program(self, name: str) -> Path:
        return self.prefix / "bin" / name


def install(target: Target, own_toolchain: str, source: Path, context: Context) -> Rust:
    """The pinned one, unless the project names one of rustup's or this machine has no pin."""
    if target.arch is Arch.ARM or target.libc is not Libc.GLIBC:
        raise InputError(
            f"crossarm cannot build Rust for {target.name}: it has Rust's standard library only "
            "for 64-bit systems with glibc",
            "choose such a system; or build the program yourself and check it with crossarm audit",
        )
    if not own_toolchain and (pin := pins(context.lock).get(PIN)):
        return Rust(pinned.install(pin, context), pin.version, is_pinned=True)
    found = _of_this_machine(own_toolchain, source, context)
    if not (found.prefix / "lib/rustlib" / (triple := rust.triple(target.arch)) / "lib").is_dir():
        chosen = f" --toolchain {shlex.quote(own_toolchain)}" if own_toolchain else ""
        raise InputError(
            f"Rust {found.version} in {found.prefix} has no standard library for {triple}",
            f"run `rustup target add{chosen} {triple}`",
        )
    return found


def _of_this_machine(toolchain: str, source: Path, context: Context) -> Rust:
    """rustup reads the project's rust-toolchain file, and is kept from downloading."""
    if (rustc := environment.find_program("rustc")) is None:
        why = f"{OWN_TOOLCHAIN} is set" if toolchain else "crossarm has no pinned Rust for it"
        raise InputError(f"this machine has no rustc, and {why}", "install Rust with rustup")
    env = {name: each for name, each in context.settings.variables.items() if name != OWN_TOOLCHAIN}
    env |= {"RUSTUP_AUTO_INSTALL": "0", **({OWN_TOOLCHAIN: toolchain} if toolchain else {})}
    answer = process.capture([rustc, "--print=sysroot"], env=env, cwd=source)
    if answer.status != 0:
        said = answer.stderr.strip().partition("\n")[0]
        raise InputError(f"{rustc} does not start: {said}", "install that toolchain with rustup")
    prefix = Path(answer.stdout.rstrip("\n"))
    said = process.check([prefix / "bin/rustc", "-V"], env=env, hint="install Rust again")
    return Rust(prefix, said.split()[1], is_pinned=False)


@dataclass(frozen=True)
class Places:
    toolchain: Path
    """The rendered C toolchain."""
    rendered: Path
    """Where the files of `rendered` go."""
    project: Path
    source: Path
    """The folder of Cargo.toml, in `project`."""
    outputs: Path
    """Cargo's target folder."""


def rendered(
    compiler: Rust, setup: Setup, native: Mapping[str, str], places: Places
) -> tuple[Files, dict[str, str]]:
    """With the variables that lead Cargo and build scripts to them. `native` has the build
    machine's CC, CXX and AR."""
    files, variables = _for_build_scripts(setup, native, places)
    aliases = {
        compiler.prefix / "lib/rustlib": CACHE_ALIAS / "rustlib",
        places.project: ".",
        places.outputs: f"build/{places.outputs.name}",
    }
    libraries = (f"-Lnative={folder}" for folder in setup.dependencies.library_folders)
    values = {
        "target": setup.contract.target,
        "board_triple": rust.triple(setup.contract.abi.arch),
        "native_triple": rust.triple(machine.architecture()),
        "board_flags": [*rust.cpu_flags(setup.contract), *libraries],
        "lacking": rust.lacking_features(setup.contract),
        "board_linker": render.build_variables(setup, places.toolchain)["CC"],
        "native_linker": native["CC"],
        "project": places.project,
        "source": places.source,
        "crates_alias": CRATES_ALIAS,
        "path_maps": [f"--remap-path-prefix={real}={alias}" for real, alias in aliases.items()],
    }
    for name in ("rustc", "rustdoc"):
        program = compiler.program(name)
        text = templates.render("cargo/rustc.sh.j2", setup.cache, program=program, **values)
        files[name], variables[name.upper()] = Script(text), str(places.rendered / name)
    runner = f"CARGO_TARGET_{values['board_triple']}_RUNNER".upper().replace("-", "_")
    variables[runner] = Path(render.RUN_SCRIPT).name  # Cargo would split its path at spaces
    # sccache would not see the flags that the script adds, and so would mix boards up.
    return files, variables | {"RUSTC_WRAPPER": "", "RUSTC_WORKSPACE_WRAPPER": ""}


def _for_build_scripts(
    setup: Setup, native: Mapping[str, str], places: Places
) -> tuple[Files, dict[str, str]]:
    """The crates cc, cmake, pkg-config and bindgen read variables that end in a triple. That does
    not tell the machines apart where they have one architecture, nor for an older cmake crate."""
    triple, native_triple = map(rust.triple, (setup.contract.abi.arch, machine.architecture()))
    tools = render.build_variables(setup, places.toolchain)
    board = {name: tools[name] for name in _PROGRAMS}
    # The build machine's compiler takes none of that machine's libraries either.
    native = {**native, "PKG_CONFIG": "false", _CMAKE: str(places.rendered / _NATIVE_CMAKE)}

    def either(template: str, name: str) -> str:
        sides = {"board": tools[name], "native": native[name]}
        folder = places.outputs / triple
        return templates.render(f"cargo/{template}.j2", setup.cache, board_folder=folder, **sides)

    files: Files = {
        _NATIVE_CMAKE: templates.render(f"cargo/{_NATIVE_CMAKE}.j2", setup.cache, native=native),
        _EITHER_CMAKE: either(_EITHER_CMAKE, _CMAKE),
    }
    board[_CMAKE] = str(places.rendered / _EITHER_CMAKE)
    if triple == native_triple:
        for name in _PROGRAMS:
            files[name.lower()] = Script(either("either.sh", name))
            board[name] = str(places.rendered / name.lower())
    abi_flags = flags.abi_flags(setup.contract.abi, setup.toolchain.sysroot)
    board["BINDGEN_EXTRA_CLANG_ARGS"] = shlex.join([*abi_flags, *setup.header_flags()])
    return files, {_CMAKE: board[_CMAKE]} | {
        f"{name}_{suffix.replace('-', '_')}": value
        for suffix, values in {native_triple: native, triple: board}.items()
        for name, value in values.items()
    }
