"""A C++ extension's wheel: cross-compiled, under an emulated compiler, and by pip for this machine.

crossarm's time includes its audit and its import under QEMU. No side has a cached object.
"""

import sys
from functools import cache
from pathlib import Path

from orchestrator.build import install
from orchestrator.toolchain import native
from side_by_side.bench import Bench, context
from side_by_side.results import Cost, Row

_FILES = 5
_WORK = f"A wheel of {_FILES + 1} C++ files with pybind11, for a Pi 4"
_REQUIRES = ["scikit-build-core", "pybind11"]
_CMAKE = """\
cmake_minimum_required(VERSION 3.21)
project(filters CXX)
set(PYBIND11_FINDPYTHON ON)
find_package(pybind11 CONFIG REQUIRED)
file(GLOB sources *.cpp)
pybind11_add_module(filters NO_EXTRAS ${sources})
install(TARGETS filters DESTINATION .)
"""
_PART = """\
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>
#include <algorithm>
#include <numeric>

namespace {
template <class T> struct Window {
    std::vector<T> values;
    T median() {
        std::sort(values.begin(), values.end());
        return values.at(values.size() / 2);
    }
    T sum() const { return std::accumulate(values.begin(), values.end(), T(NUMBER)); }
};

template <class T> void bind(pybind11::module_ &module, const char *name) {
    pybind11::class_<Window<T>>(module, name)
        .def(pybind11::init<std::vector<T>>())
        .def_readwrite("values", &Window<T>::values)
        .def("median", &Window<T>::median)
        .def("sum", &Window<T>::sum);
}
}

void partNUMBER(pybind11::module_ &module) { bind<float>(module, "WindowNUMBER"); }
"""


def beside_pip(bench: Bench) -> Row:
    """pip has the pinned GCC for this machine, with no wrapper and no ccache."""
    tools = native.install(install.build_machine(context()).toolchain, context())
    variables = {**_index(bench), "CC": tools / "gcc", "CXX": tools / "g++"}
    settings = (f"{name}={value}" for name, value in variables.items())
    jobs = f"CMAKE_BUILD_PARALLEL_LEVEL={bench.jobs}"
    ours, pip = _cross_compiled(bench), (sys.executable, "-m", "pip", "wheel", ".")
    theirs = bench.by_hand(_project(bench, _FILES), "env", jobs, *settings, *pip)
    return Row(_WORK, ours, "`pip wheel` for this machine", theirs, 1.3)


def beside_emulation(bench: Bench) -> Row:
    ours = _cross_compiled(bench)
    _cold(bench, 0, "--emulated")
    return Row(_WORK, ours, "`--emulated`", _cold(bench, _FILES, "--emulated"), 0.2)


@cache
def _cross_compiled(bench: Bench) -> Cost:
    _cold(bench, 0)  # which installs the tools
    return _cold(bench, _FILES)


def _cold(bench: Bench, parts: int, *options: str) -> Cost:
    variables = {**_index(bench), "CCACHE_DIR": str(bench.new_folder("ccache"))}
    return bench.crossarm(_project(bench, parts), "wheel", "--target=rpi4", *options, **variables)


@cache
def _index(bench: Bench) -> dict[str, str]:
    folder = bench.new_folder("index")
    bench.by_hand(folder, sys.executable, "-m", "pip", "download", *_REQUIRES)
    return {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(folder)}


def _project(bench: Bench, parts: int) -> Path:
    folder, names = bench.new_folder("filters"), [f"part{number}" for number in range(parts)]
    (folder / "pyproject.toml").write_text(
        f'[build-system]\nrequires = {_REQUIRES}\nbuild-backend = "scikit_build_core.build"\n'
        '[project]\nname = "filters"\nversion = "1.0"\n'
    )
    (folder / "CMakeLists.txt").write_text(_CMAKE)
    for number, name in enumerate(names):
        (folder / f"{name}.cpp").write_text(_PART.replace("NUMBER", str(number)))
    declared = "".join(f"void {name}(pybind11::module_ &);\n" for name in names)
    calls = "".join(f"{name}(module); " for name in names)
    (folder / "module.cpp").write_text(
        f"#include <pybind11/pybind11.h>\n{declared}PYBIND11_MODULE(filters, module) {{ {calls}}}\n"
    )
    return folder
