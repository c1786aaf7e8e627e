import re
import sys
from pathlib import Path

from conan import ConanFile
from conan.tools.files import copy

KLEIDIAI_FITS = "2024.11.08"  # another release calls other kernels
KLEIDIAI_FUNCTION = re.compile(rb"\bkai_(?=get_|run_|kernel_)")
KLEIDIAI_CALLERS = ("src/qp8-*/*.c", "src/x8-packq/*.c", "src/reference/packing.cc")


class Xnnpack(ConanFile):
    name = "xnnpack"
    license = "BSD-3-Clause AND Apache-2.0"
    package_type = "library"
    python_requires = "crossarm-base/1.0"
    python_requires_extend = "crossarm-base.CMakeRecipe"

    def has_kleidiai(self, settings, options):
        return bool(options.kleidiai) and settings.arch == "armv8" and self.version == KLEIDIAI_FITS

    def package_id(self):
        super().package_id()
        self.info.options.kleidiai = self.has_kleidiai(self.info.settings, self.info.options)

    def source(self):
        """Our KleidiAI's functions become xnn_kai_*, so that no link mixes it with another."""
        super().source()
        if self.version != KLEIDIAI_FITS:
            return
        callers = [
            file for each in KLEIDIAI_CALLERS for file in Path(self.source_folder).glob(each)
        ]
        for file in (*callers, *self.part("kleidiai").glob("kai/**/*.[chS]")):
            file.write_bytes(KLEIDIAI_FUNCTION.sub(b"xnn_kai_", file.read_bytes()))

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
            "XNNPACK_ENABLE_KLEIDIAI": self.has_kleidiai(self.settings, self.options),
            "KLEIDIAI_SOURCE_DIR": self.part("kleidiai"),
            "XNNPACK_ENABLE_ARM_SME": False,  # no board that we list has these two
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
        if self.has_kleidiai(self.settings, self.options):
            licenses = Path(self.package_folder, "licenses", "kleidiai")
            copy(self, "Apache-2.0.txt", self.part("kleidiai") / "LICENSES", licenses)
        if self.options.shared:
            Path(self.package_folder, "lib", "libmicrokernels-prod.a").unlink(missing_ok=True)

    def package_info(self):
        self.cpp_info.libs = ["XNNPACK"]
        if not self.options.shared:
            self.cpp_info.libs.append("microkernels-prod")
            self.cpp_info.system_libs = ["m", "pthread"]
