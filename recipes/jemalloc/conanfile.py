from pathlib import Path

from conan import ConanFile
from conan.tools.files import copy, replace_in_file
from conan.tools.gnu import Autotools, AutotoolsToolchain

LARGEST_PAGE = 65536


class Jemalloc(ConanFile):
    name = "jemalloc"
    license = "BSD-2-Clause"
    package_type = "shared-library"
    python_requires = "crossarm-base/1.0"
    python_requires_extend = "crossarm-base.Recipe"

    def generate(self):
        # jemalloc refuses to start on a kernel whose pages are larger than it was built for.
        page_size = self.conf.get("user.crossarm:page_size", default=LARGEST_PAGE, check_type=int)
        toolchain = AutotoolsToolchain(self)
        toolchain.configure_args = [
            f"--with-lg-page={page_size.bit_length() - 1}",
            "--with-lg-hugepage=" + str(2 * (page_size.bit_length() - 1) - 3),
            "--disable-doc",
        ]
        if triplet := self.conf.get("tools.gnu:host_triplet"):
            toolchain.configure_args.append(f"--host={triplet}")
        toolchain.generate()
        self.generate_environment()

    def build(self):
        # Its -g3 would make the library twenty times larger, and slower to compile.
        replace_in_file(self, Path(self.source_folder, "configure"), "-g3", "-g0")
        autotools = Autotools(self)
        autotools.configure()
        autotools.make("lib/libjemalloc.so lib/libjemalloc_pic.a")

    def package(self):
        build, package = Path(self.build_folder), Path(self.package_folder)
        copy(self, "jemalloc/jemalloc.h", build / "include", package / "include")
        copy(self, "libjemalloc*", build / "lib", package / "lib")
        (package / "lib/libjemalloc_pic.a").rename(package / "lib/libjemalloc.a")
        copy(self, "COPYING", self.source_folder, package / "licenses")

    def package_info(self):
        self.cpp_info.libs = ["jemalloc"]
