import re
import sys
from pathlib import Path

from conan import ConanFile
from conan.tools.files import copy, load, replace_in_file, save

EIGEN_PROJECT = """
add_library(eigen INTERFACE)
target_include_directories(eigen SYSTEM INTERFACE .)
add_library(Eigen3::Eigen ALIAS eigen)
"""

# Its tables of kernels and of schemas. The linker drops what they do not name.
TABLES = (
    "onnxruntime/core/providers/cpu/cpu_execution_provider.cc",
    "onnxruntime/core/providers/acl/acl_execution_provider.cc",
    "onnxruntime/contrib_ops/cpu/cpu_contrib_kernels.cc",
    "onnxruntime/core/graph/contrib_ops/ms_opset.h",
    "crossarm-parts/onnx/onnx/defs/operator_sets.h",
    "crossarm-parts/onnx/onnx/defs/operator_sets_ml.h",
)
# An entry's arguments end with its opsets, any types, and the operator.
KERNEL = re.compile(r"BuildKernelCreateInfo<\s*ONNX_OPERATOR_\w*_CLASS_NAME\s*\(([^()]*)\)\s*>")
SCHEMA = re.compile(r"fn\(GetOpSchema<ONNX_OPERATOR_SET_SCHEMA_CLASS_NAME\(([^()]*)\)>\(\)\)")
LEFT_OUT = {KERNEL: "::onnxruntime::BuildKernelCreateInfo<void>", SCHEMA: "(void)fn"}
# It finds `uint8` in uint8_t, `float16` in MLFloat16 and `float8` in Float8E5M2.
DATA_TYPE = re.compile(r"b?float(?:16|8)?|u?int\d+|double|bool|string")


class OnnxRuntime(ConanFile):
    name = "onnxruntime"
    license = "MIT"
    package_type = "shared-library"
    python_requires = "crossarm-base/1.0"
    python_requires_extend = "crossarm-base.CMakeRecipe"
    exports = "project.cmake"

    cmake_folder = "cmake"
    cmake_targets = [  # noqa: RUF012
        "onnxruntime",
        "onnxruntime_perf_test",
        "onnxruntime_providers_shared",
        "onnx_test_runner",  # its install rules insist
    ]
    # Without these, ccache passes over every file that uses a precompiled header.
    build_variables = {"CCACHE_SLOPPINESS": "pch_defines,time_macros"}  # noqa: RUF012

    def source(self):
        super().source()
        save(self, self.part("eigen") / "CMakeLists.txt", EIGEN_PROJECT)  # its own probes the host
        self.part("utf8_range").mkdir()  # asked for, but used only by later protobufs
        replace_in_file(
            self,
            Path(self.source_folder, "cmake/onnxruntime_providers_acl.cmake"),
            "target_link_libraries(onnxruntime_providers_acl -L$ENV{LD_LIBRARY_PATH})",
            "",
            strict=False,
        )

    def build(self):
        """ONNX Runtime's own reduced build adds a define to every file. Editing only the tables
        leaves the rest to ccache."""
        if self.options.operators != "all" or self.options.data_types != "all":
            for file in (Path(self.source_folder, name) for name in TABLES):
                text = KERNEL.sub(self.unless_left_out, load(self, file))
                save(self, file, SCHEMA.sub(self.unless_left_out, text))
        super().build()

    def unless_left_out(self, entry):
        """What the options cannot name, as in a newer release, stays."""
        *before, operator = entry[1].split(",")
        data_types = DATA_TYPE.findall(" ".join(before[2:]).lower())
        for option, used in (("operators", [operator.strip()]), ("data_types", data_types)):
            left_out = set(self.about["options"][option]["values"]) - set(self.listed(option))
            if left_out.intersection(used):
                return LEFT_OUT[entry.re]
        return entry[0]

    def cmake_variables(self):
        fetched = {*self.conan_data["parts"], "utf8_range"} - {"mp11", "safeint"}
        variables = {f"FETCHCONTENT_SOURCE_DIR_{name.upper()}": self.part(name) for name in fetched}
        variables |= {
            "CMAKE_POLICY_DEFAULT_CMP0170": "NEW",  # a missing part is an error, not a warning
            "CMAKE_PROJECT_onnxruntime_INCLUDE": Path(self.recipe_folder, "project.cmake"),
            "CMAKE_SKIP_BUILD_RPATH": True,
            "CROSSARM_MP11": self.part("mp11"),
            "ONNX_CUSTOM_PROTOC_EXECUTABLE": self.protoc,
            "PYTHON_EXECUTABLE": sys.executable,
            "Python_EXECUTABLE": sys.executable,
            "safeint_SOURCE_DIR": self.part("safeint"),
            "onnxruntime_BUILD_SHARED_LIB": True,
            "onnxruntime_BUILD_UNIT_TESTS": True,  # onnxruntime_perf_test is among them
            "onnxruntime_CROSS_COMPILING": True,
            "onnxruntime_DISABLE_RTTI": False,
        }
        if self.options.acl:
            acl = self.acl_name
            variables |= {
                "CROSSARM_ACL": acl,
                "onnxruntime_ACL_HOME": self.dependency(acl) / "include",
                "onnxruntime_USE_ACL": True,
            }
        return dict(sorted(variables.items()))

    @property
    def protoc(self):
        return Path(self.dependencies.build["protoc"].package_folder, "bin/protoc")

    @property
    def acl_name(self):
        """A prebuilt one has the name that the project gave it."""
        references = self.conf.get("user.crossarm:references", {}, check_type=dict)
        return references.get("acl", "acl").partition("/")[0]

    def package(self):
        super().package()
        package = Path(self.package_folder)
        (package / "bin/onnx_test_runner").unlink(missing_ok=True)
        for header in Path(package, "include/onnxruntime").glob("*.h"):  # as its releases have them
            (package / "include" / header.name).symlink_to(f"onnxruntime/{header.name}")
        copy(self, "onnxruntime_perf_test", self.build_folder, package / "bin")

    def package_info(self):
        self.cpp_info.libs = ["onnxruntime"]
