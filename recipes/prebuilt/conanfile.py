"""Packages a folder of include/, lib/ and prebuilt.json that somebody else compiled.

The folder is named by the conf user.crossarm:prebuilt, and its digest by the option `content`.
"""

import json
import shutil
from pathlib import Path

from conan import ConanFile

DESCRIPTION = "prebuilt.json"


class Prebuilt(ConanFile):
    options = {"content": ["ANY"]}  # noqa: RUF012 - Conan's form
    package_type = "unknown"
    settings = "build_type"

    def package_id(self):
        # The bytes are what they are, whatever the contract.
        self.info.settings.clear()
        self.info.conf.clear()

    def package(self):
        folder = self.conf.get("user.crossarm:prebuilt", check_type=str)
        shutil.copytree(folder, self.package_folder, symlinks=True, dirs_exist_ok=True)

    def package_info(self):
        folder = Path(self.package_folder)
        described = json.loads((folder / DESCRIPTION).read_text(encoding="utf-8"))
        name = described["name"]
        self.cpp_info.set_property("cmake_file_name", name)
        self.cpp_info.set_property("cmake_target_name", f"{name}::{name}")
        aliases = [each for each in described["cmake_aliases"] if each != f"{name}::{name}"]
        self.cpp_info.set_property("cmake_target_aliases", aliases)
        self.cpp_info.libs = described["libraries"]
        self.cpp_info.system_libs = described["system_libraries"]
        link_flags = [
            f"-Wl,--push-state,--whole-archive,{folder / 'lib' / archive},--pop-state"
            for archive in described["whole_archives"]
        ]
        link_flags += [
            f"-Wl,--push-state,--no-as-needed,{folder / 'lib' / library},--pop-state"
            for library in described["always_linked"]
        ]
        self.cpp_info.exelinkflags = link_flags
        self.cpp_info.sharedlinkflags = link_flags
