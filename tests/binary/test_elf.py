"""The ELF and archive readers, against pyelftools and `ar`."""

import pytest
from elftools.elf.elffile import ELFFile

from orchestrator.binary.cxx.abi import StringAbi, has_cxx_interface, string_abi
from orchestrator.binary.elf.archive import is_archive, read_archive
from orchestrator.binary.elf.reader import ElfFile, is_elf, read_elf
from orchestrator.binary.elf.records import Kind
from orchestrator.contract.target import Arch
from orchestrator.host.errors import InputError
from tests.support.fixtures import build

LONG_NAME = "a_member_with_a_name_too_long_for_its_header.o"
SOURCES = {
    "main.c": '#include <stdio.h>\nint main(void) { return puts("x") < 0; }',
    "old.cpp": "#include <string>\nint size(const std::string &text) { return text.size(); }",
    "lookalike.cpp": "struct Ssd { void boot(); }; void Ssd::boot() {}",
    "v.map": "V1 { global: main; local: *; };",
}
SCRIPT = f"""
program pie -fPIE -pie main.c -Wl,--build-id,--disable-new-dtags
program fixed -fno-pie -no-pie main.c
for style in gnu sysv; do
    library lib$style.so main.c -Wl,--version-script=v.map,--hash-style=$style
done
library libold.so -D_GLIBCXX_USE_CXX11_ABI=0 old.cpp
library liblookalike.so lookalike.cpp
cd $OUT
compile -c ../src/main.c; cp main.o {LONG_NAME}
$AR rcs libfull.a main.o {LONG_NAME}; $AR rcsT libthin.a main.o {LONG_NAME}
"""


@pytest.fixture(scope="module")
def out(arm_tools, tmp_path_factory):
    return build(tmp_path_factory.mktemp("elf"), arm_tools, SOURCES, SCRIPT)


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("pie", Kind.EXECUTABLE),
        ("fixed", Kind.EXECUTABLE),
        ("libgnu.so", Kind.SHARED),
        ("main.o", Kind.OBJECT),
    ],
)
def test_symbols_and_sections_match_pyelftools(out, name, kind):
    ours = read_elf(out / name)
    assert (ours.kind, ours.arch) == (kind, Arch.AARCH64)
    with (out / name).open("rb") as file:
        theirs = ELFFile(file)
        assert [s.name for s in ours.sections] == [s.name for s in theirs.iter_sections()]
        for symbols, table in ((ours.symbols, ".symtab"), (ours.dynamic_symbols, ".dynsym")):
            section = theirs.get_section_by_name(table)
            listed = section.iter_symbols() if section else ()
            expected = [(s.name, s["st_value"], s["st_size"]) for s in listed]
            assert [(s.name, s.value, s.size) for s in symbols] == expected


def test_a_program_says_what_it_needs(out):
    elf = read_elf(out / "pie")
    assert elf.interpreter == "/lib/ld-linux-aarch64.so.1"
    assert "libc.so.6" in elf.needed
    assert (elf.rpath, elf.runpath) == (("$ORIGIN",), ())
    assert [s.version for s in elf.imports if s.name == "puts"] == ["GLIBC_2.17"]
    assert ("GNU", 3, 20) in [(note.owner, note.type, len(note.data)) for note in elf.notes]


@pytest.mark.parametrize("name", ["libgnu.so", "libsysv.so"])
def test_a_library_reads_the_same_without_section_headers(out, name):
    data = bytearray((out / name).read_bytes())
    data[40:48] = bytes(8)
    bare = ElfFile(name, memoryview(data))
    assert not bare.sections
    assert bare.dynamic_symbols == read_elf(out / name).dynamic_symbols
    assert (bare.soname, bare.version_definitions) == (name, ("V1",))


def test_the_string_abi_comes_from_the_grammar_and_not_from_identifiers(out):
    assert string_abi(read_elf(out / "libold.so")).abi is StringAbi.OLD
    assert string_abi(read_elf(out / "liblookalike.so")) is None
    assert has_cxx_interface(read_elf(out / "liblookalike.so"))
    assert not has_cxx_interface(read_elf(out / "libgnu.so"))


@pytest.mark.parametrize("name", ["libfull.a", "libthin.a"])
def test_every_member_is_read(out, name):
    assert is_archive(out / name)
    assert not is_elf(out / name)
    members = read_archive(out / name)
    assert [member.name for member in members] == ["main.o", LONG_NAME]
    assert {bytes(member.data) for member in members} == {(out / "main.o").read_bytes()}


def test_a_thin_archive_that_has_moved_says_so(out, tmp_path):
    (tmp_path / "libthin.a").write_bytes((out / "libthin.a").read_bytes())
    with pytest.raises(InputError, match=r"its member main\.o is missing"):
        read_archive(tmp_path / "libthin.a")
