"""An ordinary recipe, which knows nothing of crossarm."""

from conan import ConanFile
from conan.tools.files import copy


class Low(ConanFile):
    name = "low"
    version = "1.0"
    package_type = "shared-library"
    settings = "os", "arch", "compiler", "build_type"
    exports_sources = "low.*"

    def build(self):
        links = f"-Wl,-soname,liblow.so -Wl,-rpath,{self.package_folder}/lib"
        self.run(f"$CC -g -shared -fPIC {self.source_folder}/low.c -o liblow.so {links}")

    def package(self):
        copy(self, "low.h", self.source_folder, f"{self.package_folder}/include")
        copy(self, "liblow.so", self.build_folder, f"{self.package_folder}/lib")

    def package_info(self):
        self.cpp_info.libs = ["low"]
