"""Programs built against a sysroot, audited against it and run on it."""

import shutil

import pytest

from orchestrator.config.sysroots import PackageRoot, debian_archive
from orchestrator.contract.target import Arch
from orchestrator.host.errors import WorkError
from orchestrator.packages import debian
from orchestrator.packages.sysroot.install import install
from tests.support import apt
from tests.support.apt import Link, Package
from tests.support.context import context
from tests.support.projects import crossarm, stage_of, write_files
from tests.support.server import serving
from tests.support.vendor import snapshot, vendor_built

LIB = "usr/lib/aarch64-linux-gnu"
OPENCV = {
    "crossarm.yaml": "name: app\ntargets: rpi4\nsysroot: {packages: [libopencv-imgproc-dev]}\n",
    "CMakeLists.txt": """
        cmake_minimum_required(VERSION 3.21)
        project(app CXX)
        find_path(HEADERS opencv2/imgproc.hpp PATH_SUFFIXES opencv4 REQUIRED)
        find_library(CORE opencv_core REQUIRED)
        add_executable(app main.cpp)
        target_include_directories(app PRIVATE ${HEADERS})
        target_link_libraries(app opencv_imgproc ${CORE})
    """,
    "main.cpp": """
        #include <iostream>
        #include <opencv2/imgproc.hpp>
        int main() {
            cv::Mat image = cv::Mat::zeros(9, 9, CV_8U), blurred;
            image.at<uchar>(4, 4) = 90;
            cv::blur(image, blurred, {3, 3});
            std::cout << cv::countNonZero(blurred) << " " << int(blurred.at<uchar>(3, 5));
        }
    """,
}
CAMERA_USER = {
    "main.c": """
        #include <camera.h>
        #include <stdio.h>
        #include <vendor.h>
        int main(void) { printf("%d %d", frames(), vendor()); }
    """,
    "CMakeLists.txt": """
        cmake_minimum_required(VERSION 3.21)
        project(app C)
        find_package(PkgConfig REQUIRED)
        pkg_check_modules(BOTH REQUIRED IMPORTED_TARGET camera vendor)
        find_package(Camera REQUIRED)
        add_executable(app main.c)
        target_link_libraries(app PkgConfig::BOTH ${Camera_LIBRARIES})
    """,
    "meson.build": """
        project('app', 'c')
        executable('app', 'main.c', dependencies: [dependency('camera'), dependency('vendor')])
    """,
}


@pytest.mark.toolchains
def test_a_program_on_debians_opencv_runs(tmp_path):
    write_files(tmp_path, OPENCV)
    assert crossarm("-C", tmp_path, "run").stdout == "9 10"
    assert not list(stage_of(tmp_path, "rpi4").rglob("*opencv*"))


@pytest.fixture
def camera(tmp_path, arm_tools):
    """A library's files as its package has them; and a prebuilt, to be found beside it."""
    vendor = {"include/vendor.h": "int vendor(void);", "v.c": "int vendor(void) { return 1; }"}
    vendor_built(arm_tools, tmp_path / "app/vendor", vendor, "libvendor.so")
    source = {"camera.c": "int frames(void) { return 30; }"}
    library = vendor_built(arm_tools, tmp_path / "camera", source, "libcamera.so.0")
    return {
        f"{LIB}/libcamera.so.0": library.read_bytes(),
        f"{LIB}/libcamera.so": Link(f"/{LIB}/libcamera.so.0"),
        "usr/include/camera-0/camera.h": "int frames(void);\n",
        f"{LIB}/pkgconfig/camera.pc": "Name: camera\nDescription: A camera\nVersion: 1\n"
        f"Cflags: -I/usr/include/camera-0\nLibs: -L/{LIB} -lcamera\n",
        f"{LIB}/cmake/Camera/CameraConfig.cmake": f'set(Camera_LIBRARIES "/{LIB}/libcamera.so")\n',
    }


def camera_project(folder, more):
    manifest = f"name: app\ntargets: rpi4\nprebuilt: {{vendor: {{path: vendor}}}}\n{more}\n"
    return write_files(folder / "app", CAMERA_USER | {"crossarm.yaml": manifest})


@pytest.mark.system
def test_a_repository_with_its_own_key_beside_debian(tmp_path, camera):
    key = apt.new_key()
    package = Package("libcamera-dev", camera, fields={"Depends": "libc6 (>= 2.34), zlib1g"})
    with serving(apt.repository([package], key, suite="bookworm")) as (address, _):
        repository = f"{{url: '{address}', key: camera.asc}}"
        project = camera_project(
            tmp_path, f"sysroot: {{packages: libcamera-dev, repositories: [{repository}]}}"
        )
        write_files(project, {"camera.asc": apt.public(key)})
        crossarm("-C", project, "build")
    assert crossarm("-C", project, "run").stdout == "30 1"


@pytest.mark.toolchains
def test_a_copy_of_a_board(tmp_path, camera):
    root = install(PackageRoot(Arch.AARCH64, "bookworm", ()), context())
    board = shutil.copytree(root.folder, tmp_path / "my board", symlinks=True)
    for name, content in camera.items():
        (board / name).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, Link):
            (board / name).symlink_to(content.destination)
        else:
            (board / name).write_bytes(content.encode() if isinstance(content, str) else content)
    before = snapshot(board)
    project = camera_project(tmp_path, "sysroot: {path: ../my board}\nbuild: {system: meson}")
    assert crossarm("-C", project, "run").stdout == "30 1"
    assert snapshot(board) == before


@pytest.mark.system
def test_debians_list_must_be_signed_by_debian(monkeypatch):
    debian.fetch(debian_archive().keyring.package, context())
    with serving(apt.repository([], apt.new_key(), suite="bookworm")) as (address, _):
        monkeypatch.setattr(debian, "machine_mirrors", list)
        monkeypatch.setenv("CROSSARM_DEBIAN_MIRROR", address)
        monkeypatch.setenv("CROSSARM_DEBIAN_SNAPSHOT", address)
        with pytest.raises(WorkError, match="no valid signature by Debian's archive keys"):
            install(PackageRoot(Arch.AARCH64, "bookworm", ()), context(), update=True)
