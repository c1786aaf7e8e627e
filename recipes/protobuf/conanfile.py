from pathlib import Path

from conan import ConanFile
from conan.tools.files import copy


class Protobuf(ConanFile):
    name = "protobuf"
    license = "BSD-3-Clause"
    package_type = "static-library"
    python_requires = "crossarm-base/1.0"
    python_requires_extend = "crossarm-base.CMakeRecipe"

    @property
    def cmake_targets(self):
        return ["libprotobuf-lite"] if self.options.lite else ["libprotobuf-lite", "libprotobuf"]

    def cmake_variables(self):
        return {
            "protobuf_BUILD_PROTOC_BINARIES": False,
            "protobuf_BUILD_TESTS": False,
            "protobuf_DEBUG_POSTFIX": "",
            "protobuf_WITH_ZLIB": False,
        }

    def package(self):
        source, package = Path(self.source_folder), Path(self.package_folder)
        for pattern in ("*.h", "*.inc", "*.proto"):
            copy(self, f"google/{pattern}", source / "src", package / "include")
        copy(self, "libprotobuf*.a", self.build_folder, package / "lib")
        self.package_licenses()

    def package_info(self):
        self.cpp_info.set_property("cmake_file_name", "Protobuf")
        for target in reversed(self.cmake_targets):
            component = self.cpp_info.components[target]
            component.libs = [target.removeprefix("lib")]
            component.system_libs = ["pthread"]
