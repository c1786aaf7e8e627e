"""The two tar archives inside a Debian package."""

import tarfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Literal, cast

from debian.arfile import ArError, ArFile

from orchestrator.host.compression import DAMAGE, decompressed
from orchestrator.host.errors import WorkError
from orchestrator.packages.sysroot.layout import Layout, UnsafeMemberError, member_content

_LARGEST_READ = 16 << 20

Part = Literal["control", "data"]


@dataclass(frozen=True)
class Deb:
    path: Path
    name: str

    def read(self, part: Part, *names: str) -> dict[str, bytes]:
        """Those of these small files that the package has."""
        with self.opened(part) as tar:
            files = ((each.name.removeprefix("./"), each) for each in tar if each.isfile())
            return {n: member_content(tar, m).read(_LARGEST_READ) for n, m in files if n in names}

    def unpack(self, layout: Layout) -> list[str]:
        """Returns the names of its files and links."""
        with self.opened("data") as tar:
            layout.add_archive(tar)
            return [member.name for member in tar.getmembers() if not member.isdir()]

    @contextmanager
    def opened(self, part: Part) -> Iterator[tarfile.TarFile]:
        try:
            with self.path.open("rb") as file:
                members = (m for m in ArFile(fileobj=file) if m.name.startswith(f"{part}.tar"))
                if (member := next(members, None)) is None:
                    raise ArError(f"it has no {part}.tar")
                stream = decompressed(cast(IO[bytes], member))
                with tarfile.open(fileobj=stream, mode="r|") as tar:
                    yield tar
        except (*DAMAGE, ArError, tarfile.TarError, UnsafeMemberError, ValueError) as error:
            if isinstance(error, OSError) and error.errno:
                raise  # the disk's fault, not the package's
            raise WorkError(
                f"the package {self.name} is refused: {error}",
                "tell the repository's keeper, or remove the package from sysroot.packages",
            ) from None
