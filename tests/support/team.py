"""Teammates' machines, which here are caches and checkouts in different places."""

import hashlib
import os
import shutil
from dataclasses import dataclass
from pathlib import Path

from orchestrator.toolchain import gcc, programs
from tests.support.context import context
from tests.support.projects import crossarm, shell, stage_of, write_files
from tests.support.team_servers import SECRET
from tests.support.tools import contract_for

TARGET = "rpi4"
RECIPE = """
from conan import ConanFile

class Answer(ConanFile):
    name = "answer"
    package_type = "shared-library"
    exports_sources = "src/*"
    python_requires = "crossarm-base/1.0"
    python_requires_extend = "crossarm-base.CMakeRecipe"

    def package_info(self):
        self.cpp_info.libs = ["answer"]
        self.cpp_info.includedirs = []
"""
PART = """
#include <assert.h>
#define EACH(n, body) for (int i = 0; i < n; ++i) {{ body; }}
int answer(void);
int part{number}(int x) {{
    assert(x &&
           answer());
    EACH(x,
         if (answer() > i) x += {number};
         else answer()
    ) return x;
}}
"""
# Half of the compiles wait at a gate for as long as the file "closed" is there.
PROJECT = {
    "crossarm.yaml": f"name: app\ntargets: [{TARGET}]\n",
    "CMakeLists.txt": """
        cmake_minimum_required(VERSION 3.21)
        project(app C)
        find_package(answer QUIET)
        file(GLOB early part[0-3].c)
        file(GLOB late part[4-9].c)
        add_library(early OBJECT ${early})
        add_custom_target(gate sh ${CMAKE_SOURCE_DIR}/gate.sh ${CMAKE_SOURCE_DIR}/..)
        add_dependencies(gate early)
        add_executable(app main.c ${late})
        add_dependencies(app gate)
        target_link_libraries(app early $<TARGET_NAME_IF_EXISTS:answer::answer>)
    """,
    "gate.sh": 'env; touch "$1/reached"; while [ -e "$1/closed" ]; do sleep 0.1; done\n',
    "main.c": "__attribute__((weak)) int answer(void) { return 1; }\nint main() { return 0; }\n",
    **{f"part{number}.c": PART.format(number=number) for number in range(10)},
}
WITH_PACKAGE = PROJECT | {
    "crossarm.yaml": PROJECT["crossarm.yaml"] + "requires:\n  answer: {}\n",
    "main.c": "int answer(void);\nint main() { return answer(); }\n",
    "recipes/answer/conanfile.py": RECIPE,
    "recipes/answer/conandata.yml": """
        crossarm: {description: The answer, versions: ["1.0"], cpu: exact}
    """,
    "recipes/answer/src/CMakeLists.txt": """
        cmake_minimum_required(VERSION 3.21)
        project(answer C)
        add_library(answer SHARED answer.c)
        install(TARGETS answer)
    """,
    "recipes/answer/src/answer.c": "int answer(void) { return 42; }\n",
}


@dataclass(frozen=True)
class Machine:
    folder: Path

    @property
    def home(self):
        return self.folder / "cache"

    @property
    def project(self):
        return self.folder / "app"

    @property
    def env(self):
        return {
            "CROSSARM_HOME": str(self.home),
            "CROSSARM_JOBS": "1",
            "CCACHE_DIR": str(self.folder / "objects"),
            "CCACHE_LOGFILE": str(self.folder / "ccache.log"),
        }

    def build(self, *options, **settings):
        """What it said."""
        done = crossarm("-C", self.project, "build", *options, env=self.env | settings)
        return done.stdout + done.stderr

    def output(self):
        """The stage, and the debug information that it lost."""
        folder = stage_of(self.project, TARGET).parent
        paths = (path for name in ("stage", "debug") for path in (folder / name).rglob("*"))
        found = {
            str(path.relative_to(folder)): hashlib.sha256(path.read_bytes()).hexdigest()
            for path in filter(Path.is_file, paths)
        }
        assert "stage/bin/app" in found
        return found

    def forget(self, *, objects=True):
        gone = [self.project / "build", self.home / "v1/conan", self.home / "v1/sharing/distcc"]
        for folder in [*gone, self.folder / "objects"] if objects else gone:
            shutil.rmtree(folder, ignore_errors=True)
        (self.folder / "reached").unlink(missing_ok=True)

    def files_with_the_secret(self):
        search = ["grep", "-rlF", "--exclude-dir=tools", SECRET, self.folder]
        return shell(*search, status=None).stdout.splitlines()


def new_machine(folder, files):
    """With the tools of the tests' own cache, so that nothing is downloaded or unpacked."""
    toolchain = gcc.install(contract_for(TARGET).abi, context())
    others = (programs.patchelf(context()), programs.qemu(toolchain.arch, context()))
    paths = (toolchain.prefix, toolchain.sysroot, toolchain.ccache, *others)
    machine, tools = Machine(folder), context().cache.folder("tools")
    (machine.home / "v1/tools").mkdir(parents=True)
    how = "-al" if tools.stat().st_dev == folder.stat().st_dev else "-a"
    names = [path.relative_to(tools).parts[0] for path in paths]
    shell("cp", how, *(tools / name for name in names), machine.home / "v1/tools")
    os.symlink(context().cache.folder("downloads"), machine.home / "v1/downloads")  # noqa: PTH211
    write_files(machine.project, files)
    return machine
