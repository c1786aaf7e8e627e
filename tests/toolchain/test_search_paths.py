"""Where rendered files send pkg-config, CMake and the shell for libraries and tools."""

from dataclasses import replace

from orchestrator.contract.dependencies import Dependencies
from orchestrator.host import environment
from orchestrator.toolchain import files, gcc, programs, render
from orchestrator.toolchain.wrappers import Setup
from tests.support.context import context
from tests.support.projects import shell, write_files
from tests.support.tools import contract_for


def rendered(folder, dependencies, **changes):
    contract = contract_for("rpi4")
    toolchain = replace(gcc.install(contract.abi, context()), **changes)
    setup = Setup(contract, toolchain, context().cache, dependencies)
    files.write(render.project_files(setup, folder, []), folder)
    return folder


def test_pkg_config_moves_an_sdks_folders_and_no_others(tmp_path):
    head = "Name: a\nDescription: a\nVersion: 1\n"
    board = head + "Cflags: -I/usr/include/cam\nLibs: -L/usr/lib/cam -lcam\n"
    root = write_files(tmp_path / "sdk", {"usr/lib/pkgconfig/cam.pc": board})
    own = write_files(tmp_path / "own", {"acl.pc": head + "Cflags: -I/library/acl\n"})
    folder = rendered(tmp_path / "t", Dependencies((), own), sysroot=root, board_root=root)
    (folder / "bin/pkg-config").symlink_to(programs.pkg_config(context()))

    def ask(words, status=0):
        command = f'. "$0/env.sh"; $PKG_CONFIG {words}'
        return shell("sh", "-c", command, folder, status=status).stdout.split()

    assert set(ask("--cflags --libs cam acl")) == {
        *(f"-I{root}/usr/include/cam", "-I/library/acl"),
        *(f"-L{root}/usr/lib/cam", "-lcam"),
    }
    assert ask("--exists zlib", status=1) == []


def test_dependencies_tools_are_found(tmp_path):
    tools = write_files(tmp_path / "tools", {"generate": "#!/bin/sh\necho generated\n"})
    (tools / "generate").chmod(0o755)
    folder = rendered(tmp_path / "t", Dependencies(tool_folders=(tools,)))
    scripts = {
        "find.cmake": "include(t/toolchain.cmake)\nfind_program(G generate REQUIRED)\n"
        "execute_process(COMMAND ${G})\n",
        "Makefile": "all:\n\t@generate;\n",
        "SConstruct": "Environment().Execute('@generate')\n",
    }
    write_files(tmp_path, scripts)
    for command in (
        ". t/env.sh; generate",
        "cmake -P find.cmake",
        "make -s -f t/toolchain.mk -f Makefile",
        f"scons -s --site-dir={folder}/site_scons",
    ):
        done = shell("sh", "-c", command, cwd=tmp_path, env=environment.for_builds())
        assert done.stdout == "generated\n"
