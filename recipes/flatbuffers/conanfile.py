from conan import ConanFile


class Flatbuffers(ConanFile):
    name = "flatbuffers"
    license = "Apache-2.0"
    package_type = "static-library"
    python_requires = "crossarm-base/1.0"
    python_requires_extend = "crossarm-base.CMakeRecipe"

    def package_id(self):
        super().package_id()
        del self.info.options.flatc

    def cmake_variables(self):
        return {"FLATBUFFERS_BUILD_FLATC": False, "FLATBUFFERS_BUILD_TESTS": False}

    def package_info(self):
        self.cpp_info.libs = ["flatbuffers"]
