"""Prebuilt libraries, compiled as a vendor would: without crossarm."""

import os

from tests.support.projects import shell, write_files

OLD_ABI = "-D_GLIBCXX_USE_CXX11_ABI=0"

STATUS = {
    "include/tensor.h": """
        #include <string>
        struct Status { int code; std::string message; };
        Status import_memory(void *memory);
    """,
    "tensor.cpp": """
        #include "tensor.h"
        Status import_memory(void *data) { return data ? Status{0, "fine"} : Status{1, "null"}; }
    """,
}
STATUS_USER = """
    #include <cstdio>
    #include <tensor.h>
    int main() { int data; std::printf("%s", import_memory(&data).message.c_str()); }
"""


def vendor_library(folder, compiler, sources, name, *flags, link_flags=(), archiver=None):
    """Leaves include/ and lib/NAME in `folder`. A name that ends in .a makes an archive."""
    work = write_files(folder.with_name(f".{folder.name}-{name.replace('/', '-')}"), sources)
    write_files(folder, {k: v for k, v in sources.items() if k.startswith("include/")})
    output = folder / "lib" / name
    output.parent.mkdir(parents=True, exist_ok=True)
    files = [file for file in sources if file.endswith((".c", ".cpp"))]
    shell(compiler, "-c", "-O2", "-fPIC", "-Iinclude", *flags, *files, cwd=work)
    objects = sorted(work.glob("*.o"))
    if name.endswith(".a"):
        shell(archiver, "rcs", output, *objects)
    else:
        soname = f"-Wl,-soname,{output.name}"
        shell(compiler, "-shared", soname, "-o", output, *objects, *flags, *link_flags)
    return output


def vendor_built(tools, folder, sources, name, *flags, link_flags=()):
    compiler = tools.cxx if any(file.endswith(".cpp") for file in sources) else tools.cc
    link_flags = [*tools.link_flags, *link_flags]
    return vendor_library(
        folder, compiler, sources, name, *flags, link_flags=link_flags, archiver=tools.ar
    )


def user_project(folder, manifest, main, *, system="cmake", suffix="cpp", extra=""):
    """A program on the prebuilt `vendor`."""
    build_files = {
        "cmake": {
            "CMakeLists.txt": "cmake_minimum_required(VERSION 3.21)\nproject(app C CXX)\n"
            f"find_package(vendor REQUIRED)\nadd_executable(app main.{suffix})\n"
            f"target_link_libraries(app vendor::vendor)\n{extra}\n"
        },
        "scons": {"SConstruct": f"Program('app', 'main.{suffix}')\n"},
    }
    manifest = f"name: app\ntargets: rpi4\n{manifest}\n"
    return write_files(
        folder, {"crossarm.yaml": manifest, f"main.{suffix}": main} | build_files[system]
    )


def snapshot(folder):
    """Enough to tell whether anything in a folder was touched."""
    return {
        path: (os.lstat(path).st_mtime_ns, os.lstat(path).st_nlink, os.lstat(path).st_mode)
        for path in (folder, *folder.rglob("*"))
    }
