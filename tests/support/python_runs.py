"""A Python application whose packages, pytest among them, come from a folder of wheels."""

import importlib.metadata
import subprocess
import sys
import zipfile

from tests.support.projects import write_files

_OF_PYTEST = ("pytest", "pluggy", "iniconfig", "packaging", "pygments")
_WHEEL = "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"

NATIVE_FILES = {
    "CMakeLists.txt": """
        cmake_minimum_required(VERSION 3.21)
        project(detector LANGUAGES C)
        add_compile_options(-O0)
        add_library(kernels SHARED kernels.c)
        add_library(fragile MODULE fragile.c)
        set_target_properties(fragile PROPERTIES PREFIX "")
        add_executable(starter starter.c)
        install(TARGETS kernels starter)
        install(TARGETS fragile DESTINATION .)
        """,
    "kernels.c": """
        #include <string.h>
        int measure(const char *text) { return strlen(text) + 1; }
        int read_cell(volatile int *cell) { return *cell; }
        float sum_squares(int count) {
            float sum = 0;
            for (int each = 0; each < count; each++) sum += (float)each * each;
            return sum;
        }
        void quantise(void) {
        #if defined __aarch64__
            __asm__ volatile(".inst 0x4e829420");
        #elif defined __arm__
            __asm__ volatile(".inst 0xfc220d44");
        #else
            __asm__ volatile(".byte 0x0f, 0x0b");
        #endif
        }
        """,
    "fragile.c": "void *PyInit_fragile(void) { return *(void *volatile *)8; }",
    "starter.c": """
        #include <string.h>
        #include <unistd.h>
        int main(int count, char **words) {
            char path[4096] = "";
            if (count < 2 || readlink("/proc/self/exe", path, 4000) < 0) return 7;
            strcpy(strrchr(path, '/'), "/python");
            words[0] = path;
            return execv(path, words);
        }
        """,
    "native.py": """
        import ctypes, pathlib
        kernels = ctypes.CDLL(str(pathlib.Path(__file__).parent / "lib" / "libkernels.so"))
        def read_null():
            return kernels.read_cell(None)
        def quantise():
            kernels.quantise()
        """,
}


def wheel_folder(folder):
    """Returns the variables with which pip finds these wheels, and no others."""
    for name in _OF_PYTEST:
        found = importlib.metadata.distribution(name)
        wanted = (each for each in found.files if ".." not in each.parts and each.suffix != ".pyc")
        files = {str(each): each.read_binary() for each in wanted if each.name != "INSTALLER"}
        _write(folder, name, found.version, files)
    greeter = {
        "greeter/__init__.py": "import platform, sys\n"
        "def main(): print('hello', *sys.argv[1:], platform.machine())\n",
        "greeter/test_its_own.py": "def test_of_a_dependency(): assert False\n",
        "greeter-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: greeter\nVersion: 1.0\n",
        "greeter-1.0.dist-info/entry_points.txt": "[console_scripts]\ngreet = greeter:main\n",
    }
    _write(folder, "greeter", "1.0", greeter)
    return {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(folder)}


def _write(folder, name, version, files):
    info = f"{name}-{version}.dist-info"
    files = files | {f"{info}/WHEEL": _WHEEL}
    files[f"{info}/RECORD"] = "".join(f"{each},,\n" for each in {**files, f"{info}/RECORD": ""})
    with zipfile.ZipFile(folder / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
        for place, content in files.items():
            wheel.writestr(zipfile.ZipInfo(place), content)


def application(folder, files, *, data=(), more="", is_native=False):
    manifest = f"""name: detector
targets: [native, rpi4]
python: {{requires: [greeter], main: app.py}}
data: [{", ".join((*data, *["native.py"] * is_native))}]
{more}
"""
    if is_native:
        manifest += 'audit: {waivers: [{rule: instruction-set, file: "*", reason: to crash}]}\n'
    files = {"app.py": "print('started')", **(NATIVE_FILES if is_native else {}), **files}
    return write_files(folder, files | {"crossarm.yaml": manifest})


def with_tracebacks(*arguments, cwd, env, status=0, stdin=""):
    """The command, for a program that may print a traceback of its own."""
    argv = [sys.executable, "-m", "orchestrator", *map(str, arguments)]
    options = {"capture_output": True, "text": True, "check": False}
    done = subprocess.run(argv, cwd=cwd, env=env, input=stdin, **options)
    assert "orchestrator/cli/" not in done.stderr, done.stderr
    assert done.returncode == status, done.stdout + done.stderr
    return done
