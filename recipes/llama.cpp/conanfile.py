from pathlib import Path

from conan import ConanFile
from conan.tools.files import copy

LEFT_OUT = ("APP", "EXAMPLES", "TESTS", "UI")


class LlamaCpp(ConanFile):
    name = "llama.cpp"
    license = "MIT"
    package_type = "library"
    python_requires = "crossarm-base/1.0"
    python_requires_extend = "crossarm-base.CMakeRecipe"
    options = {"programs": [None, "ANY"]}  # noqa: RUF012 - with commas between them

    @property
    def programs(self):
        return str(self.options.programs).split(",") if self.options.programs else []

    @property
    def cmake_targets(self):
        return ["llama", *self.programs]

    def cmake_variables(self):
        return {
            "LLAMA_USE_SYSTEM_GGML": True,
            "LLAMA_OPENSSL": False,
            "LLAMA_USE_PREBUILT_UI": False,  # it would be downloaded
            "CMAKE_SKIP_RPATH": True,
            "CMAKE_UNITY_BUILD_RELOCATABLE": True,  # or ccache never serves those files
            **{f"LLAMA_BUILD_{part}": False for part in LEFT_OUT},
            **{f"LLAMA_BUILD_{p}": bool(self.programs) for p in ("COMMON", "SERVER", "TOOLS")},
        }

    def package(self):
        """Its install rules want every program built."""
        source, build = Path(self.source_folder), Path(self.build_folder)
        package = Path(self.package_folder)
        copy(self, "*.h", source / "include", package / "include")
        copy(self, "libllama.a", build / "src", package / "lib")
        copy(self, "lib*.so*", build / "bin", package / "lib")
        for program in self.programs:
            copy(self, program, build / "bin", package / "bin")
        self.package_licenses()
        for folder in ("licenses", "vendor") if self.programs else ():
            copy(self, "*LICENSE*", source / folder, package / "licenses")

    def package_info(self):
        self.cpp_info.libs = ["llama"]
        self.cpp_info.set_property("cmake_file_name", "llama")
        self.cpp_info.set_property("cmake_target_name", "llama::llama")
        self.cpp_info.set_property("cmake_target_aliases", ["llama"])
        self.cpp_info.set_property("pkg_config_name", "llama")
        if self.options.shared:
            self.cpp_info.defines = ["LLAMA_SHARED"]
        else:
            self.cpp_info.system_libs = ["m", "pthread"]
