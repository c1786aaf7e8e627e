import random

import pytest

from orchestrator.binary.cxx.mangling import demangle, without_abi

NAMES = {
    "_ZN11arm_compute15TensorAllocator13import_memoryEPv": (
        "arm_compute::TensorAllocator::import_memory(void*)"
    ),
    "_ZNKSt6vectorIiSaIiEE4sizeEv": "std::vector<int, std::allocator<int>>::size() const",
    "_ZN2ns3BoxC2ERKS0_": "ns::Box::Box(ns::Box const&)",
    "_Z3maxIiET_S0_S0_": "int max<int>(int, int)",
    "_ZTVN2ns3BoxE": "vtable for ns::Box",
    "_ZdlPvm": "operator delete(void*, unsigned long)",
    "_Z4nameB5cxx11v": "name[abi:cxx11]()",
    "_ZZ4nextvE5count": "next()::count",
    "_Z4callPFviE": "call(void (*)(int))",
    "plain_c": "plain_c",
    "_Z3cut": "cut",
    "_Z9cut": "_Z9cut",
}


@pytest.mark.parametrize(("name", "expected"), NAMES.items())
def test_demangle(name, expected):
    assert demangle(name) == expected


def test_one_declaration_is_recognised_under_every_standard_library():
    old = "_Z4joinRKSsS0_"
    new = "_Z4joinRKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEES6_"
    libcxx = "_Z4joinRKNSt3__112basic_stringIcNS_11char_traitsIcEENS_9allocatorIcEEEES7_"
    assert without_abi(old) == without_abi(new) == without_abi(libcxx)
    assert without_abi(old) != without_abi("_Z4joinRKSsi")


def test_mutated_names_give_bounded_text():
    generator = random.Random(1)
    for _ in range(5000):
        letters = list(generator.choice(list(NAMES)))
        for _ in range(generator.randint(1, 4)):
            letters.insert(generator.randint(2, len(letters)), generator.choice("SIENT_0LZJD9Pk²"))
        assert 0 < len(demangle("".join(letters))) < 10_000


def test_back_references_cannot_blow_a_name_up():
    steps = "".join(f"S_IS{n}_S{n}_E" for n in "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ")
    name = f"_Z1f1AIiiE{steps}"
    assert demangle(name) == name
