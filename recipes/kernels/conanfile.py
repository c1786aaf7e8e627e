from pathlib import Path

from conan import ConanFile
from conan.tools.build import build_jobs
from conan.tools.files import copy
from conan.tools.gnu import AutotoolsToolchain


class Kernels(ConanFile):
    name = "kernels"
    package_type = "library"
    python_requires = "crossarm-base/1.0"
    python_requires_extend = "crossarm-base.Recipe"
    exports_sources = "SConstruct", "include/*", "src/*"

    def generate(self):
        AutotoolsToolchain(self).generate()  # for the build type's CXXFLAGS
        self.generate_environment()

    def build(self):
        shared = int(bool(self.options.shared))
        self.run(f"scons -j{build_jobs(self)} arch={self.kernel_arch} shared={shared}")

    def package(self):
        package = Path(self.package_folder)
        copy(self, "*.h", Path(self.source_folder, "include"), package / "include")
        copy(self, "libkernels.*", Path(self.build_folder, "build"), package / "lib")

    def package_info(self):
        self.cpp_info.libs = ["kernels"]
        self.cpp_info.system_libs = ["m", "pthread"]
