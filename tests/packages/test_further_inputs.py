"""A package is built again for whatever it was made from."""

import uuid

from tests.support.projects import crossarm, write_files

RECIPE = """
import os
from conan import ConanFile
from conan.tools.files import copy, load, save

class Recipe(ConanFile):
    name = "{name}"
    version = "1.0"
    package_type = "shared-library"
    settings = "os", "arch"
    # {salt}
{body}
    def package(self):
        save(self, os.path.join(self.package_folder, "include/{name}.h"), self.text())
"""
LOW = """
    options, default_options = {"number": ["ANY"]}, {"number": "0"}

    def export_sources(self):
        copy(self, "term", os.path.join(self.recipe_folder, "../.."), self.export_sources_folder)

    def text(self):
        return f"{load(self, os.path.join(self.source_folder, 'term'))} + {self.options.number}"
"""
HIGH = """
    requires = "low/1.0"

    def text(self):
        return load(self, os.path.join(self.dependencies["low"].package_folder, "include/low.h"))
"""
MAIN = '#include <stdio.h>\nint main(void) { printf("%d",\n#include <high.h>\n); }\n'


def test_a_dependencys_options_and_a_file_beyond_its_recipe(tmp_path):
    files = {"main.c": MAIN, "Makefile": "main:\n"}
    for name, body in (("low", LOW), ("high", HIGH)):
        files[f"recipes/{name}/conanfile.py"] = RECIPE.format(
            name=name, body=body, salt=uuid.uuid4()
        )
    write_files(tmp_path, files)
    for term, number in ((10, 1), (10, 2), (20, 2), (10, 2)):
        manifest = f"name: app\nrequires: {{high: {{}}, low: {{options: {{number: {number}}}}}}}\n"
        write_files(tmp_path, {"crossarm.yaml": manifest, "term": str(term)})
        assert crossarm("-C", tmp_path, "run").stdout == str(term + number)
