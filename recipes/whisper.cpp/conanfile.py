from pathlib import Path

from conan import ConanFile
from conan.tools.files import copy


class WhisperCpp(ConanFile):
    name = "whisper.cpp"
    license = "MIT"
    package_type = "library"
    python_requires = "crossarm-base/1.0"
    python_requires_extend = "crossarm-base.CMakeRecipe"
    options = {"programs": [None, "whisper-cli"]}  # noqa: RUF012

    @property
    def cmake_targets(self):
        return str(self.options.programs) if self.options.programs else "whisper"

    def cmake_variables(self):
        return {
            "WHISPER_USE_SYSTEM_GGML": True,
            "WHISPER_BUILD_EXAMPLES": bool(self.options.programs),
            "WHISPER_BUILD_TESTS": False,
            "CMAKE_SKIP_RPATH": True,
        }

    def package(self):
        """Its install rules want every example built."""
        build, package = Path(self.build_folder), Path(self.package_folder)
        copy(self, "*.h", Path(self.source_folder, "include"), package / "include")
        copy(self, "libwhisper.*", build / "src", package / "lib")
        copy(self, "whisper-cli", build / "bin", package / "bin")
        self.package_licenses()

    def package_info(self):
        self.cpp_info.libs = ["whisper"]
        self.cpp_info.set_property("cmake_file_name", "whisper")
        self.cpp_info.set_property("cmake_target_name", "whisper::whisper")
        self.cpp_info.set_property("cmake_target_aliases", ["whisper"])
        self.cpp_info.set_property("pkg_config_name", "whisper")
        if not self.options.shared:
            self.cpp_info.system_libs = ["m", "pthread"]
