import sys
from pathlib import Path

from conan import ConanFile


class Xnnpack(ConanFile):
    name = "xnnpack"
    license = "BSD-3-Clause"
    package_type = "library"
    python_requires = "crossarm-base/1.0"
    python_requires_extend = "crossarm-base.CMakeRecipe"

    def cmake_variables(self):
        cpuinfo, pthreadpool = self.dependency("cpuinfo"), self.dependency("pthreadpool")
        return {
            "XNNPACK_USE_SYSTEM_LIBS": True,
            "CPUINFO_SOURCE_DIR": cpuinfo,
            "CPUINFO_LIBRARY": self.library_of("cpuinfo"),
            "PTHREADPOOL_SOURCE_DIR": pthreadpool,
            "PTHREADPOOL_LIBRARY": self.library_of("pthreadpool"),
            "FXDIV_SOURCE_DIR": pthreadpool,  # which installs FXdiv's one header
            "FXDIV_HDR": pthreadpool / "include" / "fxdiv.h",
            "XNNPACK_ENABLE_KLEIDIAI": False,
            "XNNPACK_ENABLE_ARM_SME": False,  # only KleidiAI has kernels for these two
            "XNNPACK_ENABLE_ARM_SME2": False,
            "XNNPACK_BUILD_ALL_MICROKERNELS": False,
            "XNNPACK_BUILD_TESTS": False,
            "XNNPACK_BUILD_BENCHMARKS": False,
            # Its fp16 kernels load a _Float16's bits as uint16_t, an error from GCC 14.
            "CMAKE_C_FLAGS": "-Wno-incompatible-pointer-types",
            "CCACHE_BINARY": False,  # it would run before the wrapper, and miss its flags
            "Python_EXECUTABLE": sys.executable,
        }

    def library_of(self, name):
        suffix = "so" if self.dependencies[name].package_type == "shared-library" else "a"
        return self.dependency(name) / "lib" / f"lib{name}.{suffix}"

    def package(self):
        super().package()
        if self.options.shared:
            Path(self.package_folder, "lib", "libmicrokernels-prod.a").unlink(missing_ok=True)

    def package_info(self):
        self.cpp_info.libs = ["XNNPACK"]
        if not self.options.shared:
            self.cpp_info.libs.append("microkernels-prod")
            self.cpp_info.system_libs = ["m", "pthread"]
