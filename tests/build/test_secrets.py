"""A token from ${NAME} reaches the build and the tests, and nothing that is shown or shipped."""

import tarfile

import pytest

from tests.support.projects import crossarm, write_files

TOKEN = "made&up<Zq8xT3vLm9Rk2WbY7c>"
ENV = {"ACCESS": TOKEN, "FLAVOUR": "1.2.3"}
FILES = {
    "crossarm.yaml": """
        name: app
        build:
          variables: {ACCESS: "${ACCESS}", FLAVOUR: "${FLAVOUR}", BAKE: "${BAKE:-OFF}"}
        tests: ["app ${ACCESS} ${FLAVOUR}"]
    """,
    "CMakeLists.txt": """
        cmake_minimum_required(VERSION 3.20)
        project(app C)
        message(STATUS "Got ${ACCESS} for ${FLAVOUR}")
        add_executable(app main.c)
        target_compile_definitions(app PRIVATE "ACCESS=\\"${ACCESS}\\"" BAKE=$<BOOL:${BAKE}>)
    """,
    "main.c": """
        #include <stdio.h>
        #include <string.h>
        int main(int argc, char **argv) {
        #if BAKE
          puts(ACCESS);
        #endif
          printf("%s has %zu characters\\n", argv[1], strlen(argv[1]));
          return 1;
        }
    """,
}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    return write_files(tmp_path_factory.mktemp("secrets"), FILES)


def test_no_output_report_log_or_record_shows_it(project):
    reports = ("--junit", "junit.xml", "--json", "cells.json", "--sarif", "audit.sarif")
    done = crossarm("test", "--verbose", *reports, cwd=project, env=ENV, status=1)
    said = done.stdout + done.stderr
    assert "Got ${ACCESS} for 1.2.3" in said
    assert f"${{ACCESS}} has {len(TOKEN)} characters" in (project / "junit.xml").read_text()
    assert "Zq8x" not in said
    crossarm("build", cwd=project, env=ENV)
    files = (path for path in project.rglob("*") if path.is_file() and "cmake" not in path.parts)
    assert [path for path in files if b"Zq8x" in path.read_bytes()] == []


def test_a_bundle_is_made_only_without_it(project):
    refused = crossarm("bundle", cwd=project, env=ENV | {"BAKE": "ON"}, status=1)
    assert "stage/bin/app holds the value of ${ACCESS}" in refused.stderr
    assert not list(project.glob("dist/*.tar.gz"))
    crossarm("bundle", cwd=project, env=ENV)
    with tarfile.open(next(project.glob("dist/*.tar.gz"))) as bundle:
        assert not any(b"Zq8x" in bundle.extractfile(m).read() for m in bundle if m.isfile())
