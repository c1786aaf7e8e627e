"""What the wrapper needs to key a compile by all that it reads, or to leave it uncached."""

import re
from collections.abc import Mapping

from orchestrator.host.cache import Cache
from orchestrator.toolchain.stable_paths import StablePaths

OPAQUE_FLAGS = (
    *("-B*", "-wrapper", "-specs*", "--specs*", "-fplugin*", "-fpass-plugin*"),
    *("-Xassembler", "-Wa,*@*", "-Wa,*.s", "-Wa,*.S"),
)
"""They bring in programs or files that the preprocessor does not list."""

_JOINT = '("[[:space:]]*")*'  # C joins strings that follow each other
ASSEMBLER_READS = f"{_JOINT.join('incbin')}|[.]{_JOINT}{_JOINT.join('include')}([^[:alnum:]_(]|$)"
"""The directives by which an assembler opens a file, in preprocessed text."""

ONLY_OUTSIDE = "outside-the-wrapper"


def without_outer_caches(env: Mapping[str, str]) -> dict[str, str]:
    """Many projects put a ccache or sccache of their own before the compiler, which would answer
    without asking the wrapper. The wrapper knows this value, and lifts it for its own ccache."""
    return {"CCACHE_DISABLE": ONLY_OUTSIDE, **env, "SCCACHE_RECACHE": "1"}


def name_edits(paths: StablePaths | None, cache: Cache) -> str:
    """A sed script for sha256sum's lines. The cache may be anywhere. The name that another whole
    path gets in the output depends on where the project is."""
    edits = [(f"{cache.folder()}/", "")]
    if paths and paths.project:
        edits.append((f"{paths.surroundings}/", f"{paths.project}:"))
    return ";".join(f"s#  {_literal(old)}#  {_literal(new)}#" for old, new in edits)


def _literal(text: str) -> str:
    return re.sub(r"[\\&#.*\[^$]", r"\\\g<0>", text)
