"""Stand-ins for a vendor's toolchain and a Yocto SDK, laid out around the pinned GCC."""

import shlex

from orchestrator.toolchain import gcc
from tests.support.context import context
from tests.support.tools import contract_for


def pinned(target="rpi4"):
    return gcc.install(contract_for(target).abi, context())


def script(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


def lay_out_compilers(folder, prefix, *flags, target="rpi4"):
    real = pinned(target)
    for name, path in real.programs.items():
        words = [path, *([*flags, real.link_flags[0]] if name in ("gcc", "g++") else [])]
        script(folder / f"{prefix}-{name}", f'exec {shlex.join(map(str, words))} "$@"')


def vendor_folder(folder, *flags):
    """As Arm GNU's archive unpacks: the compiler knows its own sysroot."""
    sysroot = f"--sysroot={pinned().sysroot}"
    lay_out_compilers(folder / "arm-gnu/bin", "aarch64-none-linux-gnu", sysroot, *flags)
    return folder


def yocto_sdk(folder, sysroot):
    """As in Yocto's SDKs, the compiler's own sysroot does not exist."""
    tools = folder / "sysroots/host-pokysdk-linux/usr/bin/aarch64-poky-linux"
    lay_out_compilers(tools, "aarch64-poky-linux", "--sysroot=/not/exist")
    (folder / "sysroots/cortexa53-poky-linux").symlink_to(sysroot)
    flags = (
        "-mcpu=cortex-a53+crc+crypto -fstack-protector-strong -O2 -D_FORTIFY_SOURCE=2 "
        "--sysroot=$SDKTARGETSYSROOT"
    )
    path = folder / "environment-setup-cortexa53-poky-linux"
    path.write_text(
        '[ -z "$LD_LIBRARY_PATH" ] || { echo "unset LD_LIBRARY_PATH"; return 1; }\n'
        f"export SDKTARGETSYSROOT={folder}/sysroots/cortexa53-poky-linux\n"
        f"export PATH={tools}:$PATH\n"
        f'export CC="aarch64-poky-linux-gcc  {flags}"\n'
        f'export CXX="aarch64-poky-linux-g++  {flags}"\n'
        'echo "SDK environment now set up"\n'
    )
    return path


def old_binutils(folder):
    """Flags for an assembler that stops at Armv8.0, and a linker without --package-metadata."""
    real = pinned()
    script(
        folder / "as",
        f"""
        for word; do
            shift
            case $word in -march=*) ;; *) set -- "$@" "$word" ;; esac
            [ -f "$word" ] && grep -qE '"aGR"|arch.*bf16' "$word" && echo 'Error: new' >&2 && exit 1
        done
        exec {real.program("as")} -march=armv8-a "$@"
        """,
    )
    refusal = 'case "$*" in *--package-metadata*) exit 1 ;; esac'
    script(folder / "ld", f'{refusal}\nexec {real.program("ld")} "$@"')
    return [f"-B{folder}/"]
