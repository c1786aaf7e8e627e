"""Several libraries of a project that answer to one name."""

import pytest

from tests.support.projects import crossarm, write_files

SOURCES = {
    "crossarm.yaml": "name: app\ntargets: rpi4\n",
    "main.c": '#include <stdio.h>\nint value(void);\nint main() { printf("%d", value()); }',
    "real.c": "int value(void) { return 1; }",
    "mock.c": "int value(void) { return 2; }",
}
TWO_LIBRARIES = """
    cmake_minimum_required(VERSION 3.21)
    project(app C)
    foreach(name real mock)
      add_library(${name} SHARED ${name}.c)
      set_target_properties(${name} PROPERTIES OUTPUT_NAME value LIBRARY_OUTPUT_DIRECTORY ${name})
    endforeach()
    add_executable(app main.c)
    target_link_libraries(app real)
    add_executable(other main.c)
    target_link_libraries(other mock)
"""
VERSIONED = "set_target_properties(real mock PROPERTIES VERSION 1.2 SOVERSION 1)\n"


def project(folder, rules):
    return write_files(folder, SOURCES | {"CMakeLists.txt": TWO_LIBRARIES + rules})


@pytest.mark.parametrize("rules", ["install(TARGETS app)", f"{VERSIONED}install(TARGETS app real)"])
def test_a_program_gets_the_library_that_it_was_linked_with(tmp_path, rules):
    assert crossarm("-C", project(tmp_path, rules), "run").stdout == "1"


@pytest.mark.parametrize("rules", ["install(TARGETS app mock)", "install(TARGETS app other)"])
def test_a_stage_cannot_need_both(tmp_path, rules):
    said = crossarm("-C", project(tmp_path, rules), "build", status=1).stderr
    assert "would both be staged as lib/libvalue.so\n" in said


def test_a_library_may_be_linked_again_as_it_is_installed(tmp_path):
    link = "$(CC) -shared -fPIC -Wl,-soname,libvalue.so.1 real.c"
    makefile = (
        "app: main.c libvalue.so.1\n\t$(CC) -o $@ $^\n"
        f"libvalue.so.1: real.c\n\t{link} -o $@\n"
        "install: app\n\tinstall -D app $(DESTDIR)/bin/app\n\tmkdir $(DESTDIR)/lib\n"
        f"\t{link} -Wl,-z,nodelete -o $(DESTDIR)/lib/libvalue.so.1.2\n"
        "\tln -s libvalue.so.1.2 $(DESTDIR)/lib/libvalue.so.1\n"
    )
    write_files(tmp_path, SOURCES | {"Makefile": makefile})
    assert crossarm("-C", tmp_path, "run").stdout == "1"


@pytest.mark.parametrize("origin", ["$$ORIGIN", "$${ORIGIN}"])
def test_a_search_path_from_the_origin_is_kept_in_either_spelling(tmp_path, origin):
    rules = f"""
        app: main.c libvalue.so
        \t$(CC) -o $@ main.c -ldl '-Wl,-rpath,{origin}/../plugins' -Wl,-rpath,$(CURDIR)
        libvalue.so: real.c
        \t$(CC) -shared -fPIC -o $@ real.c
        install: app
        \tinstall -D app $(DESTDIR)$(PREFIX)/bin/app
        \tinstall -D libvalue.so $(DESTDIR)$(PREFIX)/plugins/libvalue.so
    """
    main = '#include <dlfcn.h>\nint main() { return !dlopen("libvalue.so", RTLD_NOW); }'
    write_files(tmp_path, SOURCES | {"Makefile": rules, "main.c": main})
    crossarm("-C", tmp_path, "run")
