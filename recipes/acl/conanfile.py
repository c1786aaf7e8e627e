import json
import shlex
from pathlib import Path

from conan import ConanFile
from conan.tools.build import build_jobs
from conan.tools.files import copy, load, save

HEADER_FOLDERS = ("arm_compute", "src", "support", "utils")  # ONNX Runtime includes src/ too

# What a tailored build needs to link, beyond the dependencies that ACL's filelist.json declares.
ALWAYS_NEEDED = {"Activation"}
ALSO_NEEDED = {
    "AddMulAdd": {"Dequantize"},
    "ArgMinMax": {"Cast"},
    "Conv2d": {"Transpose"},
    "Flatten": {"Reshape"},
    "Gemm": {"Conv2d", "DepthwiseConv2d", "Dequantize"},
    "MatMul": {"Conv2d"},
    "Permute": {"Copy", "Transpose"},
    "Pool2d": {"DepthwiseConv2d"},
    "Reorder": {"Gemm"},
    "SpaceToBatch": {"Fill"},
    "Sub": {"Add"},
}

# With these hidden, the linker drops the kernels that no operator calls. The operators in
# arm_compute::cpu stay, as ONNX Runtime calls them.
WITHOUT_KERNELS = """{
  global: _Z*11arm_compute3cpu[0-9]Cpu*; _Z*11arm_compute3cpu[0-9][0-9]Cpu*;
  local: _Z*11arm_compute3cpu*; _Z*8arm_conv*; _Z*8arm_gemm*; _ZNKSt*; _ZNSt*; _ZSt*;
};
"""

# SCons reads this after ACL's own script. ACL would compile each file again for its archives;
# these take the shared libraries' objects, so that ccache serves the second kind of library.
EXTRA_SCRIPT = """
for name in ("arm_compute", "arm_compute_graph"):
    objects = File(f"build/lib{name}.so").sources
    if objects:
        env = File(f"build/lib{name}-static.a").env
        env.StaticLibrary(f"archives/{name}-static", objects)

# SCons itself never says how much there is to do.
count = sum(len(File(target).sources) for target in COMMAND_LINE_TARGETS)
print(f"Compiling {count} files")
"""


class Acl(ConanFile):
    name = "acl"
    license = "MIT"
    package_type = "library"
    python_requires = "crossarm-base/1.0"
    python_requires_extend = "crossarm-base.Recipe"

    @property
    def is_tailored(self):
        return self.options.operators != "all"

    @property
    def libraries(self):
        """In link order. The graph library needs every operator."""
        names = ["arm_compute"] if self.is_tailored else ["arm_compute_graph", "arm_compute"]
        return names if self.options.shared else [f"{name}-static" for name in names]

    @property
    def library_files(self):
        pattern = "build/lib{}.so" if self.options.shared else "archives/lib{}.a"
        return [pattern.format(name) for name in self.libraries]

    def generate(self):
        # With -MD, this spares ccache a run of the preprocessor before each compile.
        self.generate_environment(CCACHE_DEPEND="1")

    def build(self):
        arguments = [f"{name}={value}" for name, value in self.scons_arguments().items()]
        save(self, "extra.py", EXTRA_SCRIPT)
        save(self, "exports.map", WITHOUT_KERNELS)
        scons = ["scons", f"-j{build_jobs(self)}", "-f", "SConstruct", "-f", "extra.py"]
        self.run(shlex.join([*scons, *arguments, *self.library_files]))

    def scons_arguments(self):
        """The library embeds these, so they hold no paths."""
        data_types = set(self.listed("data_types"))
        if self.options.multi_isa:
            data_types.add("fp16")  # the multi-ISA build always compiles its fp16 files
        arguments = {
            "os": "linux",
            "arch": "armv8a",
            "neon": 1,
            "examples": 0,
            "Werror": 0,
            "compiler_prefix": "",
            "multi_isa": int(bool(self.options.multi_isa)),
            "opencl": int(bool(self.options.opencl)),
            "asserts": int(bool(self.options.asserts)),
            "cppthreads": int(self.options.threads == "cpp"),
            "openmp": int(self.options.threads == "openmp"),
            "debug": int(self.settings.build_type == "Debug"),
            "extra_cxx_flags": "-MD",
            "extra_link_flags": "-Wl,-soname,${TARGET.file}",  # by default it has none
        }
        if not self.options.export_kernels:
            arguments["extra_link_flags"] += ",--gc-sections,--version-script=exports.map"
        if self.is_tailored:
            tailoring = {
                "operators": self.operators_to_build(),
                "data_types": sorted(data_types),
                "data_layouts": self.listed("data_layouts"),
            }
            return arguments | {"build_config": json.dumps(tailoring)}
        return arguments | {
            "data_type_support": ",".join(sorted(data_types)),
            "data_layout_support": ",".join(self.listed("data_layouts")),
        }

    def operators_to_build(self):
        listing = json.loads(load(self, Path(self.source_folder, "filelist.json")))
        declared = listing["cpu"]["operators"]
        found, waiting = set(), ALWAYS_NEEDED | set(self.listed("operators"))
        while waiting:
            found.add(name := waiting.pop())
            waiting |= {*declared[name].get("deps", ()), *ALSO_NEEDED.get(name, ())} - found
        return sorted(found)

    def package(self):
        source, package = Path(self.source_folder), Path(self.package_folder)
        for folder in HEADER_FOLDERS:
            for pattern in ("*.h", "*.hpp", "*.inl"):
                copy(self, pattern, source / folder, package / "include" / folder)
        copy(self, "*", source / "include", package / "include")
        copy(self, "*", source / "LICENSES", package / "licenses")
        for library in (Path(self.build_folder, name) for name in self.library_files):
            copy(self, library.name, library.parent, package / "lib")

    def package_info(self):
        self.cpp_info.libs = self.libraries
        self.cpp_info.system_libs = ["dl", "pthread"]
        if self.options.shared:
            return
        link_flags = ["-fopenmp"] if self.options.threads == "openmp" else []
        if not self.is_tailored:
            # The graph's backends register themselves, so nothing else would pull them in.
            graph = Path(self.package_folder, "lib", "libarm_compute_graph-static.a")
            link_flags.append(f"-Wl,--push-state,--whole-archive,{graph},--pop-state")
        self.cpp_info.exelinkflags = link_flags
        self.cpp_info.sharedlinkflags = link_flags
