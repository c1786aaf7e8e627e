from conan import ConanFile
from conan.tools.files import copy


class High(ConanFile):
    name = "high"
    license = "MIT"
    package_type = "shared-library"
    python_requires = "crossarm-base/1.0"
    python_requires_extend = "crossarm-base.Recipe"
    exports_sources = "high.*", "COPYING"

    def generate(self):
        self.generate_environment()

    def build(self):
        low = self.dependencies["low"].package_folder
        self.run(f"$CC -g -fPIC -isystem {low}/include -c {self.source_folder}/high.c")
        links = f"-Wl,-soname,libhigh.so -L{low}/lib -llow -Wl,-rpath,{low}/lib"
        self.run(f"$CC -shared high.o -o libhigh.so {links}")

    def package(self):
        copy(self, "high.h", self.source_folder, f"{self.package_folder}/include")
        copy(self, "libhigh.so", self.build_folder, f"{self.package_folder}/lib")
        copy(self, "COPYING", self.source_folder, f"{self.package_folder}/licenses")

    def package_info(self):
        self.cpp_info.libs = ["high"]
