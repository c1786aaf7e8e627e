from pathlib import Path

from conan import ConanFile
from conan.tools.files import copy


class Protoc(ConanFile):
    name = "protoc"
    license = "BSD-3-Clause"
    package_type = "application"
    python_requires = "crossarm-base/1.0"
    python_requires_extend = "crossarm-base.CMakeRecipe"
    cmake_targets = "protoc"

    def cmake_variables(self):
        return {
            "CMAKE_CXX_FLAGS_RELEASE": "-O0 -DNDEBUG",  # it takes far longer to compile than to run
            "protobuf_BUILD_TESTS": False,
            "protobuf_WITH_ZLIB": False,
        }

    def package(self):
        package = Path(self.package_folder)
        copy(self, "protoc*", self.build_folder, package / "bin", excludes="*/*")
        # It looks for the well-known types in ../include.
        well_known = Path(self.source_folder, "src/google/protobuf")
        copy(self, "*.proto", well_known, package / "include/google/protobuf", excludes="*/*")
        self.package_licenses()
