"""The audit of one package: the bytes count, not the label."""

import pytest

from orchestrator.audit import dependency
from orchestrator.contract.stamp import LinkStamp
from orchestrator.toolchain.wrappers import stamp_header_text
from tests.support.projects import shell
from tests.support.tools import contract_for

LABEL = "answer/1.0:1234"
STRINGS = "#include <bits/c++config.h>\n#include <bits/stringfwd.h>\nvoid answer(std::string&) {}"
AT_LOAD = r"""
__attribute__((constructor)) void f() {
    asm(".arch armv8.2-a+dotprod\nsdot v0.4s, v0.16b, v0.16b");
}
"""
OLD_ABI = "-D_GLIBCXX_USE_CXX11_ABI=0"


@pytest.fixture
def objections(tmp_path, arm_tools):
    def judge(*flags, source=STRINGS, stamp=None, tools=arm_tools, is_static=False):
        (library := tmp_path / "package/lib").mkdir(parents=True)
        abi = contract_for("rpi4", **(stamp or {})).abi
        (tmp_path / "a.cpp").write_text(("" if stamp is False else stamp_header_text(abi)) + source)
        if is_static:
            shell(tools.cxx, "-c", "a.cpp", *flags, cwd=tmp_path)
            shell(tools.ar, "rc", library / "liba.a", tmp_path / "a.o")
        else:
            link = ["-shared", "-fPIC", *tools.link_flags, "-o", library / "liba.so"]
            shell(tools.cxx, tmp_path / "a.cpp", *link, *flags)
        return "\n".join(dependency.objections(library.parent, LABEL, contract_for("rpi4")))

    return judge


def linked_as(reference):
    return "-Xlinker", LinkStamp("answer", reference, ()).linker_option()


@pytest.mark.parametrize("is_static", [False, True])
@pytest.mark.parametrize(
    ("flags", "how", "words"),
    [
        ((), {}, None),
        ((OLD_ABI,), {"stamp": {"cxx11_abi": False}}, "cxx11_abi false, and the contract true"),
        ((OLD_ABI,), {}, "uses the old std::string"),
        ((), {"stamp": False}, "was not compiled by crossarm"),
    ],
    ids=["honest", "another stamp", "a false stamp", "no stamp"],
)
def test_bytes_are_held_to_the_contract(objections, is_static, flags, how, words):
    found = objections(*flags, is_static=is_static, **how)
    assert words in found if words else not found


def test_code_for_another_cpu_is_refused(objections):
    assert "needs asimddp as it loads" in objections(source=AT_LOAD)


def test_another_architecture_is_refused(objections, native_tools):
    foreign = "aarch64" not in native_tools.ar.name
    assert ("is built for" in objections(tools=native_tools)) == foreign


@pytest.mark.parametrize(("reference", "passes"), [(LABEL, True), ("answer/1.0:5678", False)])
def test_a_package_under_another_id_is_refused(objections, reference, passes):
    assert ("was built as another package" not in objections(*linked_as(reference))) == passes


def test_a_truncated_library_is_refused(objections, tmp_path):
    assert not objections()
    library = tmp_path / "package/lib/liba.so"
    library.write_bytes(library.read_bytes()[:700])
    assert dependency.objections(tmp_path / "package", LABEL, contract_for("rpi4"))


def test_headers_alone_pass(tmp_path):
    (tmp_path / "a.h").write_text("int a;")
    assert dependency.objections(tmp_path, LABEL, contract_for("rpi4")) == []
