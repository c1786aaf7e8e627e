"""What a finished root holds, read from its files."""

import re
from pathlib import Path

from orchestrator.binary.elf.reader import is_elf, read_elf
from orchestrator.binary.loader.board_libraries import TRIPLETS, configured_folders
from orchestrator.binary.loader.rooted_paths import resolve_within
from orchestrator.contract.dependencies import Sysroot, SystemPackage
from orchestrator.contract.target import Arch
from orchestrator.contract.version import Version
from orchestrator.host.errors import InputError

_GLIBC_MINOR = re.compile(rb"#\s*define\s+__GLIBC_MINOR__\s+(\d{1,4})")


def describe(
    folder: Path, digest: str, arch: Arch, name: str, packages: tuple[SystemPackage, ...] = ()
) -> Sysroot:
    triplet = TRIPLETS[arch]
    usual = (f"/usr/lib/{triplet}", "/usr/lib64", "/usr/lib")
    places = (*configured_folders(folder, "/etc/ld.so.conf", set()), *usual)
    found = (resolve_within(folder, place) for place in places)
    folders = tuple(dict.fromkeys(each for each in found if each and each.is_dir()))
    _check_c_library(folder, folders, arch, name)
    features = folder / "usr/include/features.h"
    minor = _GLIBC_MINOR.search(features.read_bytes()) if features.is_file() else None
    if minor is None or not any((each / "crt1.o").exists() for each in folders):
        raise InputError(
            f"{name} lacks the C library's headers and start files, which every build needs",
            "install libc6-dev on the board, with the -dev package of each library, and copy again",
        )
    multiarch = triplet if (folder / "usr/lib" / triplet).is_dir() else None
    glibc = Version.parse(f"2.{int(minor[1])}")
    return Sysroot(folder, digest, glibc, name, multiarch, folders, packages)


def _check_c_library(root: Path, folders: tuple[Path, ...], arch: Arch, name: str) -> None:
    candidates = [*(each / "libc.so.6" for each in folders), *root.glob("usr/lib/*/libc.so.6")]
    found = {read_elf(path).arch for path in candidates if is_elf(path)}
    if not found:
        raise InputError(
            f"{name} holds no glibc (libc.so.6)",
            "copy the board's /lib as well as its /usr; for a musl system, use its own toolchain",
        )
    if arch not in found:
        others = ", ".join(sorted(str(each or "another architecture") for each in found))
        raise InputError(
            f"{name} is for {others}, and the target is {arch}",
            "choose the board's target, or give sysroot.path by architecture",
        )
