"""The boards and systems in toolchains/, and target names."""

import re
from functools import cache

from orchestrator.contract.target import NATIVE, Arch, Board, System, Target
from orchestrator.contract.version import Version
from orchestrator.host import machine
from orchestrator.host.data import data_dir
from orchestrator.host.errors import InputError, suggest
from orchestrator.project import document
from orchestrator.project.document import Node, spelled


def find_target(name: str) -> Target:
    """The target that `BOARD` or `BOARD/SYSTEM` names."""
    board_word, slash, system_word = name.partition("/")
    if (board_name := spelled(board_word, board_names())) is None:
        raise InputError(f'unknown target "{name}"', suggest(board_word, board_names()))
    if board_name == NATIVE:
        board, default = native_board(), native_system()
    else:
        board = boards()[board_name]
        default = systems()[board.default_system]
    if not slash:
        return Target(board, default)
    choices = {default.name: default} | {
        system.name: system
        for system in systems().values()
        if system.name != default.name and not (system.userland and board.arch is Arch.X86_64)
    }
    if (system_name := spelled(system_word, choices)) is None:
        raise InputError(f'unknown system in target "{name}"', suggest(system_word, choices))
    return Target(board, choices[system_name])


def board_names() -> list[str]:
    return [*boards(), NATIVE]


@cache
def boards() -> dict[str, Board]:
    files = sorted((data_dir("toolchains") / "boards").glob("*.yaml"))
    return {file.stem: _board(file.stem, document.load(file)) for file in files}


@cache
def systems() -> dict[str, System]:
    files = sorted((data_dir("toolchains") / "systems").glob("*.yaml"))
    return {file.stem: _system(file.stem, document.load(file)) for file in files}


@cache
def native_board() -> Board:
    if machine.architecture() not in (Arch.AARCH64, Arch.X86_64):
        raise InputError(
            f"this machine is {machine.architecture()}, which crossarm has no compiler for",
            "run crossarm on x86-64 or arm64 Linux",
        )
    return Board(
        name=NATIVE,
        description="This machine",
        arch=Arch(machine.architecture()),
        features=machine.cpu_features(),
        page_size=machine.page_size(),
        default_system=machine.system_name(),
    )


@cache
def native_system() -> System:
    if (glibc := machine.glibc_version()) is None:
        raise InputError(
            "this machine has no glibc, which crossarm's compilers need",
            "run crossarm on a glibc system, such as a Debian container",
        )
    library = machine.system_library("libstdc++.so.6")
    contents = library.read_bytes() if library else b""
    return System(
        name=machine.system_name(),
        description="This machine's system",
        glibc=Version.parse(glibc),
        glibcxx=_newest_tag(contents, b"GLIBCXX"),
        cxxabi=_newest_tag(contents, b"CXXABI"),
    )


def _newest_tag(library: bytes, prefix: bytes) -> Version | None:
    tags = re.findall(prefix + rb"_(\d+(?:\.\d+)+)\0", library)
    return max((Version.parse(tag.decode()) for tag in tags), default=None)


def _board(name: str, node: Node) -> Board:
    keys = ("format", "description", "arch", "core", "features", "page_size", "qemu_cpu", "system")
    fields = node.fields(keys, required=keys)
    return Board(
        name=name,
        description=fields["description"].text(),
        arch=Arch(fields["arch"].choice(Arch)),
        features=frozenset(item.text() for item in fields["features"].items()),
        page_size=fields["page_size"].integer(),
        default_system=fields["system"].choice(systems()),
        core=fields["core"].text(),
        qemu_cpu=fields["qemu_cpu"].text(),
    )


def _system(name: str, node: Node) -> System:
    required = ("format", "description", "glibc", "glibcxx", "cxxabi")
    fields = node.fields((*required, "userland"), required=required)
    return System(
        name=name,
        description=fields["description"].text(),
        glibc=fields["glibc"].version(),
        glibcxx=fields["glibcxx"].version(),
        cxxabi=fields["cxxabi"].version(),
        userland=Arch(fields["userland"].choice(Arch)) if "userland" in fields else None,
    )
