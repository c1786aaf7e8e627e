"""Telling licence texts from the other things that are called a licence."""

import pytest

from orchestrator.bundle import licences
from orchestrator.host.progress import Progress

TERMS = b"Permission is hereby granted, free of charge, to use this software.\n"
TEXTS = {
    "LICENSE": b"Apache-2.0\n",
    "LICENSE.APACHE": TERMS,
    "license.html": b"<p>" + TERMS,
    "license.txt": TERMS.decode().encode("utf-16"),
    "COPYING.LESSER": b"See the file above.",
    "LICENSE.pdf": b"%PDF-1.4\0",
    "licenses/vendor.txt": TERMS,
    "licenses/MIT.txt": b"The usual one.",
}
OTHERS = {
    "license.bin": b"\x01\0\x02",
    "license.blob": b"made-up-secret",
    "license.txt": b"made-up-secret",
    "LICENSE": b"AB12-CD34-EF56-GH78\n",
    "LICENSE.md": TERMS + b"Serial number: 99887766554\n",
    "license.dat": b"FEATURE sdk vendor 1.0 permanent SIGN=0A1B2C3D4E5F\n",
    "license.json": b'{"customer": "us", "copyright": "vendor", "code": "sesame"}',
    "license.xml": b"<?xml version='1.0'?><code>sesame</code>",
    "license.yaml": b"server: a\nlogin: me and sesame\n",
    "licenses/customers.csv": b"name, seats\nus, 3\n",
    "licenses/.old/MIT.txt": TERMS,
}


class Said(Progress):
    text = ""

    def note(self, text):
        self.text += text

    warning = note


def found(folder, name, content):
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    (folder / name).write_bytes(content)
    return list(licences.at_top_of(folder, said := Said())), said.text


@pytest.mark.parametrize("name", TEXTS)
def test_a_licence_text_ships(tmp_path, name):
    assert found(tmp_path, name, TEXTS[name]) == ([name], "")


@pytest.mark.parametrize("name", OTHERS)
def test_anything_else_is_left_out_by_name(tmp_path, name):
    shipped, said = found(tmp_path, name, OTHERS[name])
    assert not shipped
    assert name.removesuffix("/MIT.txt") in said
    assert not licences.all_under(tmp_path)
