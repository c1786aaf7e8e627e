"""What crossarm's recipes share.

A recipe describes itself under `crossarm:` in its conandata.yml, which crossarm reads too:

    description     one line
    cpu             baseline if the library dispatches at run time, else exact
    process         true if the allocator, page size or C++ runtime linkage can affect it
    architectures   where it builds; every one when absent
    libraries       its libraries' names, by which a prebuilt copy is recognised
    headers         the folders of its source that are on the include path
    programs        what it needs on the build machine: make
    options         each with a default, and a type (boolean, choice, list) and values
"""

import json
import os
from pathlib import Path

from conan import ConanFile
from conan.errors import ConanInvalidConfiguration
from conan.tools.env import Environment, VirtualBuildEnv
from conan.tools.files import get

KERNEL_ARCHS = {"armv8": "aarch64", "x86_64": "x86_64"}


class Recipe:
    settings = "os", "arch", "compiler", "build_type"
    options = {}  # noqa: RUF012 - Conan makes an object of it, which init() fills

    def init(self):
        self.description = self.about["description"]
        declared = self.about.get("options", {})
        values = {name: _conan_values(option) for name, option in declared.items()}
        defaults = {name: option["default"] for name, option in declared.items()}
        self.options.update(values, defaults)

    def set_version(self):
        self.version = self.version or self.about["versions"][0]

    @property
    def about(self):
        return self.conan_data["crossarm"]

    @property
    def kernel_arch(self):
        return KERNEL_ARCHS.get(str(self.settings.arch), str(self.settings.arch))

    def listed(self, name):
        """The values of a list option, which Conan holds as text with commas."""
        text = str(self.options.get_safe(name))
        return list(self.about["options"][name]["values"]) if text == "all" else text.split(",")

    def validate(self):
        architectures = self.about.get("architectures", [self.kernel_arch])
        if self.kernel_arch not in architectures:
            raise ConanInvalidConfiguration(f"{self.name} builds only for {architectures}")
        for name, option in self.about.get("options", {}).items():
            if option["type"] == "list" and (odd := set(self.listed(name)) - set(option["values"])):
                raise ConanInvalidConfiguration(f"unknown {name}: {', '.join(sorted(odd))}")

    def package_id(self):
        if self.about["cpu"] == "baseline":
            self.info.conf.pop("user.crossarm:cpu")
        if not self.about.get("process"):
            self.info.conf.pop("user.crossarm:process")

    def configure(self):
        """Swap the profile's compilers, which are for the exact CPU, for the baseline ones."""
        if folder := self._baseline_toolchain():
            compilers = self.conf.get("tools.build:compiler_executables", check_type=dict)
            swapped = {
                key: str(folder / "bin" / Path(path).name) for key, path in compilers.items()
            }
            self.conf.define("tools.build:compiler_executables", swapped)
            self.conf.define(
                "tools.cmake.cmaketoolchain:user_toolchain", [str(folder / "toolchain.cmake")]
            )

    def source(self):
        # crossarm has put the file in Conan's download cache; plain Conan fetches it from here.
        source = self.conan_data["sources"][self.version]
        url = f"https://snapshot.debian.org/file/{source['sha1']}"
        name = Path(source["debian"]).name
        get(self, url, sha256=source["sha256"], filename=name, strip_root=True)

    def generate_environment(self, **variables):
        """The environment of build(): the right compilers, and the package's stamp."""
        build_env = VirtualBuildEnv(self)
        build_env.generate()
        env = Environment()
        if folder := self._baseline_toolchain():
            env.prepend_path("PATH", str(folder / "bin"))
            for name in ("CC", "CXX"):
                env.define(name, str(folder / "bin" / Path(build_env.vars()[name]).name))
        if self.conf.get("user.crossarm:abi"):
            env.define("CROSSARM_LINK_STAMP", self._link_stamp())
        # Neither Python's set order nor a repository around the cache may reach the binaries.
        env.define("PYTHONHASHSEED", "0")
        env.define("GIT_CEILING_DIRECTORIES", os.fspath(Path(self.build_folder).parent))
        for name, value in variables.items():
            env.define(name, value)
        env.vars(self).save_script("crossarmbuild")

    def _baseline_toolchain(self):
        folder = self.conf.get("user.crossarm:baseline_toolchain")
        return Path(folder) if folder and self.about["cpu"] == "baseline" else None

    def _link_stamp(self):
        package = f"{self.name}/{self.version}:{self.info.package_id()}"
        stamp = {"type": "crossarm", "format": 1, "name": self.name, "id": package}
        return "--package-metadata=" + json.dumps(stamp, separators=(",", ":"))


def _conan_values(option):
    if option["type"] == "boolean":
        return [True, False]
    return option["values"] if option["type"] == "choice" else ["ANY"]


class CrossarmBase(ConanFile):
    name = "crossarm-base"
    version = "1.0"
    package_type = "python-require"
