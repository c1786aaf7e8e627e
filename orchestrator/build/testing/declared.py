"""Whether a project declares tests, as far as its build files tell without a build."""

import re

from orchestrator.build.systems.detect import find_build_system
from orchestrator.config.manifest import Manifest
from orchestrator.host import tree
from orchestrator.host.text import decode

_GOAL = "(check|tests?)"
_MAKE_RULE = rf"^([\w.-]+ +)*{_GOAL}( +[\w.-]+)* *::?(?![^\n]*=)"
_SIGNS = {
    "cmake": (r"CMakeLists\.txt", r"(?i)^[^#\n]*\b(enable_testing\s*\(|include\s*\(\s*CTest\b)"),
    "meson": (r"meson\.build", r"^[^#\n]*(?<![\w.])test\s*\("),
    "bazel": (r"BUILD(\.bazel)?", r"^[^#\n]*\b\w+_test\s*\("),
    "scons": (
        r"(?i)scons(truct|cript).*",
        rf"^[^#\n]*\b(Alias|Command)\s*\([^)\n]*?['\"]{_GOAL}['\"]",
    ),
    "make": (r"(GNUm|[Mm])akefile|.*\.mk", _MAKE_RULE),
    "autotools": (r"Makefile\.(am|in)", r"^\s*(TESTS\s*\+?=|(check-local|tests?) *:(?!=))"),
}
"""The names of a system's files, and what in them declares a test."""
_OTHERS = ("build", "third_party", "thirdparty", "external", "vendor", "node_modules")


def declares_tests(manifest: Manifest) -> bool:
    system, source = find_build_system(manifest)
    names, sign = _SIGNS[system]
    files = (
        source / name
        for name in tree.walk(source)
        if re.fullmatch(names, name.name)
        and name.parts[0] not in _OTHERS
        and not any(part.startswith(".") for part in name.parts)
        # Only the top makefile's rules are asked for.
        and (system != "make" or not name.parts[1:] or name.suffix == ".mk")
    )
    texts = (decode(path.read_bytes()) for path in files if path.is_file())
    return bool(manifest.tests) or any(re.search(sign, text, re.MULTILINE) for text in texts)


def has_plain_tests(manifest: Manifest) -> bool:
    """The manifest's, or the top CMakeLists.txt's. A stored workflow may know only of these."""
    system, source = find_build_system(manifest)
    text = decode((source / "CMakeLists.txt").read_bytes()) if system == "cmake" else ""
    return bool(manifest.tests or re.search(_SIGNS["cmake"][1], text, re.MULTILINE))
