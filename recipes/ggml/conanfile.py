from pathlib import Path

from conan import ConanFile
from conan.tools.files import replace_in_file

# ggml adds these to any x86 build that is not a cross build, whatever the CPU has.
ASSUMED_X86_FEATURES = ("SSE42", "AVX", "AVX2", "BMI2", "F16C", "FMA")

# For KleidiAI, ggml quantises these weights again, and their inputs too, with one scale for a
# whole row. A language model's outliers then cost the other values most of their bits.
KLEIDIAI_TAKES = "bool supports_op(ggml_backend_dev_t, const struct ggml_tensor * op) override {"
EXCEPT_LOSSY_TYPES = """
        if (op->op == GGML_OP_MUL_MAT &&
            (op->src[0]->type == GGML_TYPE_Q8_0 || op->src[0]->type == GGML_TYPE_Q6_K)) {
            return false;
        }"""


class Ggml(ConanFile):
    name = "ggml"
    license = "MIT"
    package_type = "library"
    python_requires = "crossarm-base/1.0"
    python_requires_extend = "crossarm-base.CMakeRecipe"

    @property
    def cmake_folder(self):
        """The source is llama.cpp's tree, or a release of ggml itself."""
        return "ggml" if Path(self.source_folder, "ggml").is_dir() else "."

    def config_options(self):
        if self.kernel_arch != "aarch64":
            self.options.kleidiai = False

    def requirements(self):
        super().requirements()
        for requirement in self.requires.values():  # KleidiAI is no part of ggml's interface
            requirement.transitive_headers = requirement.transitive_libs = None

    def cmake_variables(self):
        """No CPU is named: ggml's kernels follow the macros of the contract's -march."""
        return {
            "GGML_NATIVE": False,
            **{f"GGML_{feature}": False for feature in ASSUMED_X86_FEATURES},
            "GGML_OPENMP": bool(self.options.openmp),
            "GGML_LLAMAFILE": True,  # as in llama.cpp's own build
            "GGML_CCACHE": False,  # it would run before the wrapper, and miss its flags
            "GGML_BUILD_TESTS": False,
            "GGML_BUILD_EXAMPLES": False,
            **(self._kleidiai_variables() if self.options.kleidiai else {}),
        }

    def _kleidiai_variables(self):
        """Given the target, ggml builds no KleidiAI of its own, but still asks for a source."""
        return {
            "GGML_CPU_KLEIDIAI": True,
            "CMAKE_PROJECT_ggml_INCLUDE": Path(self.generators_folder, "KleidiAIConfig.cmake"),
            "FETCHCONTENT_SOURCE_DIR_KLEIDIAI": self.dependency("kleidiai"),
        }

    def build(self):
        root = Path(self.source_folder, self.cmake_folder)
        # Built on its own, ggml reads this file, which llama.cpp's copy lacks.
        (root / "ggml.pc.in").touch()
        if self.options.kleidiai:  # no patch file fits both layouts of the source
            file = root / "src/ggml-cpu/kleidiai/kleidiai.cpp"
            replace_in_file(self, file, KLEIDIAI_TAKES, KLEIDIAI_TAKES + EXCEPT_LOSSY_TYPES)
            # It is unused, and would make ggml need a newer libstdc++ than most boards have.
            replace_in_file(self, file, "#include <iostream>", "", strict=False)
        super().build()

    def package_info(self):
        self.cpp_info.libs = ["ggml", "ggml-cpu", "ggml-base"]
        aliases = ["ggml::ggml-base", "ggml::ggml-cpu", "ggml::all"]
        self.cpp_info.set_property("cmake_target_aliases", aliases)
        if self.options.shared:
            self.cpp_info.defines = ["GGML_SHARED", "GGML_BACKEND_SHARED"]
            return
        self.cpp_info.system_libs = ["m", "dl", "pthread"]
        if self.options.openmp:
            self.cpp_info.exelinkflags = ["-fopenmp"]
            self.cpp_info.sharedlinkflags = ["-fopenmp"]
