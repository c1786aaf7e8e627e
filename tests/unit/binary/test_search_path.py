"""Entries of RPATH and RUNPATH, as the loader reads them."""

from pathlib import Path

import pytest

from orchestrator.binary.elf.search_path import expand_origin


@pytest.mark.parametrize(
    ("entry", "expanded"),
    [
        ("$ORIGIN", "/app/bin"),
        ("$ORIGIN/../lib", "/app/bin/../lib"),
        ("${ORIGIN}/../lib", "/app/bin/../lib"),
        ("${ORIGIN}_debug", "/app/bin_debug"),
        ("$ORIGIN.libs", "/app/bin.libs"),
        ("$ORIGINAL/lib", "$ORIGINAL/lib"),
        ("$ORIGIN_debug", "$ORIGIN_debug"),
        ("${ORIGIN/lib", "${ORIGIN/lib"),
        ("$ORIGIN/$LIB", "/app/bin/$LIB"),
        ("/usr/lib", "/usr/lib"),
    ],
)
def test_origin_is_expanded_only_as_a_whole_token(entry, expanded):
    assert expand_origin(entry, Path("/app/bin")) == expanded


def test_a_folder_whose_name_looks_like_a_token_is_taken_as_it_is():
    assert expand_origin("$ORIGIN/${LIB}", r"/$LIB/\1", LIB="lib64") == r"/$LIB/\1/lib64"
