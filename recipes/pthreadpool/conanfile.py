from conan import ConanFile


class Pthreadpool(ConanFile):
    name = "pthreadpool"
    license = "BSD-2-Clause AND MIT"
    package_type = "library"
    python_requires = "crossarm-base/1.0"
    python_requires_extend = "crossarm-base.CMakeRecipe"

    def cmake_variables(self):
        return {
            "FXDIV_SOURCE_DIR": self.part("fxdiv"),
            "PTHREADPOOL_BUILD_TESTS": False,
            "PTHREADPOOL_BUILD_BENCHMARKS": False,
        }

    def package_info(self):
        self.cpp_info.libs = ["pthreadpool"]
        self.cpp_info.system_libs = ["pthread"]
