from conan import ConanFile

LEFT_OUT = ("APP", "COMMON", "EXAMPLES", "SERVER", "TESTS", "TOOLS")


class LlamaCpp(ConanFile):
    name = "llama.cpp"
    license = "MIT"
    package_type = "library"
    python_requires = "crossarm-base/1.0"
    python_requires_extend = "crossarm-base.CMakeRecipe"
    cmake_targets = "llama"  # `all` would add its vendored libraries

    def cmake_variables(self):
        return {
            "LLAMA_USE_SYSTEM_GGML": True,
            "LLAMA_OPENSSL": False,
            **{f"LLAMA_BUILD_{part}": False for part in LEFT_OUT},
        }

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
