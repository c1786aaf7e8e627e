"""What the user tells a backend, and which of the shell's variables reach it."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

from orchestrator.audit.wording import listed
from orchestrator.config.application import PythonSettings
from orchestrator.config.context import Context
from orchestrator.host import credentials, environment
from orchestrator.host.errors import InputError

# These say where things are and how to reach them, not what to build.
_INHERITED = re.compile(
    r"PATH|HOME|USER|LOGNAME|(?i:(https?|all|no)_proxy)|SSL_CERT_(FILE|DIR)|\w+_CA_BUNDLE"
    r"|SSH_AUTH_SOCK|(CARGO|RUSTUP)_HOME|CARGO_(HTTP|NET|REGISTR(Y|IES))_\w+"
    r"|(CCACHE|CROSSARM|DISTCC)_\w+"
)
# These describe the session, or this machine's own Python and compilers.
_WITHHELD = re.compile(
    r"_|(OLD)?PWD|SHLVL|SHELL|TERM\w*|COLORTERM|LS_COLORS|TMPDIR|(SSH|XDG|DBUS|LC|LD|GIT)_\w+|LANG|TZ"
    r"|(PYTHON|_PYTHON_|VIRTUAL_ENV|CONDA_|PYENV_|PIP_|UV_|PYO3_(CROSS|PYTHON|CONFIG)|DOCKER_)\w*"
    r"|SOURCE_DATE_EPOCH|NINJA|MESON|CARGO|CARGO_(BUILD|TARGET)_\w+|RUSTC\w*|\w*RUSTFLAGS"
    r"|\w+_FOR_BUILD|(HOST|BUILD)_?(CC|CXX)"
)
_FLAGS = ("CFLAGS", "CXXFLAGS", "CPPFLAGS", "LDFLAGS", "RUSTFLAGS")


@dataclass(frozen=True)
class Options:
    config_settings: Mapping[str, str | Sequence[str]] = field(default_factory=dict)
    """Those of PEP 517. A setting that is given twice has a list."""
    variables: Mapping[str, str] = field(default_factory=dict)
    """For the backend's environment, such as CMAKE_ARGS."""
    portable: bool = False
    """Ask for a manylinux tag. The target must have the baseline CPU."""
    shell_variables: Mapping[str, str] = field(default_factory=dict)
    """The user's own, which give way to crossarm's."""

    def over(self, manifests: PythonSettings | None) -> Self:
        if manifests is None:
            return self
        return replace(
            self,
            config_settings={**manifests.config_settings, **self.config_settings},
            variables={**manifests.variables, **self.variables},
        )


def is_inherited(variable: str) -> bool:
    """Whether every build gets it, with no part in a wheel's key."""
    return bool(_INHERITED.fullmatch(variable))


def read_options(
    settings: Sequence[str], variables: Sequence[str], context: Context, *, portable: bool
) -> Options:
    """From the command line. Packages tell their users to set variables before `pip install`, so
    the shell's count too."""
    given: dict[str, list[str]] = {}
    for text in settings:
        key, _, value = text.partition("=")
        if not key:
            raise InputError(f'--config-setting cannot be "{text}"', "write KEY=VALUE")
        given.setdefault(key, []).append(value)
    named = dict(map(_variable, variables))
    shell = credentials.withheld(context.settings.variables)
    if unused := [name for name in _FLAGS if shell.get(name) and name not in named]:
        context.progress.warning(
            f"the environment's {listed(unused)} is not used, as it may be for this machine\n"
            f'  fix: to use it for the board, add --env {unused[0]}="${unused[0]}"'
        )
    kept = environment.for_builds((), shell).keys() | {"CMAKE_ARGS"}
    return Options(
        {key: values if values[1:] else values[0] for key, values in given.items()},
        named,
        portable,
        {
            name: value
            for name, value in sorted(shell.items())
            if name in kept and not is_inherited(name) and not _WITHHELD.fullmatch(name)
        },
    )


def _variable(text: str) -> tuple[str, str]:
    if not (match := re.fullmatch(r"([A-Za-z_]\w*)=(.*)", text, re.ASCII | re.DOTALL)):
        raise InputError(f'--env cannot be "{text}"', "write NAME=VALUE")
    return match[1], match[2]
