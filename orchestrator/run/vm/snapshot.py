"""Booting a virtual board once, and keeping it as it is when it awaits its first program."""

import stat
import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from orchestrator.config.context import Context
from orchestrator.config.targets import find_target
from orchestrator.host import process, templates
from orchestrator.host.digest import digest
from orchestrator.run.support_programs import compiled_once
from orchestrator.run.vm import client, qemu_system
from orchestrator.run.vm.hardware import Hardware
from orchestrator.run.vm.view import HOSTNAME
from orchestrator.toolchain import programs, providers

_SOURCES = tuple(f"runner/vm/{name}" for name in ("agent.c", "frames.h", "mounts.h", "start.h"))
_PLAINEST_BOARD = "rpi4"
_BUSYBOX = "base/.crossarm/busybox"
_KERNEL_OPTIONS = "console=ttyAMA0 quiet panic=-1 mitigations=off"
_BOOT_SECONDS = 600
_REPAIR = "the cached tools may be damaged: run `crossarm cache verify --repair`"


@dataclass(frozen=True)
class Snapshot:
    folder: Path

    @property
    def state(self) -> Path:
        return self.folder / "state"

    @property
    def cpuinfo(self) -> Path:
        return self.folder / "cpuinfo"


def compiled_agent(context: Context) -> Path:
    toolchain = providers.default_setup(find_target(_PLAINEST_BOARD), context).toolchain
    return compiled_once(
        "the virtual board's agent", toolchain, _SOURCES, ("-static", "-s"), context
    )


def snapshot_of(hardware: Hardware, context: Context) -> Snapshot:
    """It holds nothing of any project or system, as no files are mounted yet."""
    command = qemu_system.command(hardware, context)
    kernel, dtc = programs.kernel(hardware.page_size, context), programs.dtc(context)
    files = {_BUSYBOX: programs.busybox(context), "agent": compiled_agent(context)}
    files |= {f"modules/{each.name}": each for each in kernel.modules}
    init = templates.render(
        "runner/vm/init.sh.j2",
        busybox=f"/{_BUSYBOX}",
        hostname=HOSTNAME,
        has_network=hardware.has_network,
    )
    caches = templates.render(
        "runner/vm/caches.dts.j2", hardware=hardware, sizes=dict(hardware.caches)
    )

    def fill(folder: Path) -> None:
        with (
            context.progress.step(f"Booting a virtual board with {hardware.description}"),
            tempfile.TemporaryDirectory(prefix="crossarm-vm-") as scratch,
        ):
            contents = {name: path.read_bytes() for name, path in files.items()}
            initramfs = Path(scratch, "initramfs")
            initramfs.write_bytes(b"".join(_cpio({"init": init.encode(), **contents})))
            tree = _device_tree(command, caches, dtc, Path(scratch))
            booting = ("-kernel", kernel.image, "-initrd", initramfs, "-dtb", tree)
            with qemu_system.started([*command, *booting, "-append", _KERNEL_OPTIONS]) as board:
                Snapshot(folder).cpuinfo.write_bytes(board.await_frame(client.READY, _BOOT_SECONDS))
                board.save(Snapshot(folder).state)

    key = digest(command, kernel.image, sorted(files.items()), init, caches, _KERNEL_OPTIONS)
    folder = context.cache.folder("aids", f"virtual-board-{key}")
    return Snapshot(context.cache.filled(folder, "a virtual board", context.progress, fill))


def _device_tree(command: process.Argv, additions: str, dtc: Path, folder: Path) -> Path:
    """QEMU's own describes no caches."""
    plain, source, tree = (folder / name for name in ("plain.dtb", "board.dts", "board.dtb"))
    dumping = ("-machine", f"dumpdtb={qemu_system.escaped(plain)}")
    process.check([*command, *dumping], env={}, hint=_REPAIR)
    source.write_text(
        process.check([dtc, "-q", "-O", "dts", plain], env={}, hint=_REPAIR) + additions
    )
    process.check([dtc, "-q", "-O", "dtb", "-o", tree, source], env={}, hint=_REPAIR)
    return tree


def _cpio(files: Mapping[str, bytes]) -> Iterator[bytes]:
    """In the format `newc`."""
    folders = sorted({str(each) for name in files for each in Path(name).parents[:-1]})
    entries = [(name, stat.S_IFDIR, b"") for name in folders]
    entries += [(name, stat.S_IFREG, data) for name, data in files.items()]
    for inode, (name, kind, data) in enumerate((*entries, ("TRAILER!!!", 0, b"")), 1):
        fields = (inode, kind | 0o755, 0, 0, 1, 0, len(data), 0, 0, 0, 0, len(name) + 1, 0)
        header = f"070701{''.join(f'{field:08x}' for field in fields)}{name}\0".encode()
        yield from (part + bytes(-len(part) % 4) for part in (header, data))
