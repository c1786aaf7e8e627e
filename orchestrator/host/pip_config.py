"""What pip is configured with, by its files and its variables."""

import ast
import os
import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self
from urllib.parse import urlsplit

from packaging.utils import canonicalize_name

from orchestrator.host import process
from orchestrator.host.errors import InputError
from orchestrator.host.settings import Settings


@dataclass(frozen=True)
class PipConfig:
    values: Mapping[str, str]
    command: str = "download"
    """Its section of pip.conf prevails over the global one."""
    options: tuple[tuple[str, str], ...] = ()
    """A requirements file's, which come after the settings."""

    def with_options(self, options: Iterable[tuple[str, str]]) -> Self:
        return replace(self, options=tuple(options))

    def words(self, key: str) -> list[str]:
        return [*self._value(key).split(), *(value for name, value in self.options if name == key)]

    def is_on(self, key: str) -> bool:
        is_set = self._value(key).lower() in ("1", "true", "yes", "on", "y", "t")
        return is_set or key in dict(self.options)

    def indexes(self, default: str) -> list[str]:
        """In a requirements file, --index-url puts aside all that were named before it."""
        found = [self._value("index-url") or default, *self._value("extra-index-url").split()]
        for name, value in self.options:
            if name in ("index-url", "extra-index-url"):
                found = [value] if name == "index-url" else [*found, value]
        return [] if self.is_on("no-index") else found

    def formats(self, project: str) -> tuple[bool, bool]:
        """Whether it may come as a wheel, and whether as an sdist."""
        named: dict[str, set[str]] = {"no-binary": set(), "only-binary": set()}
        for key, value in (*((key, self._value(key)) for key in named), *self.options):
            for name in value.replace(",", " ").split() if key in named else ():
                for each in named.values():
                    each.difference_update(
                        each.copy() if name == ":all:" else {canonicalize_name(name)}
                    )
                named[key] = set() if name == ":none:" else named[key] | {canonicalize_name(name)}
        for name in (project, ":all:"):
            if any(name in each for each in named.values()):
                return name not in named["no-binary"], name not in named["only-binary"]
        return True, True

    def applied_to(self, settings: Settings) -> Settings:
        """With the certificates and the proxy that a pip.conf names."""
        own = self._value("client-cert")
        return replace(
            settings.with_variables(PIP_CERT=self._value("cert")),
            trusted_hosts=tuple(host.lower() for host in self.words("trusted-host")),
            client_certificate=own and str(Path(own).expanduser()),
            proxy=self._value("proxy"),
        )

    def _value(self, key: str) -> str:
        values = (self.values.get(f"{scope}.{key}") for scope in (":env:", self.command, "global"))
        return str(ast.literal_eval(next(filter(None, values), "''"))).strip()


def read(command: str = "download") -> PipConfig:
    listing = process.capture([sys.executable, "-P", "-m", "pip", "config", "list"], env=os.environ)
    if listing.status:  # what it says may quote a line with a password
        raise InputError("pip cannot read its settings", "run `pip config list` to see why")
    return PipConfig(
        dict(line.partition("=")[::2] for line in listing.stdout.splitlines()), command
    )


def with_login(link: str, indexes: Iterable[str]) -> str:
    """As with pip, an index's login serves for the files on its own server."""
    file = urlsplit(link)
    for server in (urlsplit(index) for index in indexes if "@" in index):
        if (file.scheme, file.netloc) == (server.scheme, server.netloc.rpartition("@")[2]):
            return file._replace(netloc=server.netloc).geturl()
    return link
