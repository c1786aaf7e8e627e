"""Finding a compiler that crossarm did not install: on PATH, in a folder, or through an SDK."""

import os
import re
import shlex
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from orchestrator.binary.contents import first_bytes
from orchestrator.contract.target import Arch, Target
from orchestrator.host import environment, machine, process
from orchestrator.host.errors import InputError
from orchestrator.toolchain import binutils
from orchestrator.toolchain.model import triplet

_DRIVER = re.compile(
    r"(?P<prefix>(.*-)?)(?P<kind>gcc|g\+\+|clang(\+\+)?|cc|c\+\+)(?P<suffix>-[\d.]+)?"
)
_PAIRS = (("gcc", "g++"), ("clang", "clang++"), ("cc", "c++"))
_SDK_SCRIPT = "environment-setup-*"
_CPU_FLAGS = ("-march=", "-mcpu=", "-mtune=", "-mfpu=")
# An SDK's CC has these for its distribution's own packages; here the build type decides.
_BUILD_TYPE_FLAGS = re.compile(r"-O.*|-g.?|-D_FORTIFY_SOURCE.*")
_SCRIPT_SECONDS = 60


@dataclass(frozen=True)
class Installation:
    title: str
    """What the user would call it."""
    cc: tuple[str, ...]
    cxx: tuple[str, ...]
    flags: tuple[str, ...] = ()
    tools: Mapping[str, Path] = field(default_factory=dict)
    """Its binutils, as far as it has them."""
    path_first: tuple[Path, ...] = ()
    sysroot: Path | None = None
    """Set when something other than the compiler names it."""
    has_board_libraries: bool = False
    is_clang: bool = False
    """Known once it has been probed."""

    def with_flags(self, flags: Sequence[str]) -> "Installation":
        """The contract chooses the CPU, and the wrapper passes the sysroot."""
        words, sysroot, kept = iter(flags), self.sysroot, []
        for word in words:
            option, equals, value = word.partition("=")
            if option == "--sysroot":
                sysroot = Path(value if equals else next(words, ""))
            elif not word.startswith(_CPU_FLAGS):
                kept.append(word)
        return replace(self, flags=(*self.flags, *kept), sysroot=sysroot)


def on_path(target: Target) -> Installation:
    names = [f"{triplet(target.arch, target.libc)}-gcc"]
    names.append(names[0].replace("-linux-", "-none-linux-"))
    names += ["gcc", "cc"] if target.arch == machine.architecture() else []
    for name in (*names, "clang"):
        if found := _which(name):
            return _from_driver(found)
    package = f"g++-{triplet(target.arch, target.libc)}".replace("_", "-")
    raise InputError(
        f"PATH has no compiler for {target.name}: none of {', '.join(names)} or clang",
        f"install one (on Debian, {package}), or set toolchain to its path",
    )


def at(path: Path, written: str, target: Target) -> Installation:
    """`written` may also be the name of a program on PATH."""
    if not path.exists() and "/" not in written and (found := _which(written)):
        return _from_driver(found)
    if not path.exists():
        where = f"{path} does not exist" if "/" in written else f"PATH has no {written}"
        raise InputError(where, "name a compiler, a toolchain's folder or an SDK's script")
    if path.is_dir():
        return _from_folder(path, target)
    return _from_driver(path) if _DRIVER.fullmatch(path.name) else _from_script(path)


def _which(name: str, folders: str | None = None) -> Path | None:
    found = shutil.which(name, path=folders)
    return Path(found).absolute() if found else None


def _from_folder(folder: Path, target: Target) -> Installation:
    if scripts := sorted(folder.glob(_SDK_SCRIPT)):
        if len(scripts) > 1:
            names = ", ".join(script.name for script in scripts)
            raise InputError(f"{folder} holds several SDKs", f"name one of its scripts: {names}")
        return _from_script(scripts[0])
    # An archive is often unpacked into a folder made for it.
    for pattern in ("bin/*", "*", "usr/bin/*", "*/bin/*"):
        named = ((path, _DRIVER.fullmatch(path.name)) for path in sorted(folder.glob(pattern)))
        found = [path for path, match in named if match and "+" not in match["kind"]]
        if found := [path for path in found if path.is_file()]:
            return _from_driver(min(found, key=lambda path: _rank(path.name, target)))
    raise InputError(
        f"{folder} holds no gcc, clang or {_SDK_SCRIPT}",
        "name the folder that holds the toolchain's bin/, or the compiler itself",
    )


def _rank(name: str, target: Target) -> tuple[bool, ...]:
    """A folder may hold compilers for several machines. The probe has the last word."""
    first = name.partition("-")[0]
    is_for_arch = first.startswith(target.arch) if target.arch is Arch.ARM else first == target.arch
    is_for_libc = ("musl" in name) == (target.libc == "musl")
    return (
        not is_for_arch,
        "linux" not in name,
        not is_for_libc,
        not name.endswith(("gcc", "clang")),
    )


def _from_driver(path: Path, cxx: Path | None = None, folders: Sequence[Path] = ()) -> Installation:
    if not (match := _DRIVER.fullmatch(path.name)):
        raise InputError(f"{path} is not named like GCC or Clang", "name the compiler itself")
    prefix, suffix = match["prefix"], match["suffix"] or ""
    pair = next(pair for pair in _PAIRS if match["kind"] in pair)
    cc, sibling = (path.with_name(f"{prefix}{name}{suffix}") for name in pair)
    for needed in (cc, cxx := cxx or sibling):
        if not needed.is_file():
            raise InputError(
                f"{path} has no {needed.name} beside it", "install both the C and the C++ compiler"
            )
        if not os.access(needed, os.X_OK):
            raise InputError(f"{needed} is not executable", "unpack the toolchain with tar")
    start = "llvm-" if pair[0] == "clang" and not prefix else prefix
    # Without a prefix, the tools on PATH are the build machine's, as such a GCC is.
    tools = binutils.named([f"{start}{{}}{suffix}", f"{start}{{}}"], [path.parent, *folders])
    return Installation(str(cc), (str(cc),), (str(cxx),), tools=tools, path_first=tuple(folders))


def _from_script(script: Path) -> Installation:
    variables = _sourced(script)
    try:
        commands = [shlex.split(variables.get(name, "")) for name in ("CC", "CXX")]
    except ValueError:
        commands = [[]]
    commands = [words[1:] if words[:1] == ["ccache"] else words for words in commands]
    if not all(commands):
        raise InputError(
            f"{script} does not set CC and CXX",
            f"name a compiler, a toolchain's folder or a Yocto SDK's {_SDK_SCRIPT}",
        )
    search = variables.get("PATH", "")
    cc, cxx = (_which(words[0], search) for words in commands)
    if cc is None or cxx is None:
        raise InputError(
            f"{script} names {commands[cc is not None][0]}, which is not on the PATH that it sets",
            "an SDK cannot be moved: run its installer again, for this folder",
        )
    usual = _script_environment()["PATH"].split(os.pathsep)
    added = [Path(folder) for folder in search.split(os.pathsep) if folder and folder not in usual]
    flags = [word for word in commands[0][1:] if not _BUILD_TYPE_FLAGS.fullmatch(word)]
    found = _from_driver(cc, cxx, added).with_flags(flags)
    root = variables.get("SDKTARGETSYSROOT")
    return replace(
        found,
        title=str(script),
        sysroot=Path(root) if root else found.sysroot,
        has_board_libraries=bool(root),
    )


def _script_environment() -> dict[str, str]:
    """Yocto's scripts refuse to run beside an LD_LIBRARY_PATH."""
    env = environment.for_builds()
    return {k: v for k, v in env.items() if k not in ("LD_LIBRARY_PATH", "SDKTARGETSYSROOT")}


def _sourced(script: Path) -> dict[str, str]:
    hint = f"name a compiler, a toolchain's folder or a Yocto SDK's {_SDK_SCRIPT}"
    # An installer or an archive is not to be run.
    if b"\0" in first_bytes(script, 1 << 16) or script.stat().st_size > 1 << 16:
        raise InputError(
            f"{script} is neither a compiler nor an environment script",
            f"unpack or install it first, and {hint}",
        )
    shell = environment.find_program("bash") or Path("/bin/sh")
    command = 'script=$1; shift; . "$script" >&2; exec env -0'
    done = process.capture(
        [shell, "-c", command, "sh", script],
        env=_script_environment(),
        cwd=script.parent,
        timeout=_SCRIPT_SECONDS,
    )
    if done.status != 0:
        why = f"it ran for {_SCRIPT_SECONDS} s" if done.timed_out else done.stderr.strip()[-500:]
        raise InputError(f"{script} failed: {why}", hint)
    return dict(entry.partition("=")[::2] for entry in done.stdout.split("\0"))
