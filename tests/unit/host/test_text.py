"""However a text was saved, it reads the same."""

import codecs

import pytest
from hypothesis import assume, example, given
from hypothesis import strategies as st

from orchestrator.host.text import decode, from_utf16
from tests.support.seeded import seeded

ANY = st.text(st.characters(codec="utf-8", exclude_characters="\0\ufeff"), max_size=40)
WESTERN = st.text(st.characters(codec="cp1252", exclude_characters="\0"), max_size=12)
MARKED = ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"]


@seeded(300)
@given(ANY)
@example("©")
@example("\r'")
@example("+/v8 is the mark of UTF-7")
@example("Raspberry Pi 4\0")
@example("# coding: cp1252\né")
def test_valid_utf8_is_utf8(text):
    assert decode(text.encode()) == text


@seeded(300)
@given(ANY, st.sampled_from(MARKED))
@example("™", "utf-16-le")
def test_a_byte_order_mark_decides(text, encoding):
    assert decode(f"\ufeff{text}".encode(encoding)) == text


@seeded(300)
@given(st.text("name: #-\né", min_size=2, max_size=2), ANY, st.sampled_from(MARKED[1:3]))
def test_utf16_needs_no_mark(start, rest, encoding):
    assert decode((start + rest).encode(encoding)) == start + rest


@seeded(300)
@given(WESTERN)
@example("café")
@example("—")
def test_windows_1252_that_is_not_also_unicode_is_read(text):
    raw = text.encode("cp1252")
    assume(raw.decode(errors="ignore").encode() != raw)
    assume(not raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)))
    assert decode(raw) == text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_the_last_character_of_a_long_text_counts(encoding):
    text = "name: detector\n" * 700_000 + "é"
    assert decode(text.encode(encoding)) == text


def test_a_byte_that_no_encoding_has_costs_only_itself():
    assert decode(b"caf\xe9 \x80 \x81") == "café € \ufffd"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252"])
def test_only_utf16_is_converted(encoding):
    assert from_utf16("+ café\n".encode(encoding)) == "+ café\n".encode(encoding)
    assert from_utf16("+ café\n".encode("utf-16")) == "+ café\n".encode()
