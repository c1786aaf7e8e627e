"""Read after a project's SConstruct. It lists the aliases that are tests, or makes them run."""

import os
from pathlib import Path

import SCons.Node.Alias
import SCons.Script

_COMPILED = ("Object", "Program", "Library", "LoadableModule")


def _always(node):
    """SCons would skip a test whose program is up to date."""
    if isinstance(node, SCons.Node.Alias.Alias):
        node.set_always_build()
        for source in node.sources:
            _always(source)
    elif node.has_builder() and not node.builder.get_name(node.get_build_env()).endswith(_COMPILED):
        node.set_always_build()


_aliases = SCons.Node.Alias.default_ans
_tests = [name for name in SCons.Script.COMMAND_LINE_TARGETS if name in _aliases]
if _listing := os.environ.get("CROSSARM_SCONS_TESTS"):
    _inner = [source for name in _tests for source in _aliases[name].sources]
    _outer = [name for name in _tests if _aliases[name] not in _inner]
    Path(_listing).write_text(" ".join(_outer), encoding="utf-8")
    SCons.Script.Exit(0)
for _name in _tests:
    _always(_aliases[_name])
