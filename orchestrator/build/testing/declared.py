"""Whether a project declares tests, as far as its build files tell without a build."""

import re

from orchestrator.build.systems import find_build_system
from orchestrator.build.testing import python_files
from orchestrator.config.manifest import Manifest
from orchestrator.host import tree
from orchestrator.host.text import decode


def declares_tests(manifest: Manifest) -> bool:
    if manifest.python and python_files.find(manifest.folder).tests:
        return True
    system, source = find_build_system(manifest)
    sign = system.test_declaration
    files = (
        source / name
        for name in tree.walk(source)
        if re.fullmatch(system.test_files, str(name))
        and name.parts[0] not in python_files.OTHERS
        and not any(part.startswith(".") for part in name.parts)
    )
    texts = (decode(path.read_bytes()) for path in files if path.is_file())
    return bool(manifest.tests) or any(re.search(sign, text, re.MULTILINE) for text in texts)


def has_plain_tests(manifest: Manifest) -> bool:
    """The manifest's, or the top CMakeLists.txt's. A stored workflow may know only of these."""
    system, source = find_build_system(manifest)
    text = decode((source / "CMakeLists.txt").read_bytes()) if system.name == "cmake" else ""
    return bool(manifest.tests or re.search(system.test_declaration, text, re.MULTILINE))
