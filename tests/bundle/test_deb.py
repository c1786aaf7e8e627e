"""What `bundle --deb` writes, as dpkg reads it, and what bundles leave out or to the board."""

import json
import shutil
import zipfile

import pytest
from debian.deb822 import Deb822

from orchestrator.bundle.deb import archive
from orchestrator.host.outputs import OutputState
from tests.support.bundles import bundled, contents
from tests.support.projects import Staged, crossarm, shell, write_files
from tests.support.tools import require_tool
from tests.support.vendor import vendor_built

SOURCES = {
    "Makefile": """
        app: main.c libpart.a
        \t$(CC) $(CFLAGS) main.c -o app $(LDFLAGS) $(MORE)
        libpart.a: main.c
        \t$(CC) $(CFLAGS) -Dmain=part -c main.c -o part.o && $(AR) rc $@ part.o
        install: app
        \tinstall -D app $(DESTDIR)$(PREFIX)/bin/app
        \tinstall -D libpart.a $(DESTDIR)$(PREFIX)/lib/libpart.a
        \tinstall -D main.c $(DESTDIR)$(PREFIX)/include/part.h
        \tinstall -D main.c $(DESTDIR)$(PREFIX)/lib/pkgconfig/part.pc
        \tinstall -D main.c $(DESTDIR)$(PREFIX)/lib/cmake/part/partConfig.cmake
        \tinstall -D main.c $(DESTDIR)$(PREFIX)/share/kernels/blur.h
        \tinstall -D where $(DESTDIR)$(PREFIX)/bin/where
    """,
    "where": '#!/bin/sh\ndirname "$0"\n',
    "main.c": """
        #include <stdio.h>
        #include <sys/random.h>
        int main(void) { char byte; printf("%d", (int)getrandom(&byte, 1, 0)); }
    """,
    "include/wanted.h": "",
}
MANIFEST = r"""
    name: My_App
    version: v1.2-rc1
    targets: [rpi4]
    data: [include/wanted.h]
    bundle: {depends: [jq]}
    deb:
      description: "100% \"sure\" \\\n\nEssential: yes\n.\n# naïve"
      maintainer: Zoë O'Neil <zoe@example.com>
    service:
      command: [app, "a b", "$HOME %h \\ \" ;", "one\nUser=root"]
      environment: {GREETING: "50% $x \"y\""}
"""


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    return write_files(tmp_path_factory.mktemp("app"), SOURCES | {"crossarm.yaml": MANIFEST})


@pytest.fixture(scope="module")
def deb(project):
    return bundled(project, "--deb")


@pytest.fixture(scope="module")
def unpacked(deb, tmp_path_factory):
    folder = tmp_path_factory.mktemp("unpacked") / "root"
    shell(require_tool("dpkg-deb"), "--raw-extract", deb, folder)
    return folder


def test_the_control_file_holds_the_users_text_as_text(deb, unpacked):
    fields = Deb822(shell("dpkg-deb", "--field", deb).stdout)
    assert deb.name == "my-app_1.2~rc1_rpi4-debian12_arm64.deb"
    assert (fields["Package"], fields["Version"]) == ("my-app", "1.2~rc1")
    assert fields["Depends"] == "jq, libc6 (>= 2.25)"  # that of getrandom
    assert fields["Maintainer"] == "Zoë O'Neil <zoe@example.com>"
    assert fields["Description"].startswith('100% "sure" \\\n Essential: yes\n .\n # naïve\n .\n')
    assert "Debian 12" in " ".join(fields["Description"].split())
    assert "Essential" not in fields
    shell("md5sum", "--check", "--strict", "DEBIAN/md5sums", cwd=unpacked)
    for script in ("preinst", "postinst", "prerm", "postrm"):
        shell("sh", "-n", unpacked / "DEBIAN" / script)


def test_the_stage_is_in_opt_without_what_only_a_compiler_needs(unpacked):
    top = unpacked / "opt/my-app"
    files = {str(path.relative_to(top)) for path in top.rglob("*") if path.is_file()}
    assert files == {"bin/app", "bin/where", "include/wanted.h", "share/kernels/blur.h"}
    assert str((unpacked / "usr/bin/app").readlink()) == "/opt/my-app/bin/app"
    assert Staged(top, "rpi4").run(program="app").stdout == b"1"
    script = unpacked / "usr/bin/where"
    assert script.read_text().endswith('exec /opt/my-app/bin/where "$@"\n')
    assert script.stat().st_mode & 0o111
    sbom = json.loads((unpacked / "usr/share/doc/my-app/sbom.cdx.json").read_text())
    assert {each["name"] for each in sbom["metadata"]["component"]["components"]} == files


def test_the_unit_quotes_the_users_text(unpacked):
    lines = (unpacked / "lib/systemd/system/my-app.service").read_text().splitlines()
    arguments = r'"a b" "$$HOME %%h \\ \" ;" "one\x0aUser=root"'
    assert f"ExecStart=/opt/my-app/bin/app {arguments}" in lines
    assert r'Environment="GREETING=50%% $x \"y\""' in lines
    assert [each for each in lines if "User=" in each[:12]] == ["DynamicUser=yes", "User=_my-app"]


def test_another_folder_and_umask_give_the_same_bytes(deb, tmp_path):
    project = write_files(tmp_path / "else where", SOURCES | {"crossarm.yaml": MANIFEST})
    again = bundled(project, "--deb", env={"TZ": "Asia/Tokyo", "LC_ALL": "C"}, umask=0o077)
    assert again.read_bytes() == deb.read_bytes()


def test_only_an_unchanged_package_of_crossarms_is_replaced(project, deb, unpacked, tmp_path):
    assert archive.recognise(deb)[0] is OutputState.OWN
    content, copy = deb.read_bytes(), tmp_path / deb.name
    for changed in (content + b"signature", content[:-9], content[:-99] + b"?" * 99, content[:70]):
        copy.write_bytes(changed)
        assert archive.recognise(copy)[0].is_refused
    shell("dpkg-deb", "--build", "-Zgzip", unpacked, copy)
    said = crossarm("-C", project, "bundle", "--deb", "-o", tmp_path, status=2).stderr
    assert "left alone" in said


def test_a_tarball_can_leave_the_same_out_and_says_what_to_install(project):
    done = crossarm("-C", project, "bundle", "--runtime-only", "--format", "json")
    (made,) = json.loads(done.stdout)["bundles"]
    files = contents(project / "dist/My_App-rpi4-debian12-runtime.tar.gz")
    assert "stage/lib/libpart.a" not in files
    assert (project / "build/rpi4-debian12/stage/lib/libpart.a").exists()
    for text in (done.stderr, made["board"]["install"], files["DEPENDS.txt"].decode()):
        assert "sudo apt install jq libc6" in text


@pytest.mark.parametrize("target", ["graviton2/rhel9", "imx8mp/yocto-scarthgap"])
def test_a_system_without_apt_is_refused_before_the_build(tmp_path, target):
    project = write_files(tmp_path, SOURCES | {"crossarm.yaml": MANIFEST})
    said = crossarm("-C", project, "bundle", "--deb", "--target", target, status=2).stderr
    assert "not known to have apt" in said
    assert not (project / "build").exists()


@pytest.mark.long
def test_a_library_of_no_known_package_stops_it_until_the_manifest_names_one(tmp_path, arm_tools):
    library = vendor_built(arm_tools, tmp_path / "v", {"v.c": "int gpu;"}, "libgpu.so.1")
    project = write_files(tmp_path / "app", SOURCES)
    shutil.copy(library, project / "stub")
    manifest = (
        "name: app\ntargets: rpi4\nbuild: {variables: {MORE: '-Wl,--no-as-needed stub'}}\n"
        "audit: {waivers: [{rule: missing-library, file: bin/app, reason: It is there.}]}\n"
    )
    write_files(project, {"crossarm.yaml": manifest})
    assert "libgpu.so.1, for bin/app" in crossarm("-C", project, "bundle", "--deb", status=2).stderr
    assert not list(project.glob("dist/*"))
    assert b"libgpu.so.1, for bin/app" in contents(bundled(project))["DEPENDS.txt"]
    for package, expected in (("gpu1 (>= 5)", "gpu1 (>= 5), libc6"), ("none", "libc6")):
        named = f"bundle: {{provided_by: {{libgpu.so.1: {package}}}}}"
        write_files(project, {"crossarm.yaml": manifest + named})
        field = shell("dpkg-deb", "--field", bundled(project, "--deb"), "Depends").stdout
        assert field == f"{expected} (>= 2.25)\n"


@pytest.mark.long
@pytest.mark.parametrize(
    ("more", "status", "words"),
    [
        ("service: {environment: {KEY: '${API_TOKEN}'}}", 1, "looks like a secret"),
        ("service: other --fast", 2, "the service has nothing to start"),
        ("deb: {commands: [ap]}", 2, 'no program "bin/ap"'),
        ("deb: {name: libc6}", 2, "a package that it needs itself"),
        ("python: {version: '3.12'}\nbuild: {system: make}", 2, "python3.12, for bin/python"),
    ],
)
def test_no_package_is_written_that_would_be_wrong(tmp_path, more, status, words):
    write_files(tmp_path, SOURCES | {"crossarm.yaml": f"name: app\ntargets: rpi4\n{more}\n"})
    env = {"API_TOKEN": "Zx81kQp0Lm4Vt7Rb2Yw9"}
    assert words in crossarm("-C", tmp_path, "bundle", "--deb", env=env, status=status).stderr
    assert not list(tmp_path.glob("dist/*"))


@pytest.mark.long
def test_the_sbom_tells_the_boards_packages_from_those_linked_in_and_the_rest(tmp_path):
    main = """
        #include <lzma.h>
        #include <png.h>
        int main(void) { return !png_access_version_number() + !lzma_version_number(); }
    """
    manifest = """
        name: app
        targets: rpi4
        sysroot: {packages: [libpng-dev, liblzma-dev, libbz2-dev]}
        build: {variables: {MORE: "-lpng -l:liblzma.a"}}
    """
    write_files(tmp_path, SOURCES | {"main.c": main, "crossarm.yaml": manifest})
    files = contents(bundled(tmp_path))
    assert b"sudo apt install libc6 libpng16-16\n" in files["DEPENDS.txt"]
    assert b"libpng16-16 (>= 1.6.2-1)\n" in files["DEPENDS.txt"]
    sbom = json.loads(files["sbom.cdx.json"])
    providers = {
        each["name"]: next(p["value"] for p in each["properties"] if "provided-by" in p["name"])
        for each in sbom["components"]
    }
    assert providers["libpng16-16"] == providers["zlib1g"] == "board"
    assert providers["liblzma-dev"] == "bundle"
    assert providers["libbz2-dev"] == providers["liblzma5"] == "build machine"
    needs = {each["ref"]: each["dependsOn"] for each in sbom["dependencies"]}
    assert "sysroot:zlib1g" in set(needs["sysroot:libpng16-16"]) - set(needs["application:app"])
    assert {name for names in needs.values() for name in names} <= needs.keys()


@pytest.mark.long
def test_a_wheels_optional_back_end_is_named_and_its_commands_stay_off_path(tmp_path, arm_tools):
    gpu = vendor_built(arm_tools, tmp_path / "gpu", {"v.c": "int gpu;"}, "libgpu.so.1")
    write_files(tmp_path, {"back.c": "extern int gpu; int back(void) { return gpu; }"})
    flags = ("-shared", "-fPIC", "-Wl,-z,max-page-size=65536")
    shell(arm_tools.cc, *flags, "back.c", gpu, "-o", "libback.so", cwd=tmp_path)
    tag = "py3-none-manylinux_2_17_aarch64"
    info = {
        "METADATA": "Metadata-Version: 2.1\nName: engine\nVersion: 1\n",
        "WHEEL": f"Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: {tag}\n",
        "entry_points.txt": "[console_scripts]\ntool = engine:main\n",
        "RECORD": "",
    }
    manifest = f"name: app\ntargets: rpi4\npython: {{requires: [./engine-1-{tag}.whl]}}\n"
    project = write_files(tmp_path / "app", {"crossarm.yaml": manifest})
    with zipfile.ZipFile(project / f"engine-1-{tag}.whl", "w") as wheel:
        wheel.write(tmp_path / "libback.so", "engine/libback.so")
        wheel.writestr("engine/__init__.py", "def main(): pass")
        for name, text in info.items():
            wheel.writestr(f"engine-1.dist-info/{name}", text)
    said = crossarm("-C", project, "bundle", "--deb").stderr
    assert "warning: Depends has no package for libgpu.so.1" in said
    assert "it puts app-python on PATH" in said
