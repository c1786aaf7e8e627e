"""The loader model against glibc's loader, on generated graphs of libraries."""

import random
import re

import pytest

from orchestrator.audit.subject import open_subject
from orchestrator.binary.loader.modules import Module
from orchestrator.config.targets import find_target
from tests.support.fixtures import build, run

NAMES = "pqrst"
FOLDERS = ("x", "y")
SYMBOLS = [f"shared_{number}" for number in range(4)]
PLUGIN = "t"

MAIN = """
#include <dlfcn.h>
#include <stdio.h>
int main(void) { return !dlopen("libt.so", RTLD_NOW) && fputs(dlerror(), stderr) >= 0; }
"""


def library_source(generator, label):
    """Prints, as it loads, whose definition of each symbol it gets."""
    lines, uses = ["int printf(const char *, ...);"], []
    for symbol in SYMBOLS:
        attribute = generator.choice(["", "weak", 'visibility("protected")', None, None])
        if attribute is None:
            lines.append(f"__attribute__((weak)) const char *{symbol}(void);")
            answer = f'{symbol} ? {symbol}() : "none"'
        else:
            lines.append(
                f'__attribute__(({attribute})) const char *{symbol}() {{ return "{label}"; }}'
            )
            answer = f"{symbol}()"
        uses.append(f'printf("{label} {symbol} %s\\n", {answer});')
    return "\n".join((*lines, "__attribute__((constructor)) static void show() {", *uses, "}"))


def search_options(generator, up, counts):
    folders = generator.sample(FOLDERS, generator.choice(counts))
    tags = generator.choice(["--enable-new-dtags", "--disable-new-dtags"])
    return f"-Wl,{tags} " + " ".join(f"-Wl,-rpath,'$ORIGIN/{up}{folder}'" for folder in folders)


def generate(seed):
    generator = random.Random(seed)
    sources, script = {"main.c": MAIN}, ["mkdir $OUT/x $OUT/y stubs; : >empty.c"]
    script += [f"compile -shared -nostdlib empty.c -o stubs/lib{name}.so" for name in NAMES[:-1]]

    def needs(but, most):
        names = generator.sample(
            [n for n in NAMES if n not in (but, PLUGIN)], generator.randint(1, most)
        )
        return "-Lstubs -Wl,--no-as-needed " + " ".join(f"-l{name}" for name in names)

    for name in NAMES:
        for folder in FOLDERS if name == NAMES[0] else [generator.choice(FOLDERS)]:
            label = f"{folder}/lib{name}.so"
            sources[f"{folder}{name}.c"] = library_source(generator, label)
            extra = generator.choice(["", "", "-Wl,-Bsymbolic", "-Wl,--default-symver"])
            search = search_options(generator, "../", (0, 1, 2, 2, 2, 2))
            script.append(f"library {label} -O0 {folder}{name}.c {extra} {needs(name, 2)} {search}")
    search = search_options(generator, "", (2,))
    script.append(f"compile -o $OUT/app main.c -ldl {needs(None, 3)} {search}")
    return sources, "\n".join(script)


def predictions(subject, process):
    xrefs = subject.bindings(process).xrefs
    for module in filter(process.is_certain, process.modules[1:]):
        for symbol in SYMBOLS:
            own = module.name if symbol in module.definitions else "none"
            served = (j for j in xrefs if j.user is module and symbol in j.imported | j.interposed)
            yield f"{module.name} {symbol} {next((j.provider.name for j in served), own)}"


def compare(seed, tools, folder):
    out = build(folder, tools, *generate(seed))
    real = run(tools, out / "app")
    with open_subject([out], find_target("native")) as subject:
        process = next(process for process in subject.processes if process.program)
        if missing := [each for each in process.missing if process.is_certain(each.user)]:
            named = re.search(r"(lib\w\.so): cannot open", real.stderr)
            assert named, real.stderr
            assert named[1] == missing[0].name
            return
        assert real.returncode == 0, real.stderr
        assert sorted(real.stdout.splitlines()) == sorted(predictions(subject, process))
        listing = run(tools, out / "app", LD_TRACE_LOADED_OBJECTS="1").stdout
        order = [library.name for library in process.startup[1:] if isinstance(library, Module)]
        assert re.findall(r"/([xy]/lib\w\.so) ", listing) == order


@pytest.mark.parametrize("seed", range(10))
def test_the_model_agrees_with_the_loader(seed, native_tools, tmp_path):
    compare(seed, native_tools, tmp_path)


@pytest.mark.system
@pytest.mark.parametrize("seed", range(10, 60))
def test_the_model_agrees_on_more_graphs(seed, native_tools, tmp_path):
    compare(seed, native_tools, tmp_path)
