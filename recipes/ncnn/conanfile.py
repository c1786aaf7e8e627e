from conan import ConanFile

# Most layers are compiled once more for each extension. ncnn turns off those that build on these.
X86_LEFT_OUT = {
    "sse2": ("AVX",),
    "avx2": ("AVX512", "AVXVNNI", "AVXNECONVERT", "FMA4", "XOP"),
    "all": (),
}


class Ncnn(ConanFile):
    name = "ncnn"
    license = "BSD-3-Clause"
    package_type = "library"
    python_requires = "crossarm-base/1.0"
    python_requires_extend = "crossarm-base.CMakeRecipe"

    def takes_neon(self, settings, conf):
        """ncnn picks VFPv4 as it runs, but NEON as it compiles, and the baseline has none."""
        return settings.arch == "armv7hf" and "neon" in conf.get("user.crossarm:cpu", "")

    @property
    def brings_openmp(self):
        """ncnn has a small runtime of its own, which would be a second beside the contract's."""
        return bool(self.options.openmp) and self.conf.get("user.crossarm:openmp") == "none"

    def package_id(self):
        takes_neon = self.takes_neon(self.info.settings, self.info.conf)
        super().package_id()
        if takes_neon:
            self.info.conf.define("user.crossarm:cpu", "neon")
        if self.info.settings.arch != "x86_64":
            del self.info.options.x86_kernels

    def cmake_variables(self):
        neon = {"CMAKE_CXX_FLAGS": "-mfpu=neon"}
        return {
            **(neon if self.takes_neon(self.settings, self.conf) else {}),
            "NCNN_VERSION": self.version,  # or it takes the day of the build
            "NCNN_SHARED_LIB": bool(self.options.shared),
            "NCNN_OPENMP": bool(self.options.openmp),
            "NCNN_SIMPLEOMP": self.brings_openmp,
            "NCNN_RUNTIME_CPU": True,
            "NCNN_VULKAN": False,
            "NCNN_BUILD_BENCHMARK": False,
            "NCNN_BUILD_EXAMPLES": False,
            "NCNN_BUILD_TOOLS": False,
            **{f"NCNN_{name}": False for name in X86_LEFT_OUT[str(self.options.x86_kernels)]},
        }

    def package_info(self):
        self.cpp_info.libs = ["ncnnd" if self.settings.build_type == "Debug" else "ncnn"]
        self.cpp_info.includedirs = ["include", "include/ncnn"]
        self.cpp_info.set_property("cmake_target_aliases", ["ncnn"])
        if self.options.shared:
            return
        self.cpp_info.system_libs = ["m", "pthread"]
        if self.options.openmp and not self.brings_openmp:
            self.cpp_info.exelinkflags = ["-fopenmp"]
            self.cpp_info.sharedlinkflags = ["-fopenmp"]
