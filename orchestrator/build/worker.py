"""Serving a project's pinned compilers to other machines, through distccd."""

import os
import tempfile
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network
from pathlib import Path
from stat import S_IXOTH
from typing import Self

from orchestrator.build import install
from orchestrator.build.plan import Plan
from orchestrator.config.context import Context
from orchestrator.host import process
from orchestrator.host.cache import Cache
from orchestrator.host.errors import InputError, WorkError
from orchestrator.toolchain import distcc, files
from orchestrator.toolchain.model import Toolchain

# distccd reads its list of compilers at the first job, and allows every program if the file has
# gone by then. An open file cannot go.
_WITH_LIST_OPEN = ("/bin/sh", "-c", 'exec "$@" 9<"$0"')
_LAST_LINES = 3


@dataclass(frozen=True)
class Service:
    address: IPv4Address | IPv6Address
    port: int
    clients: tuple[IPv4Network | IPv6Network, ...]
    slots: int

    @classmethod
    def parse(cls, listen: str, port: int, allow: Sequence[str], slots: int) -> Self:
        try:
            address = ip_address(listen.strip())
        except ValueError:
            raise InputError(
                f'cannot listen on "{listen}", which is not an IP address',
                "give --listen one of this machine's, such as 192.168.1.20, and any port by --port",
            ) from None
        words = [word for each in allow for word in each.replace(",", " ").split()]
        return cls(address, port, tuple(map(_network, words or [""])), slots)

    @property
    def setting(self) -> str:
        """Its entry in CROSSARM_WORKERS."""
        host = f"[{self.address}]" if isinstance(self.address, IPv6Address) else self.address
        return f"{host}:{self.port}/{self.slots}"


def find_distccd(cache: Cache) -> Path:
    if (program := distcc.find("distccd")) is None:
        raise WorkError("distccd, which a worker runs, is not installed", distcc.INSTALL_HINT)
    if os.geteuid() == 0:
        _check_open_to_all(cache.folder())
    return program


def toolchains(plans: Sequence[Plan], context: Context) -> list[Toolchain]:
    found = [each.toolchain.install(each.contract.abi, context) for each in plans]
    if any(each.builds_tools for each in plans):
        found.append(install.build_machine(context).toolchain)
    if not (
        pinned := {each.prefix: each for each in found if distcc.is_pinned_gcc(each, context.cache)}
    ):
        raise InputError(
            "a worker serves only the pinned GCC, and none of these targets uses it",
            "choose a 64-bit target, and remove 'toolchain' from crossarm.yaml",
        )
    return list(pinned.values())


def serve(
    distccd: Path,
    service: Service,
    served: Sequence[Toolchain],
    on_ready: Callable[[], None],
    on_line: Callable[[str], None],
    cache: Cache,
) -> None:
    """Until it is stopped."""
    last: deque[str] = deque(maxlen=_LAST_LINES)
    is_ready = False

    def read(line: str) -> None:
        nonlocal is_ready
        last.append(line)
        if is_ready:
            on_line(line)
        elif is_ready := " listening on " in line:
            on_ready()

    cache.folder("sharing").mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=cache.folder("sharing"), prefix="worker-") as scratch:
        folder, compilers = Path(scratch), distcc.worker_files(served)
        folder.chmod(0o755)
        files.write(compilers, folder)
        (folder / "compilers").write_text("".join(f"{folder / name}\n" for name in compilers))
        argv = [*_WITH_LIST_OPEN, str(folder / "compilers"), str(distccd), *_options(service)]
        status = process.stream(argv, read, env=_environment(), cwd=Path("/"))
    if status != 0 or not is_ready:
        raise WorkError(
            "distccd stopped" + "".join(f"\n  | {line}" for line in last),
            f"check that {service.address} is this machine's, and that port {service.port} is free",
        )


def _options(service: Service) -> list[str]:
    return [
        *("--daemon", "--no-detach", "--log-stderr", "--log-level=info"),
        *(f"--listen={service.address}", f"--port={service.port}", f"--jobs={service.slots}"),
        *(f"--allow={each}" for each in service.clients),
    ]


def _environment() -> dict[str, str]:
    """None of the user's, which clients' compiles could otherwise read."""
    return {
        "PATH": os.defpath,
        "LC_ALL": "C.UTF-8",
        "TMPDIR": "/tmp" if os.geteuid() == 0 else tempfile.gettempdir(),
        "DISTCC_CMDLIST": "/dev/fd/9",
        "DISTCC_CMDLIST_NUMWORDS": str(distcc.NAME_PARTS),
    }


def _network(text: str) -> IPv4Network | IPv6Network:
    hint = "give --allow the clients' addresses, such as 192.168.1.7 or 192.168.1.0/24"
    try:
        network = ip_network(text, strict=False)
    except ValueError:
        raise InputError(
            f'cannot allow "{text}", which is not an address or network', hint
        ) from None
    if network.prefixlen == 0:
        raise InputError(f"{text} would let every machine run this one's compilers", hint)
    return network


def _check_open_to_all(folder: Path) -> None:
    umask = os.umask(0o022)
    os.umask(umask)
    closed = [
        each for each in folder.parents if each.exists() and not each.stat().st_mode & S_IXOTH
    ]
    if closed or umask & 0o005:
        raise InputError(
            "distccd gives up root, and could then not reach the compilers: "
            + (f"{closed[0]} is closed to other users" if closed else "the umask hides new files"),
            "run the worker as an ordinary user, or with umask 022 and a CROSSARM_HOME that all "
            "can read, such as /var/cache/crossarm",
        )
