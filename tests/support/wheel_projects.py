"""Small Python projects, one for each way to build an extension. Each module's `answer()` is 42."""

import zipfile

from orchestrator.binary.elf.reader import read_elf
from orchestrator.config.sysroots import PackageRoot
from orchestrator.contract.target import Arch
from orchestrator.host import machine
from orchestrator.packages.sysroot import install as sysroots
from tests.support.context import context
from tests.support.projects import crossarm, write_files

ANSWERS = "python -c 'import probe; assert probe.answer() == 42, probe.answer()'"


def pyproject(backend, *requires, more=""):
    return (
        f'[build-system]\nrequires = {list(requires)!r}\nbuild-backend = "{backend}"\n'
        f'[project]\nname = "probe"\nversion = "1.0"\n{more}\n'
    )


def c_module(expression="42", before=""):
    """It is C++ too."""
    return f"""
        #include <Python.h>
        {before}
        static PyObject *answer(PyObject *self, PyObject *none) {{
            return PyLong_FromLong({expression});
        }}
        static PyMethodDef methods[] = {{{{"answer", answer, METH_NOARGS, 0}}, {{0, 0, 0, 0}}}};
        static struct PyModuleDef module = {{PyModuleDef_HEAD_INIT, "probe", 0, -1, methods}};
        PyMODINIT_FUNC PyInit_probe(void) {{ return PyModule_Create(&module); }}
    """


def with_setuptools(code=None, *, suffix="c", options="", more="", requires=()):
    return {
        "pyproject.toml": pyproject("setuptools.build_meta", "setuptools", *requires, more=more),
        "setup.py": "from setuptools import Extension, setup\n"
        f"setup(py_modules=[], ext_modules=[Extension('probe', ['probe.{suffix}'], {options})])\n",
        f"probe.{suffix}": code or c_module(),
    }


THROWING = c_module(
    "caught()",
    """
        #include <iostream>
        #include <sstream>
        #include <stdexcept>
        static long caught() {
            std::ostringstream text;
            text << 42;
            std::cout << __FILE__ << std::endl;
            try { throw std::runtime_error(text.str()); }
            catch (const std::exception &error) { return std::stol(error.what()); }
        }
    """,
)

# npy_half_to_double is in libnpymath.a, and the sizes come from _numpyconfig.h.
_NUMPY_SIZES = """
        #include <numpy/arrayobject.h>
        _Static_assert(NPY_SIZEOF_LONG == sizeof(long), "");
        _Static_assert(NPY_SIZEOF_LONGDOUBLE == sizeof(long double), "");
        _Static_assert(NPY_SIZEOF_INTP == sizeof(void *), "");
"""
_NUMPY_HALF = c_module(
    "(long)npy_half_to_double(0x5140)", f"{_NUMPY_SIZES}\n#include <numpy/halffloat.h>"
)


def _with_cmake(body, source, *requires, version="3.18", more=""):
    return {
        "pyproject.toml": pyproject(
            "scikit_build_core.build", "scikit-build-core", *requires, more=more
        ),
        "CMakeLists.txt": f"cmake_minimum_required(VERSION {version})\nproject(probe C CXX)\n"
        f"{body}\ninstall(TARGETS probe DESTINATION .)\n",
        **source,
    }


PYBIND11 = """
    #include <pybind11/pybind11.h>
    PYBIND11_MODULE(probe, m) { m.def("answer", [] { return 42; }); }
"""

PROJECTS = {
    "setuptools": with_setuptools(THROWING, suffix="cpp"),
    "abi3": with_setuptools(
        options="py_limited_api=True, define_macros=[('Py_LIMITED_API', '0x03090000')]",
        more='[tool.distutils.bdist_wheel]\npy-limited-api = "cp39"',
    ),
    "cython": with_setuptools(
        "cimport numpy\nimport numpy\n"
        "def answer():\n    cdef numpy.int64_t[:] row = numpy.arange(43)\n    return row[42]\n",
        suffix="pyx",
        options="include_dirs=[__import__('numpy').get_include()], extra_compile_args=['-O0']",
        more='dependencies = ["numpy"]',
        requires=("cython", "numpy"),
    ),
    "find-python": _with_cmake(
        "find_package(Python REQUIRED COMPONENTS Interpreter Development NumPy)\n"
        "python_add_library(probe MODULE WITH_SOABI probe.c)\n"
        "target_link_libraries(probe PRIVATE Python::NumPy Python::Python)\n"
        'file(WRITE ${CMAKE_BINARY_DIR}/probe.pc "prefix=${CMAKE_INSTALL_PREFIX}")\n'
        "install(FILES ${CMAKE_BINARY_DIR}/probe.pc DESTINATION .)",
        {"probe.c": c_module(before=_NUMPY_SIZES)},
        "numpy",
        version="3.18...4.2",
    ),
    "pybind11": _with_cmake(
        "find_package(pybind11 CONFIG REQUIRED)\npybind11_add_module(probe NO_EXTRAS probe.cpp)",
        {"probe.cpp": PYBIND11},
        "pybind11",
    ),
    "old-pybind11": _with_cmake(
        "find_package(pybind11 CONFIG REQUIRED)\npybind11_add_module(probe NO_EXTRAS probe.cpp)",
        {"probe.cpp": PYBIND11},
        "pybind11==2.11.1",
        "cmake<4",
        version="3.15",
    ),
    "nanobind": _with_cmake(
        "find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)\n"
        "find_package(nanobind CONFIG REQUIRED)\nnanobind_add_module(probe probe.cpp)",
        {
            "probe.cpp": "#include <nanobind/nanobind.h>\n"
            'NB_MODULE(probe, m) { m.def("answer", [] { return 42; }); }\n'
        },
        "nanobind",
    ),
    "meson": {
        "pyproject.toml": pyproject("mesonpy", "meson-python", "numpy"),
        "meson.build": """
            project('probe', 'c')
            py = import('python').find_installation(pure: false)
            numpy = dependency('numpy')
            folder = run_command(py, '-c', 'import numpy; print(numpy.get_include())', check: true)
            math = meson.get_compiler('c').find_library(
              'npymath', dirs: folder.stdout().strip() / '../lib')
            py.extension_module('probe', 'probe.c', dependencies: [numpy, math], install: true)
        """,
        "probe.c": _NUMPY_HALF,
    },
    "maturin": {
        "pyproject.toml": pyproject("maturin", "maturin"),
        "Cargo.toml": """
            [package]
            name = "probe"
            version = "1.0.0"
            edition = "2021"
            [lib]
            crate-type = ["cdylib"]
            [dependencies]
            pyo3 = { version = "0.22", features = ["extension-module"] }
        """,
        "src/lib.rs": """
            use pyo3::prelude::*;

            #[pyfunction]
            fn answer() -> usize { (1..=6).map(|each| each * 2).sum() }

            #[pyfunction]
            fn has_dot_product() -> bool { cfg!(target_feature = "dotprod") }

            #[pymodule]
            fn probe(m: &Bound<'_, PyModule>) -> PyResult<()> {
                m.add_function(wrap_pyfunction!(has_dot_product, m)?)?;
                m.add_function(wrap_pyfunction!(answer, m)?)
            }
        """,
    },
}

# It needs no index, and so is quick. It compiles as sysconfig says, and logs what it was given.
OWN_BACKEND = {
    "pyproject.toml": '[build-system]\nrequires = []\nbuild-backend = "own"\nbackend-path = ["."]\n'
    '[project]\nname = "probe"\nversion = "1.0"\n',
    "probe.c": c_module(),
    "own.py": """
        import glob, json, os, subprocess, sys, sysconfig, zipfile

        def build_wheel(folder, config_settings=None, metadata_directory=None):
            module = "probe" + sysconfig.get_config_var("EXT_SUFFIX")
            include, (source,) = sysconfig.get_path("include"), glob.glob("probe.c*")
            cc = os.environ["CXX" if source.endswith("pp") else "CC"]
            flags = os.environ.get("PROBE_FLAGS", "").split()
            subprocess.check_call([cc, "-fPIC", f"-I{include}", "-c", source, *flags])
            subprocess.check_call([cc, "-shared", "probe.o", "-o", module, *flags])
            python = "cp%d%d" % sys.version_info[:2]
            tag = f"{python}-{python}-" + sysconfig.get_platform().replace("-", "_")
            name, info = f"probe-1.0-{tag}.whl", "probe-1.0.dist-info"
            with zipfile.ZipFile(os.path.join(folder, name), "w") as wheel:
                wheel.write(module)
                wheel.writestr("given.json", json.dumps([config_settings, os.getenv("CMAKE_ARGS")]))
                more = os.environ.get("PROBE_METADATA", "")
                head = "Metadata-Version: 2.1\\nName: probe\\nVersion: 1.0\\n"
                wheel.writestr(f"{info}/METADATA", head + more)
                wheel.writestr(f"{info}/WHEEL", f"Wheel-Version: 1.0\\nRoot-Is-Purelib: false\\n")
            return name
    """,
}


def with_pyo3(folder):
    """The variables of a CARGO_HOME that has Debian's PyO3 in place of crates.io's."""
    root = PackageRoot(Arch(machine.architecture()), "trixie", ("librust-pyo3-dev",))
    crates = sysroots.install(root, context()).folder / "usr/share/cargo/registry"
    settings = f'source.crates-io.replace-with = "debian"\nsource.debian.directory = "{crates}"\n'
    return {"CARGO_HOME": str(write_files(folder, {"config.toml": settings}))}


def wheels(folder, *arguments, env=None):
    """Those that the command says it wrote."""
    done = crossarm("wheel", *arguments, cwd=folder, env=env)
    return [folder / line for line in done.stdout.splitlines()]


def members(wheel):
    with zipfile.ZipFile(wheel) as file:
        return {name: file.read(name) for name in file.namelist()}


def binaries(wheel, folder):
    """By their names in the wheel."""
    with zipfile.ZipFile(wheel) as file:
        names = [name for name in file.namelist() if file.read(name).startswith(b"\x7fELF")]
        return {name: read_elf(folder / file.extract(name, folder)) for name in names}
