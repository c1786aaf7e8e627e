"""Finding and reading prebuilt libraries, short of building on them."""

import hashlib
import os
import shutil
from pathlib import Path

import pytest

from orchestrator.config.manifest import parse_manifest
from orchestrator.config.targets import find_target
from orchestrator.contract.model import Allocator
from orchestrator.contract.version import Version
from orchestrator.host.errors import InputError, WorkError
from orchestrator.packages.prebuilt.inspection import inspect
from orchestrator.toolchain import gcc
from tests.support.context import context
from tests.support.projects import crossarm, shell, stage_of, write_files
from tests.support.server import serving
from tests.support.vendor import OLD_ABI, STATUS, snapshot, user_project, vendor_built


@pytest.fixture
def read(tmp_path, monkeypatch, arm_tools):
    monkeypatch.setenv("CROSSARM_HOME", str(tmp_path / "home"))

    def read(entry, target="rpi4"):
        text = f"name: app\nprebuilt:\n  vendor: {entry}\n"
        manifest = parse_manifest(text.encode(), tmp_path)
        return inspect(manifest.prebuilts[0], manifest, find_target(target), context())

    return read


@pytest.fixture(scope="module")
def release(tmp_path_factory, arm_tools):
    folder = tmp_path_factory.mktemp("release") / "sdk-1.0"
    library = vendor_built(arm_tools, folder, STATUS, "libtensor.so.1", OLD_ABI)
    library.with_name("libtensor.so").symlink_to(library.name)
    return folder


def packed(release, folder, form):
    if form == "deb":
        shutil.copytree(release, folder / "root/usr", symlinks=True)
        shutil.make_archive(folder / "data", "xztar", folder / "root")
        (folder / "debian-binary").write_text("2.0\n")
        with (folder / "sdk.deb").open("wb") as deb:
            deb.write(b"!<arch>\n")
            for name in ("debian-binary", "data.tar.xz"):
                body = (folder / name).read_bytes()
                deb.write(f"{name:16}{0:<12}{0:<6}{0:<6}{644:<8}{len(body):<10}`\n".encode())
                deb.write(body + b"\n" * (len(body) % 2))
        return folder / "sdk.deb"
    kind = "zip" if form == "whl" else form
    archive = Path(shutil.make_archive(folder / "sdk", kind, release.parent, release.name))
    return archive.rename(folder / "sdk-1.0-py3-none-any.whl") if form == "whl" else archive


def assert_is_the_release(found):
    assert [library.name for library in found.linked] == ["tensor"]
    assert list(found.headers.files) == [Path("tensor.h")]
    assert found.demands.cxx11_abi.value is False


def test_a_folder_is_read_and_left_alone(read, release):
    before = snapshot(release)
    assert_is_the_release(read(release))
    assert snapshot(release) == before


@pytest.mark.parametrize("form", ["gztar", "zip", "whl", "deb"])
def test_an_archive_is_read_from_a_path_or_a_url(read, release, tmp_path, form):
    archive = packed(release, tmp_path, form)
    sha256 = hashlib.sha256(archive.read_bytes()).hexdigest()
    with serving({f"/{archive.name}": archive.read_bytes()}) as (address, _):
        assert_is_the_release(
            read(f"{{url: '{address}/{archive.name}', sha256: {sha256.upper()}}}")
        )
    assert_is_the_release(read(f"{{path: {archive.name}, sha256: {sha256}}}"))


def test_one_library_can_take_its_headers_from_elsewhere(read, release):
    entry = f"{{path: {release}/lib/libtensor.so.1, headers: {release}/include}}"
    assert_is_the_release(read(entry))
    assert "no headers" in read(f"{release}/lib").warnings[0]


@pytest.mark.parametrize(
    ("entry", "target", "kind", "says"),
    [
        ("absent", "rpi4", InputError, "crossarm.yaml:3: prebuilt.vendor: there is no absent"),
        ("empty", "rpi4", InputError, "is empty"),
        ("hollow", "rpi4", InputError, "lib/libx.so is empty"),
        ("lfs", "rpi4", InputError, "Git LFS"),
        ("cut.tar.gz", "rpi4", InputError, "cut.tar.gz"),
        ("{path: sdk, libraries: tensr}", "rpi4", InputError, 'did you mean "tensor"'),
        ("{path: {aarch64: sdk}}", "rpi3/debian12-armhf", InputError, "no entry for rpi3"),
        ("sdk", "rpi3/debian12-armhf", WorkError, "is for aarch64"),
        (f"{{path: sdk.tar.gz, sha256: {'a' * 64}}}", "rpi4", WorkError, "wrong checksum"),
    ],
)
def test_a_prebuilt_that_cannot_serve_gets_a_clear_error(
    read, release, tmp_path, entry, target, kind, says
):
    shutil.copytree(release, tmp_path / "sdk")
    (tmp_path / "empty").mkdir()
    pointer = "version https://git-lfs.example/spec/v1\n"
    write_files(tmp_path, {"hollow/lib/libx.so": "", "lfs/lib/libx.so": pointer})
    (tmp_path / "cut.tar.gz").write_bytes(packed(release, tmp_path, "gztar").read_bytes()[:900])
    (tmp_path / "home").mkdir()
    before = {k: v for k, v in snapshot(tmp_path).items() if "home" not in k.parts}
    with pytest.raises(kind) as error:
        read(entry, target)
    assert says in f"{error.value.message} {error.value.hint}"
    assert {k: v for k, v in snapshot(tmp_path).items() if "home" not in k.parts} == before


def test_a_c_interface_constrains_no_layout(read, arm_tools, tmp_path):
    source = (
        '#include <string>\nextern "C" int size(char *s) { return (s + std::string("x")).size(); }'
    )
    vendor_built(arm_tools, tmp_path / "sdk", {"c.cpp": source}, "libsize.so", OLD_ABI)
    demands = read("sdk").demands
    assert (demands.cxx11_abi, demands.debug_containers, demands.defines) == (None, None, None)


def test_a_string_abi_that_cannot_be_told_is_said(read, arm_tools, tmp_path):
    vendor_built(arm_tools, tmp_path / "sdk", {"a.cpp": "int one() { return 1; }"}, "libone.so")
    assert "could not be told" in read("sdk").notes[0]


def test_a_selected_library_brings_the_ones_it_needs(read, arm_tools, tmp_path):
    sdk = tmp_path / "sdk"
    helper = vendor_built(arm_tools, sdk, {"h.c": "int h;"}, "private/libhelp-0a1b2c3d.so.1")
    vendor_built(arm_tools, sdk, {"u.c": "int u;"}, "libunused.so")
    source = {"a.c": "extern int h; int a(void) { return h; }"}
    vendor_built(arm_tools, sdk, source, "liba.so", link_flags=[helper])
    found = read("{path: sdk, libraries: [a]}")
    assert [library.name for library in found.linked] == ["a"]
    assert [library.name for library in found.loaded] == ["a", "help"]


@pytest.mark.parametrize("name", ["libnew.so", "libnew.a"])
def test_the_glibc_that_it_needs_is_read_even_from_an_archive(
    arm_tools, tmp_path, monkeypatch, name, request
):
    sysroot = gcc.sysroot(find_target("rpi4").arch, Version((2, 39)), context())
    source = "#define _GNU_SOURCE\n#include <stdlib.h>\nlong f(char *s) { return strtol(s, 0, 0); }"
    vendor_built(arm_tools, tmp_path / "sdk", {"f.c": source}, name, f"--sysroot={sysroot}")
    assert request.getfixturevalue("read")("sdk").demands.glibc.value == Version((2, 38))


FLAVOURS = {
    "android-arm64-v8.2-a-neon": "'arch': 'arm64-v8.2-a', 'os': 'android', 'neon': '1'",
    "linux-arm64-v8.2-a-neon": "'arch': 'arm64-v8.2-a', 'neon': '1', 'opencl': '0'",
    "linux-arm64-v8.2-a-sve-neon": "'arch': 'arm64-v8.2-a-sve', 'neon': '1', 'opencl': '0'",
    "linux-arm64-v8.2-a-sve2-neon": "'arch': 'arm64-v8.2-a-sve2', 'neon': '1', 'opencl': '0'",
    "linux-arm64-v8a-cl": "'arch': 'arm64-v8a', 'neon': '0', 'opencl': '1'",
    "linux-arm64-v8a-neon": "'arch': 'arm64-v8a', 'neon': '1', 'opencl': '0', 'debug': '0'",
    "linux-arm64-v8a-neon-asserts": "'arch': 'arm64-v8a', 'neon': '1', 'asserts': '1'",
    "linux-arm64-v8a-neon-cl": "'arch': 'arm64-v8a', 'neon': '1', 'opencl': '1'",
    "linux-arm64-v8a-neon-debug": "'arch': 'arm64-v8a', 'neon': '1', 'debug': '1'",
}


@pytest.fixture(scope="module", params=["embedded options", "names alone"])
def flavours(request, tmp_path_factory, arm_tools):
    """Laid out as Arm's own releases are."""
    folder = tmp_path_factory.mktemp("flavours") / "arm_compute-v20.02-bin-linux"
    write_files(folder, {"arm_compute/core/Types.h": "", "include/half/half.hpp": ""})
    for name, options in FLAVOURS.items():
        text = f"arm_compute_version=v20.02 Build options: {{{options}}} Git hash=unknown"
        source = f'const char v[] = "{text if request.param == "embedded options" else ""}";'
        vendor_built(arm_tools, folder, {"v.c": source}, f"{name}/libarm_compute.so")
    return folder


@pytest.mark.parametrize(
    ("target", "chosen"),
    [
        ("rpi4", "linux-arm64-v8a-neon"),
        ("rpi5", "linux-arm64-v8.2-a-neon"),
        ("graviton3", "linux-arm64-v8.2-a-sve-neon"),
    ],
)
def test_the_best_flavour_for_the_board_is_picked_with_a_reason(read, flavours, target, chosen):
    found = read(flavours, target)
    assert [library.shown for library in found.linked] == [f"lib/{chosen}/libarm_compute.so"]
    assert chosen in found.notes[0]
    assert "android" in found.notes[0]
    assert {Path("arm_compute/core/Types.h"), Path("half/half.hpp")} <= found.headers.files.keys()
    assert found.recipe.name == "acl"


def test_the_manifest_can_name_a_flavour(read, flavours):
    found = read(f"{{path: {flavours}, flavour: linux-arm64-v8a-neon-cl}}")
    assert found.linked[0].folder.name == "linux-arm64-v8a-neon-cl"
    with pytest.raises(InputError, match="none of"):
        read(f"{{path: {flavours}, flavour: neon-gl}}")


def test_acls_version_is_reported_and_held_against_its_headers(read, arm_tools, tmp_path):
    text = "arm_compute_version=v24.04 Build options: {'neon': '1'} Git hash=unknown"
    vendor_built(arm_tools, tmp_path / "sdk", {"v.c": f'const char v[] = "{text}";'}, "libacl.so")
    for version in ("24.04", "24.11"):
        files = {"arm_compute/Acl.h": "", "SConscript": f'VERSION = "v{version}"\n'}
        write_files(tmp_path / version.replace(".", ""), files)
    same, other = (read(f"{{path: sdk, headers: '{name}'}}") for name in ("2404", "2411"))
    assert same.notes == ("ACL v24.04, built with neon=1",)
    assert not same.warnings
    assert "ACL 24.04, but the headers are 24.11" in other.warnings[0]


def test_a_wheel_comes_through_pip(read, release, tmp_path, monkeypatch):
    name = "sdk-1.0-py3-none-manylinux2014_aarch64.whl"
    contents = shutil.copytree(release, tmp_path / "wheel/sdk")
    metadata = {"METADATA": "Metadata-Version: 2.1\nName: sdk\nVersion: 1.0\n", "RECORD": ""}
    write_files(contents.parent / "sdk-1.0.dist-info", metadata | {"WHEEL": "Wheel-Version: 1.0\n"})
    (tmp_path / "index").mkdir()
    wheel = Path(shutil.make_archive(tmp_path / "w", "zip", contents.parent))
    sha256 = shell("sha256sum", wheel.rename(tmp_path / "index" / name)).stdout.split()[0]
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path / "index"))
    assert_is_the_release(read(f"{{wheel: {name}, sha256: {sha256}}}"))


def test_of_several_versions_the_linkers_choice_is_taken(read, arm_tools, tmp_path):
    for version in (1, 2):
        vendor_built(arm_tools, tmp_path / "sdk", {"v.c": "int v;"}, f"libv.so.{version}")
    with pytest.raises(InputError, match="several versions of v"):
        read("sdk")
    (tmp_path / "sdk/lib/libv.so").symlink_to("libv.so.2")
    assert [library.soname for library in read("sdk").linked] == ["libv.so.2"]


def test_split_folders_are_not_flavours(read, arm_tools, tmp_path):
    for name in ("a-copy/libv.so", "archives/libv.a", "shared/libv.so", "shared/libw.so"):
        vendor_built(arm_tools, tmp_path / "sdk", {"v.c": "int v;"}, name)
    assert [each.shown for each in read("sdk").linked] == [
        "lib/shared/libv.so",
        "lib/shared/libw.so",
    ]


def test_linked_header_folders_count_and_loops_do_not(read, release, tmp_path):
    sdk = write_files(shutil.copytree(release, tmp_path / "sdk"), {"include/arch/x.h": ""})
    for name, target in (("alias", "arch"), ("up", ".."), ("loop", "loop")):
        (sdk / "include" / name).symlink_to(target)
    assert set(map(str, read("sdk").headers.files)) == {"tensor.h", "arch/x.h", "alias/x.h"}


def test_a_vendors_copy_of_an_allocator_gives_way_to_the_recipes(read, arm_tools, tmp_path):
    heap = vendor_built(arm_tools, tmp_path / "sdk", {"j.c": "int j;"}, "libjemalloc.so.2")
    vendor_built(arm_tools, tmp_path / "sdk", {"v.c": "int v;"}, "libv.so", link_flags=[heap])
    found = read("sdk")
    assert [library.name for library in found.loaded] == ["v"]
    assert found.demands.allocator.value is Allocator.JEMALLOC


def test_a_library_in_several_parts_is_one_prebuilt(read, arm_tools, tmp_path):
    base = vendor_built(
        arm_tools, tmp_path / "base", {"b.c": "int b;", "include/b.h": ""}, "libb.so"
    )
    sources = {"a.c": "extern int b; int *a = &b;", "include/a.h": "", "include/old/a.h": ""}
    vendor_built(arm_tools, tmp_path / "sdk", sources, "liba.so", link_flags=[base])
    found = read("{path: sdk, with: base, libraries: a}")
    assert [library.name for library in found.loaded] == ["a", "b"]
    assert set(map(str, found.headers.files)) == {"a.h", "b.h", "old/a.h"}
    chosen = read("{path: sdk, with: base, headers: {files: ['?.h']}}").headers.files
    assert set(map(str, chosen)) == {"a.h", "b.h"}


@pytest.mark.parametrize(
    ("settings", "says"),
    [
        ("plugins: tensr", 'did you mean "tensor"'),
        ("plugins: '*'", "none is left to link"),
        ("always_link: other", 'matches "other"'),
        ("headers: {files: absent.h}", 'no header matches "absent.h"'),
        ("with: absent", "there is no absent"),
    ],
)
def test_a_pattern_that_finds_nothing_is_an_error(read, release, settings, says):
    with pytest.raises(InputError, match=r"crossarm\.yaml:3") as error:
        read(f"{{path: {release}, {settings}}}")
    assert says in f"{error.value.message} {error.value.hint}"


def test_plugins_are_staged_unlinked_and_a_library_can_be_always_linked(arm_tools, tmp_path):
    sdk = tmp_path / "sdk"
    greeting = '#include <stdio.h>\n__attribute__((constructor)) static void hi() { puts("NAME"); }'
    helper = vendor_built(arm_tools, sdk, {"h.c": "int h;"}, "libhelper.so.1")
    for name in ("libregistry.so", "libunused.so", "plugins/libcpu.so.1", "plugins/libgpu.so.2"):
        source = {"a.c": greeting.replace("NAME", name) + "extern int h; int *used = &h;"}
        vendor_built(arm_tools, sdk, source, name, link_flags=[helper])
    (sdk / "lib/plugins/libcpu.so").symlink_to("libcpu.so.1")
    manifest = """prebuilt:
      vendor:
        path: sdk
        libraries: [registry, unused]
        always_link: registry
        plugins: [libcpu.so, "g*"]
        cmake_aliases: [sdk::runtime::c, vendor::vendor]
    """
    main = """
        #include <dlfcn.h>
        int main() { return !dlopen("libcpu.so", RTLD_NOW) || !dlopen("libgpu.so.2", RTLD_NOW); }
    """
    links = "target_link_libraries(app sdk::runtime::c dl)\n"
    links += "target_link_options(app BEFORE PRIVATE -Wl,--as-needed)"
    user_project(tmp_path, manifest, main, suffix="c", extra=links)
    greeted = crossarm("-C", tmp_path, "run").stdout.split()
    assert greeted == ["libregistry.so", "plugins/libcpu.so.1", "plugins/libgpu.so.2"]
    assert (stage_of(tmp_path, "rpi4") / "lib/libcpu.so").is_file()


def test_without_a_list_every_library_but_the_plugins_is_linked(read, arm_tools, tmp_path):
    for name in ("libcore.so", "libcpu_plugin.so"):
        vendor_built(arm_tools, tmp_path / "sdk", {"v.c": "int v;"}, name)
    found = read("{path: sdk, plugins: '*_plugin'}")
    assert [library.name for library in found.linked] == ["core"]
    assert [library.name for library in found.loaded] == ["core", "cpu_plugin"]


@pytest.mark.parametrize(
    ("entry_point", "texts", "header", "runtime"),
    [
        ("TfLiteVersion", "2.3.0 2.21.0-dev0+own 25.9.23", "", ("litert", "2.21.0")),
        ("TfLiteVersion", "25.9.23", "", None),
        ("get_openvino_version", "2024.6.0-17404-4c0f47d2335-x", "", ("openvino", "2024.6.0")),
        ("TVMBackendParallelLaunch", "0.8.0", '#define TVM_VERSION "0.26.1"', ("tvm", "0.26.1")),
        ("other", "2.21.0", '#define TVM_VERSION "0.26.1"', None),
    ],
)
def test_a_runtime_is_known_by_its_contents(
    read, arm_tools, tmp_path, entry_point, texts, header, runtime
):
    strings = "".join(rf"\0{text}" for text in texts.split()).replace(r"\0", r"\000")
    sources = {"r.c": f'const char *{entry_point}() {{ return "{strings}"; }}'}
    vendor_built(arm_tools, tmp_path / "sdk", sources | {"include/tvm/base.h": header}, "libr.so")
    assert read("sdk").runtime == runtime


def test_onnxruntimes_headers_may_be_older_but_not_newer(read, arm_tools, tmp_path):
    write_files(tmp_path, {"map": "VERS_1.21.1 { global: *; };"})
    versioned = f"-Wl,--version-script={tmp_path}/map"
    vendor_built(arm_tools, tmp_path / "sdk", {"r.c": "int OrtGetApiBase;"}, "libr.so", versioned)
    for api, warnings in ((9, 0), (21, 0), (22, 1)):
        header = f"#define ORT_API_VERSION {api}\n"
        write_files(tmp_path, {"sdk/include/onnxruntime_c_api.h": header})
        found = read("sdk")
        assert (found.runtime, len(found.warnings)) == (("onnxruntime", "1.21.1"), warnings)
    assert "the headers are 1.22's" in found.warnings[0]


def test_a_copy_of_onetbb_asks_for_no_string_abi(read, arm_tools, tmp_path):
    source = """
        #include <string>
        namespace tbb::detail::r1 { int size(char *s) { return (s + std::string("x")).size(); } }
    """
    vendor_built(arm_tools, tmp_path / "sdk", {"t.cpp": source}, "libtasks.so", OLD_ABI)
    vendor_built(arm_tools, tmp_path / "sdk", STATUS, "libtensor.so")
    assert read("sdk").demands.cxx11_abi.value is True
    assert read("{path: sdk, libraries: tasks}").demands.cxx11_abi is None


@pytest.fixture
def split(release, tmp_path):
    """As Debian splits a library: `run` has the file, and `dev` the headers and a link."""
    shutil.copytree(release / "include", tmp_path / "dev/usr/include")
    for part in ("dev", "run"):
        (tmp_path / part / "usr/lib").mkdir(parents=True)
    shutil.copy(release / "lib/libtensor.so.1", tmp_path / "run/usr/lib")
    (tmp_path / "dev/usr/lib/libtensor.so").symlink_to("libtensor.so.1")
    return tmp_path


@pytest.mark.parametrize("entry", ["{path: dev, with: run}", "{path: run, with: dev}"])
def test_a_part_may_hold_only_headers_and_links(read, split, entry):
    assert_is_the_release(read(entry))


@pytest.mark.parametrize(
    ("entry", "says", "fix"),
    [
        ("dev", "is a link to libtensor.so.1, which is not there", "prebuilt.vendor.with"),
        ("{path: dev, with: dev}", "dev holds no library", "prebuilt.vendor.with"),
        ("{path: [dev, run]}", "not a list", "'with'"),
        ("{path: {aarch64: [dev, run]}}", "not a list", "'with'"),
        ("{path: run, with: notes}", "notes holds no library", "name a folder"),
        ("{path: run, with: hollow}", "libx.so is empty", "name a folder"),
    ],
)
def test_parts_that_do_not_make_a_library_say_what_is_missing(read, split, entry, says, fix):
    write_files(split, {"notes/README": "", "hollow/include/x.h": "", "hollow/lib/libx.so": ""})
    with pytest.raises(InputError) as error:
        read(entry)
    assert says in error.value.message
    assert fix in error.value.hint


def test_an_archive_that_stands_in_for_a_missing_shared_library_is_noted(read, split, arm_tools):
    vendor_built(arm_tools, split / "dev/usr", {"t.c": "int t;"}, "libtensor.a")
    (note,) = read("dev").notes
    assert note.startswith("libtensor.a is linked, as libtensor.so is a link to libtensor.so.1")
    whole = read("{path: dev, with: run}")
    assert [each.path.name for each in whole.linked] == ["libtensor.so.1"]
    assert whole.notes == ()
