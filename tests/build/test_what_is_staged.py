"""What may ship, under which name, and with which C++ runtime."""

import tarfile

import pytest

from orchestrator.binary.elf.reader import read_elf
from orchestrator.host.tree import leaves_under
from tests.support.bundles import bundled
from tests.support.projects import crossarm, stage_of, write_files

HEAD = "cmake_minimum_required(VERSION 3.20)\nproject(app C)\nadd_executable(app main.c)\n"
MANIFEST = "name: app\ntargets: rpi4\n"
KEY = "-----BEGIN " + "PRIVATE KEY-----\n" + "A" * 64 + "\n"
GREETER = '#include <iostream>\nvoid greet() {{ std::cout << "hi"; }}\n{}\n'


def project(folder, lists, manifest="", **files):
    fixed = {"CMakeLists.txt": HEAD + lists, "crossarm.yaml": MANIFEST + manifest}
    return write_files(folder, {"main.c": "int main(void) {}\n"} | fixed | files)


def staged(folder):
    stage = stage_of(folder, "rpi4")
    return {str(path.relative_to(stage)) for path in leaves_under(stage)}


def test_this_machines_folders_are_refused_in_whatever_the_build_made(tmp_path):
    lists = """
        target_compile_definitions(app PRIVATE DATA="file://${CMAKE_SOURCE_DIR}/data")
        file(WRITE ${CMAKE_BINARY_DIR}/start "exec ${CMAKE_BINARY_DIR}/app")
        file(WRITE ${CMAKE_BINARY_DIR}/flags "-I$ENV{CROSSARM_HOME}/v1/tools")
        file(WRITE ${CMAKE_BINARY_DIR}/other "/mnt${CMAKE_SOURCE_DIR} ${CMAKE_SOURCE_DIR}-2")
        file(WRITE ${CMAKE_BINARY_DIR}/prefix "${CMAKE_INSTALL_PREFIX}/share")
        file(WRITE ${CMAKE_BINARY_DIR}/config "${CMAKE_C_COMPILER} -L${CMAKE_SYSROOT}/usr/lib")
        file(WRITE ${CMAKE_BINARY_DIR}/a.cmake "${CMAKE_SYSROOT}/usr/lib/libm.so")
        foreach(name start flags other prefix config a.cmake)
          install(FILES ${CMAKE_BINARY_DIR}/${name} DESTINATION share)
        endforeach()
    """
    folder = project(tmp_path, lists, **{"main.c": "const char *data = DATA;\nint main() {}\n"})
    said = crossarm("-C", folder, "build", status=1).stderr
    for name in ("bin/app", "share/start", "share/flags"):
        assert f"error[build-path]: {name} names a folder of the build machine" in said
    assert "warning[build-path]: share/prefix names the install prefix" in said
    assert "share/other" not in said
    waiver = "audit: {waivers: [{rule: build-path, file: '*', reason: only for tests}]}\n"
    crossarm("-C", write_files(folder, {"crossarm.yaml": MANIFEST + waiver}), "build")
    share = stage_of(folder, "rpi4") / "share"
    assert (share / "config").read_text() == "aarch64-linux-gnu-gcc -L/usr/lib"
    assert (share / "a.cmake").read_text() == "${CMAKE_SYSROOT}/usr/lib/libm.so"


def test_an_installed_folder_ships_without_keys_and_even_when_empty(tmp_path):
    lists = """
        install(TARGETS app)
        install(DIRECTORY assets logs DESTINATION share)
        install(DIRECTORY DESTINATION var/captures)
        install(FILES device.pem DESTINATION etc)  # but not vendor.pem
        add_custom_target(forget COMMAND rm assets/vendor.pem)
    """
    files = dict.fromkeys(("assets/.env", "assets/vendor.pem", "device.pem"), KEY)
    folder = project(tmp_path, lists, **files, **{"assets/labels.txt": "cat", "logs/.gitkeep": ""})
    said = crossarm("-C", folder, "build").stderr
    assert "share/assets/vendor.pem (a key)" in said
    expected = {
        "bin/app",
        "etc/device.pem",
        "share/assets/labels.txt",
        "share/logs",
        "var/captures",
    }
    assert staged(folder) == expected
    with tarfile.open(bundled(folder)) as tar:
        assert tar.getmember("app-rpi4-debian12/stage/var/captures").isdir()


@pytest.mark.parametrize(
    ("lists", "data", "place"),
    [
        ("install(FILES other DESTINATION conf RENAME a)", "conf/a", "conf/a"),
        ("install(FILES other DESTINATION . RENAME conf)", "conf/a", "conf"),
        ("install(FILES other DESTINATION conf/a)", "conf/a", "conf/a"),
        ("install(FILES other DESTINATION bin RENAME app)", "other", "bin/app"),
        (
            "install(FILES other DESTINATION /usr/etc RENAME a)\n"
            "install(FILES conf/a DESTINATION etc)",
            "other",
            "etc/a",
        ),
    ],
)
def test_two_files_cannot_have_one_name(tmp_path, lists, data, place):
    folder = project(tmp_path, lists, f"data: [{data}]\n", other="other", **{"conf/a": "a"})
    assert f"would both be staged as {place}\n" in crossarm("-C", folder, "build", status=1).stderr


def test_an_installed_link_never_brings_a_file_of_this_machine(tmp_path):
    rules = """
        main:
        install:
        \tldconfig
        \tinstall -D main $(DESTDIR)$(PREFIX)/bin/app
        \tln -s $(PREFIX)/bin/app $(DESTDIR)$(PREFIX)/alias
        \tln -s /etc/passwd $(DESTDIR)$(PREFIX)/users
        \tln -s $(CURDIR)/main.c $(DESTDIR)$(PREFIX)/source
    """
    files = {"crossarm.yaml": MANIFEST, "main.c": "int main(void) {}\n", "Makefile": rules}
    crossarm("-C", write_files(tmp_path, files), "build")
    stage = stage_of(tmp_path, "rpi4")
    links = {path.name: str(path.readlink()) for path in stage.iterdir() if path.is_symlink()}
    assert links == {"alias": "bin/app", "users": "/etc/passwd"}
    assert (stage / "source").read_text() == files["main.c"]


def needs(folder, name):
    return read_elf(stage_of(folder, "rpi4") / name).needed


def test_a_plugins_runtime_follows_who_will_load_it(tmp_path):
    lists = "enable_language(CXX)\nadd_library(plugin {} plugin.cpp)\ninstall(TARGETS {})\n"
    module = lists.format("SHARED", "plugin DESTINATION lib")
    plugin = {"plugin.cpp": GREETER.format('extern "C" void start() {}')}
    crossarm("-C", project(tmp_path, module, **plugin), "build")
    assert staged(tmp_path) == {"lib/libplugin.so"}
    assert "libstdc++.so.6" not in needs(tmp_path, "lib/libplugin.so")

    crossarm("-C", project(tmp_path, module + "install(TARGETS app)"), "build")
    assert "lib/libstdc++.so.6" in staged(tmp_path)

    extension = {"plugin.cpp": GREETER.format('extern "C" void PyInit_plugin() {}')}
    crossarm("-C", write_files(tmp_path, extension), "build")
    assert "libstdc++.so.6" not in needs(tmp_path, "lib/libplugin.so")


def test_a_plugin_that_cannot_have_its_own_runtime_is_refused(tmp_path):
    lists = """
        enable_language(CXX)
        add_library(core SHARED core.cpp)
        add_library(plugin MODULE plugin.cpp)
        target_link_libraries(plugin core)
        install(TARGETS plugin DESTINATION lib)
    """
    files = {
        "core.cpp": GREETER.format(""),
        "plugin.cpp": 'void greet();\nextern "C" void start() { greet(); }\n',
    }
    said = crossarm("-C", project(tmp_path, lists, **files), "build", status=1).stderr
    assert "libplugin.so needs a newer libstdc++ than rpi4/debian12 has" in said
    assert "libcore.so has a C++ interface" in said
