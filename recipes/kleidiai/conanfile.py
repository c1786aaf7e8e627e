from pathlib import Path

from conan import ConanFile
from conan.errors import ConanException
from conan.tools.files import copy

TRIPLET = "aarch64-linux-gnu"
ARCHIVE = "libkleidiai.a"


class KleidiAi(ConanFile):
    name = "kleidiai"
    license = "Apache-2.0"
    package_type = "static-library"
    python_requires = "crossarm-base/1.0"
    python_requires_extend = "crossarm-base.Recipe"
    exports_sources = "Apache-2.0.txt", "fprintf_chk.c"

    def generate(self):
        self.generate_environment()

    def build(self):
        if not copy(self, ARCHIVE, Path(self.source_folder, "lib", TRIPLET), self.build_folder):
            raise ConanException("error: kleidiai: its source must be a libkleidiai-dev for arm64")
        self.run('"$CC" -O2 -fPIC -c fprintf_chk.c')
        self.run(f'"$AR" rsD {ARCHIVE} fprintf_chk.o')

    def package(self):
        source, package = Path(self.source_folder), Path(self.package_folder)
        copy(self, "kai/*", source / "include" / TRIPLET, package / "include")
        copy(self, ARCHIVE, self.build_folder, package / "lib")
        copy(self, "copyright", source / "share/doc/libkleidiai-dev", package / "licenses")
        copy(self, "Apache-2.0.txt", source, package / "licenses")

    def package_info(self):
        self.cpp_info.libs = ["kleidiai"]
        self.cpp_info.set_property("cmake_file_name", "KleidiAI")
        self.cpp_info.set_property("cmake_target_name", "KleidiAI::kleidiai")
        self.cpp_info.set_property("cmake_target_aliases", ["kleidiai"])
        # Each module keeps its copy to itself, as other runtimes export other releases' kernels.
        hidden = [f"-Wl,--exclude-libs,{ARCHIVE}"]
        self.cpp_info.sharedlinkflags = hidden
        self.cpp_info.exelinkflags = hidden
