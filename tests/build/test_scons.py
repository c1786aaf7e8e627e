"""SCons projects as people write them."""

import sys
import tomllib

import pytest
import SCons

from tests.support.projects import CHECKOUT, crossarm, shell, stage_of, write_files
from tests.support.vendor import snapshot, vendor_built

MAIN = '#include <stdio.h>\n#include "config.h"\nint main(void) { printf("%d", V); }\n'

TRIED = ((4, 8), (4, 11))
"""The oldest and the newest SCons that this file has passed with."""
PRIVATE_PARTS = """
    import inspect
    import SCons

    # SCons has no hook for a new environment, nor for the moment when all scripts are read.
    assert type(Environment(tools=[])).__init__ is SCons.Environment.Base.__init__
    assert "__init__" in vars(SCons.Environment.Base)
    parameters = inspect.signature(SCons.Script.Main._build_targets).parameters
    assert list(parameters) == ["fs", "options", "targets", "target_top"]
    SCons.Script.Main._build_targets = lambda fs, *_: print("patched in", fs.Top) or Exit(0)

    # Nor can a script ask which targets and aliases there are.
    [made] = Command("made", [], "true")
    [alias] = Alias("check", made)
    assert Dir("#").entries["made"] is made
    assert SCons.Node.Alias.default_ans["check"] is alias
    assert isinstance(alias, SCons.Node.Alias.Alias) and isinstance(Dir("#"), SCons.Node.FS.Dir)
    assert made.has_builder() and made.builder.get_name(made.get_build_env())
    assert made.cwd is Dir("#") and made.is_under(Dir("#")) and alias.sources == [made]
    assert isinstance(SCons.Tool.DefaultToolpath, list)
"""


def project(folder, script, manifest="", **files):
    manifest = f"name: app\ntargets: rpi4\n{manifest}\n"
    sources = {"crossarm.yaml": manifest, "SConstruct": script, "main.c": MAIN}
    return write_files(folder, sources | {"config.h": "#define V 1\n"} | files)


def output(folder):
    return crossarm("-C", folder, "run").stdout


def test_only_versions_that_the_patches_were_tried_with_can_be_installed():
    (oldest, first), (newest, last) = TRIED
    needs = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]["dependencies"]
    assert f"scons>={oldest}.{first},<{newest}.{last + 1}" in needs
    assert TRIED[0] <= tuple(map(int, SCons.__version__.split(".")[:2])) <= TRIED[1]


def test_the_private_parts_that_the_templates_use_are_there(tmp_path):
    write_files(tmp_path, {"SConstruct": PRIVATE_PARTS})
    assert "patched in ." in shell(sys.executable, "-m", "SCons", cwd=tmp_path).stdout


def test_the_copy_follows_the_sources_and_never_writes_back(tmp_path):
    script = """
        open("notes.txt", "w").write("the build's")
        env = Environment(CPPPATH=["build"])
        env["ENV"] = {"PATH": "/usr/bin:/bin"}
        env.Program("app", ["main.c", *Glob("extra*.c")])
    """
    generate = 'env.Command("build/config.h", [], "echo \'#define V 2\' > $TARGET")\n'
    project(tmp_path, script, **{"notes.txt": "mine", "extra.c": "int extra;\n"})
    assert output(tmp_path) == "1"
    assert (tmp_path / "notes.txt").read_text() == "mine"

    (tmp_path / "config.h").unlink()
    plain = (tmp_path / "SConstruct").read_text()
    (tmp_path / "SConstruct").write_text(plain + generate)
    assert output(tmp_path) == "2"

    write_files(tmp_path, {"SConstruct": plain, "build/config.h": "#define V 3\n"})
    assert output(tmp_path) == "3"


def test_installs_are_staged_and_never_run(tmp_path):
    prefix = write_files(tmp_path / "prefix", {"bin/app": "the user's"})
    before = snapshot(prefix)
    script = f"""
        AddOption("--mode")
        env = Environment(tools=[])
        env.Tool("default")
        env.Tool("crossarm")
        library = env.SharedLibrary("one", "one.c", SHLIBVERSION="1.2.3")
        app = env.Program("app", "main.c", LIBS=[library], CPPDEFINES={{"V": GetOption("mode")}})
        Default(env.Alias("install", [
            env.Install("{prefix}/bin", app),
            env.InstallVersionedLib("{prefix}/lib", library),
            env.Install("{prefix}/share/app", "assets"),
        ]))
    """
    files = {"one.c": "int one;\n", "assets/deep/a.txt": "a", "config.h": ""}
    folder = project(tmp_path / "app", script, "build: {variables: {--mode: 7}}", **files)
    assert output(folder) == "7"
    assert (stage_of(folder, "rpi4") / "share/app/assets/deep/a.txt").read_text() == "a"
    assert (stage_of(folder, "rpi4") / "lib/libone.so.1").is_symlink()
    assert snapshot(prefix) == before


def test_a_library_found_by_libpath_is_staged(tmp_path, arm_tools):
    vendor_built(arm_tools, tmp_path / "sdk", {"v.c": "int V = 5;"}, "libv.so")
    script = "Program('app', 'main.c', LIBS=['v'], LIBPATH=['sdk/lib'])"
    assert output(project(tmp_path, script, **{"config.h": "extern int V;\n"})) == "5"


def test_a_generator_runs_through_the_emulator(tmp_path):
    script = """
        env = Environment()
        env.Command("made/config.h", env.Program("tools/make", "make.c"), RUN + "$SOURCE > $TARGET")
        env.Program("app", "main.c", CPPPATH=["made"])
    """
    maker = '#include <stdio.h>\nint main(void) { puts("#define V 9"); }\n'
    project(tmp_path, script.replace("RUN", "'\"$CROSSARM_RUN\" '"), **{"make.c": maker})
    (tmp_path / "config.h").unlink()
    assert output(tmp_path) == "9"


@pytest.mark.parametrize("target", ["native", "rpi4"])
def test_a_compiler_of_the_projects_own_choice(tmp_path, native_tools, target):
    script = f"""
        env = Environment()
        host = env.Clone(CC="{native_tools.cc}")
        host.Program("helper", host.Object("helper.o", "main.c"))
    """
    done = crossarm("-C", project(tmp_path, script), "run", "--target", target, status=1)
    assert "helper was not compiled by crossarm's compiler" in done.stderr
    project(tmp_path, script + "    env.Program('app', 'main.c')\n")
    done = crossarm("-C", tmp_path, "run", "--target", target)
    assert done.stdout == "1"
    assert "helper was made by another compiler" in done.stderr
