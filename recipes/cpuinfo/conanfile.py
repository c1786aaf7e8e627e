from conan import ConanFile


class Cpuinfo(ConanFile):
    name = "cpuinfo"
    license = "BSD-2-Clause"
    package_type = "library"
    python_requires = "crossarm-base/1.0"
    python_requires_extend = "crossarm-base.CMakeRecipe"

    def cmake_variables(self):
        unwanted = ("TOOLS", "UNIT_TESTS", "MOCK_TESTS", "BENCHMARKS")
        return {f"CPUINFO_BUILD_{name}": False for name in unwanted}

    def package_info(self):
        self.cpp_info.libs = ["cpuinfo"]
        self.cpp_info.system_libs = ["pthread"]
