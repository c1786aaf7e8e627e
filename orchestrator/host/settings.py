"""The user's settings, which are environment variables."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Self

import platformdirs

from orchestrator.host import machine
from orchestrator.host.errors import InputError, WorkError

_GIBIBYTE = 1 << 30
_SPLITS_OR_EXPANDS = re.compile(r"""[\s\x00-\x1f\ud800-\udfff"'`$;:,#&|<>()\[\]{}*?!\\=%]""")


@dataclass(frozen=True)
class Settings:
    """Each is checked when it is first used, so a bad one stops only the commands that need it."""

    variables: Mapping[str, str] = field(repr=False)
    """The user's environment, with what the command line overrides. Builds inherit it."""
    job_share: int | None = None
    """The most jobs of a cell that is built beside others."""
    worker_slots: int = 0
    """Further jobs, which other machines take."""
    trusted_hosts: tuple[str, ...] = ()
    """Those whose certificates pip does not check. With the next two, only for what pip would
    download."""
    client_certificate: str = ""
    proxy: str = field(default="", repr=False)

    def with_variables(self, **variables: str) -> Self:
        return replace(self, variables={**self.variables, **variables})

    def text(self, name: str) -> str:
        return self.variables.get(name, "").strip()

    @cached_property
    def home(self) -> Path:
        """The cache: toolchains, downloads, packages and ccache's objects."""
        chosen = self.variables.get("CROSSARM_HOME")
        path = Path(chosen).expanduser() if chosen else platformdirs.user_cache_path("crossarm")
        path = path.resolve()
        if unsafe := _SPLITS_OR_EXPANDS.search(str(path)):
            character = "a space" if unsafe[0] == " " else repr(unsafe[0])
            raise InputError(
                f"the cache path {path} holds {character}, "
                "at which the build scripts of compilers and libraries split or expand paths",
                "set CROSSARM_HOME to a folder without one; "
                "the project itself can stay where it is",
            )
        return path

    def jobs(self, gibibytes_each: float = 1) -> int:
        """One compiler for each CPU, as far as memory and this cell's share allow."""
        jobs = self._all_jobs(gibibytes_each)
        return min(jobs, self.job_share or jobs) + self.worker_slots

    def _all_jobs(self, gibibytes_each: float) -> int:
        if chosen := self.variables.get("CROSSARM_JOBS"):
            if not re.fullmatch("[1-9][0-9]{0,3}", chosen):
                raise InputError(f'CROSSARM_JOBS cannot be "{chosen}"', "set it to 1 or more")
            return int(chosen)
        cpus, memory = machine.usable_cpus(), machine.available_memory()
        if memory is None:
            return cpus
        return max(1, min(cpus, int(memory / (gibibytes_each * _GIBIBYTE))))

    @property
    def is_offline(self) -> bool:
        return self.text("CROSSARM_OFFLINE").lower() not in ("", "0", "false", "no")

    def require_network(self, what: str) -> None:
        if self.is_offline:
            raise WorkError(
                f"{what} is not in the cache, and crossarm is offline",
                "run `crossarm lock --fetch` with the network on and CROSSARM_OFFLINE unset",
            )

    @property
    def conda_mirror(self) -> str | None:
        """The address of a conda-forge channel."""
        alias = self._address("CONDA_CHANNEL_ALIAS")
        return self._address("CROSSARM_CONDA_MIRROR") or (alias and f"{alias}/conda-forge")

    @property
    def debian_mirror(self) -> str | None:
        return self._address("CROSSARM_DEBIAN_MIRROR")

    @property
    def debian_snapshot(self) -> str | None:
        return self._address("CROSSARM_DEBIAN_SNAPSHOT")

    @property
    def has_public_routes(self) -> bool:
        """Whoever replaces the public snapshot service wants no other public server either."""
        is_on = self.text("CROSSARM_PUBLIC_ROUTES").lower() in ("", "1", "true", "yes", "on")
        return is_on and not self.debian_snapshot

    def _address(self, name: str) -> str | None:
        return self.text(name).rstrip("/") or None
