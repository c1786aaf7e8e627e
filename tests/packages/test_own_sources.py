"""A project's own recipes, and recipes pointed at other sources and patched."""

import hashlib
import io
import json
import shutil
import tarfile
import uuid
import zipfile

import pytest

from tests.support.projects import crossarm, shell, write_files
from tests.support.server import Dropped, serving

LIBRARY = """
cmake_minimum_required(VERSION 3.21)
project(answer C)
add_library(answer answer.c)
install(TARGETS answer)
install(FILES answer.c TYPE INCLUDE)
"""
RECIPE = """
from conan import ConanFile

class Answer(ConanFile):
    name = "answer"
    package_type = "static-library"
    python_requires = "crossarm-base/1.0"
    python_requires_extend = "crossarm-base.CMakeRecipe"

    def package_info(self):
        self.cpp_info.libs = ["answer"]
"""
PROGRAM = {
    "CMakeLists.txt": """
        cmake_minimum_required(VERSION 3.21)
        project(app C)
        find_package(answer REQUIRED)
        add_executable(app main.c)
        target_link_libraries(app answer::answer)
    """,
    "main.c": '#include <stdio.h>\nint answer(void);\nint main() { printf("%d", answer()); }\n',
}
# It was made when the function stood at the top of its file.
PATCH = """--- a/answer.c
+++ b/answer.c
@@ -2,3 +2,3 @@
 int answer(void) {{
-    return {old};
+    return {new};
 }}
"""


def sources(value):
    """Unlike any that the cache has seen."""
    text = f"// {uuid.uuid4()}\n\n\n\nint answer(void) {{\n    return {value};\n}}\n"
    return {"CMakeLists.txt": LIBRARY, "answer.c": text}


def tarball(files):
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode="w:gz") as tar:
        for name, text in files.items():
            member = tarfile.TarInfo(f"answer-1.0/{name}")
            member.size = len(text)
            tar.addfile(member, io.BytesIO(text.encode()))
    return stream.getvalue()


def zipped(files, folder):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        for name, text in files.items():
            archive.writestr(f"top/{folder}/{name}", text)
    return stream.getvalue()


def at(url, content):
    return {"url": url, "sha256": hashlib.sha256(content).hexdigest()}


@pytest.fixture
def project(tmp_path):
    """A program on the project's own recipe, whose source is `declared`."""

    def write(declared=None, **requirement):
        about = {"description": "A number", "versions": ["1.0"], "cpu": "baseline"}
        data = {"sources": {"1.0": declared or at("unused", b"")}, "crossarm": about}
        manifest = {"name": "app", "requires": {"answer": requirement}}
        files = {
            "recipes/answer/conanfile.py": RECIPE,
            "recipes/answer/conandata.yml": json.dumps(data),
            "crossarm.yaml": json.dumps(manifest),
        }
        return write_files(tmp_path / "my app", PROGRAM | files)

    return write


def printed(folder):
    return crossarm("-C", folder, "run").stdout


def test_each_failure_names_the_source_and_leaves_the_cache_usable(project):
    good = tarball(sources(1))
    replies = {"/answer.tgz": [b"other bytes", *[Dropped(good)] * 3, Dropped(good), good]}
    with serving(replies) as (address, asked):
        folder = project(at(f"{address}/answer.tgz", good), patches=["fix it.patch"])
        (folder / "fix it.patch").write_text(PATCH.format(old=7, new=2))
        for parts in (
            ("answer.tgz", "wrong checksum"),
            ("answer.tgz", "broke off"),
            ("answer 1.0: the patch fix it.patch does not apply", "answer.c", "git diff"),
        ):
            text = crossarm("-C", folder, "build", status=1).stderr
            assert [part for part in parts if part not in text] == [], text
        saved_on_windows = PATCH.format(old=1, new=2).replace("\n", "\r\n")
        (folder / "fix it.patch").write_bytes(saved_on_windows.encode("utf-8-sig"))
        assert printed(folder) == "2"
    assert len(asked) == 6


def test_another_release_by_url(project):
    archive = zipped(sources(3), "lib")
    with serving({"/download?id=2": archive}) as (address, _):
        source = at(f"{address}/download?id=2", archive) | {"folder": "lib"}
        assert printed(project(version="v2.0", source=source)) == "3"


def test_a_commit_and_then_the_checkout_with_its_edits(project, tmp_path):
    checkout = write_files(tmp_path / "checkout", sources(4) | {".gitignore": "*.o\n"})
    git = ("git", "-C", checkout, "-c", "user.name=t", "-c", "user.email=t@example.invalid")
    for command in (("init",), ("add", "."), ("commit", "-m", "Answer")):
        shell(*git, *command)
    commit = shell(*git, "rev-parse", "HEAD").stdout.strip()
    write_files(checkout, sources(5))

    absent = {"git": str(checkout), "commit": "1" * 40}
    text = crossarm("-C", project(version="2.0", source=absent), "build", status=1).stderr
    assert f"cannot fetch commit 111111111111 of {checkout}" in text
    assert printed(project(version="2.0", source=absent | {"commit": commit})) == "4"

    folder = project(version="2.0", source="../checkout")
    assert printed(folder) == "5"
    (checkout / "answer.o").write_text("the user's own build")
    (checkout / "answer.c").touch()
    assert "Building answer" not in crossarm("-C", folder, "build").stderr
    write_files(checkout, sources(6))
    assert printed(folder) == "6"


def test_an_ordinary_conan_recipe_with_options_and_programs(project):
    folder = project(options={"value": 8}, programs=["tell"])
    shutil.rmtree(folder / "recipes")
    recipe = """
        from conan import ConanFile
        from conan.tools.cmake import CMake, CMakeToolchain

        class Answer(ConanFile):
            name = "answer"
            version = "0.3"
            settings = "os", "arch", "compiler", "build_type"
            options = {"value": ["ANY"]}
            exports_sources = "CMakeLists.txt", "*.c"

            def generate(self):
                toolchain = CMakeToolchain(self)
                toolchain.preprocessor_definitions["VALUE"] = str(self.options.value)
                toolchain.generate()

            def build(self):
                cmake = CMake(self)
                cmake.configure()
                cmake.build()

            def package(self):
                CMake(self).install()

            def package_info(self):
                self.cpp_info.libs = ["answer"]
    """
    tell = "add_executable(tell main.c answer.c)\ninstall(TARGETS tell)\n"
    own = {"conanfile.py": recipe, "CMakeLists.txt": LIBRARY + tell, "main.c": PROGRAM["main.c"]}
    write_files(folder / "recipes/answer", sources("VALUE") | own)
    for program in ("app", "tell"):
        assert crossarm("-C", folder, "run", "--target", "rpi4", program).stdout == "8"
