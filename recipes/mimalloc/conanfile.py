from pathlib import Path

from conan import ConanFile
from conan.tools.cmake import CMake, CMakeToolchain
from conan.tools.files import copy, replace_in_file


class Mimalloc(ConanFile):
    name = "mimalloc"
    license = "MIT"
    package_type = "shared-library"
    python_requires = "crossarm-base/1.0"
    python_requires_extend = "crossarm-base.Recipe"

    def source(self):
        super().source()
        # 2.0.9 takes blocks of 256 to 1,024 bytes to be aligned to their size, and they are not.
        replace_in_file(
            self,
            Path(self.source_folder, "src/alloc-aligned.c"),
            "size >= alignment && size <= MI_SMALL_SIZE_MAX",
            "size >= alignment && size <= MI_MAX_ALIGN_GUARANTEE",
        )
        # It tests a macro of glibc's, and so would leave aligned_alloc to musl, yet free the block.
        replace_in_file(
            self,
            Path(self.source_folder, "src/alloc-override.c"),
            "#if __USE_ISOC11",
            "#if !defined(__GLIBC__) || __USE_ISOC11",
        )

    def generate(self):
        toolchain = CMakeToolchain(self, generator="Ninja")
        toolchain.cache_variables.update(
            MI_BUILD_OBJECT=False,
            MI_BUILD_TESTS=False,
            MI_OVERRIDE=True,
            MI_USE_CXX=True,  # as C, a failed `new` aborts instead of throwing bad_alloc
        )
        toolchain.generate()
        self.generate_environment()

    def build(self):
        cmake = CMake(self)
        cmake.configure()
        cmake.build()

    def package(self):
        source, package = Path(self.source_folder), Path(self.package_folder)
        copy(self, "mimalloc.h", source / "include", package / "include")
        copy(self, "libmimalloc.*", self.build_folder, package / "lib")
        copy(self, "LICENSE", source, package / "licenses")

    def package_info(self):
        self.cpp_info.libs = ["mimalloc"]
