from pathlib import Path

from conan import ConanFile
from conan.tools.files import copy


class Flatc(ConanFile):
    name = "flatc"
    license = "Apache-2.0"
    package_type = "application"
    python_requires = "crossarm-base/1.0"
    python_requires_extend = "crossarm-base.CMakeRecipe"
    cmake_targets = "flatc"

    def cmake_variables(self):
        return {
            "CMAKE_CXX_FLAGS_RELEASE": "-O0 -DNDEBUG",  # it takes far longer to compile than to run
            "FLATBUFFERS_BUILD_TESTS": False,
        }

    def package(self):
        copy(self, "flatc", self.build_folder, Path(self.package_folder, "bin"))
        self.package_licenses()
