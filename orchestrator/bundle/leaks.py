"""Refusing to ship a file that a secret from `${NAME}` was compiled or copied into."""

import io
import os
import tarfile
from collections.abc import Mapping
from pathlib import Path
from typing import IO

from orchestrator.host import credentials
from orchestrator.host.errors import WorkError


def check_files(files: Mapping[str, Path], product: str) -> None:
    """By their names in the bundle or image."""
    for name, path in files.items():
        if path.is_file() and not path.is_symlink():
            with path.open("rb") as file:
                _check(file, name, product)


def check_texts(texts: Mapping[str, str], product: str) -> None:
    for name, text in texts.items():
        _check(io.BytesIO(os.fsencode(text)), name, product)


def check_archive(archive: Path, product: str) -> None:
    """Of Conan's packages, each of which records its options."""
    with tarfile.open(archive) as members:
        for member in members:
            if member.isfile() and (file := members.extractfile(member)):
                _check(file, f"the packages' {member.name}", product)


def _check(file: IO[bytes], name: str, product: str) -> None:
    if variable := credentials.name_found_in(file):
        raise WorkError(
            f"{name} holds the value of ${{{variable}}}, which looks like a secret, so no "
            f"{product} was made",
            "keep it out of what is built, and let the program read it when it runs; if it is "
            f"meant to ship, write ${{{variable}:public}} in the manifest",
        )
