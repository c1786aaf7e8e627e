"""Read after a project's SConstruct. It lists the targets that are tests, or makes them run."""

import os
from pathlib import Path

import SCons.Node.Alias
import SCons.Node.FS
import SCons.Script

_COMPILED = ("Object", "Program", "Library", "LoadableModule")


def _is_command(node):
    return node.has_builder() and not node.builder.get_name(node.get_build_env()).endswith(
        _COMPILED
    )


def _always(node):
    """SCons would skip a test whose program is up to date."""
    if isinstance(node, SCons.Node.Alias.Alias):
        SCons.Script.AlwaysBuild(node)
        for source in node.sources:
            _always(source)
    elif _is_command(node):
        SCons.Script.AlwaysBuild(node)


def _test(name):
    """An alias, or a command whose target has that name and is no program."""
    if name in SCons.Node.Alias.default_ans:
        return SCons.Node.Alias.default_ans[name]
    node = SCons.Script.Dir("#").entries.get(name)
    is_command = node and not isinstance(node, SCons.Node.FS.Dir) and _is_command(node)
    return node if is_command else None


_tests = {name: node for name in SCons.Script.COMMAND_LINE_TARGETS if (node := _test(name))}
if _listing := os.environ.get("CROSSARM_SCONS_TESTS"):
    _inner = [source for node in _tests.values() for source in node.sources]
    _outer = [name for name, node in _tests.items() if node not in _inner]
    Path(_listing).write_text(" ".join(_outer), encoding="utf-8")
    SCons.Script.Exit(0)
for _node in _tests.values():
    _always(_node)
