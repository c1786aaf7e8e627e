"""What a board answers when a program asks about its CPU."""

from collections.abc import Set

from orchestrator.binary.arm.flow.state import THREAD_POINTER, UNKNOWN

AUXILIARY_KEYS = AT_HWCAP, AT_HWCAP2 = 16, 26

# By bit number, from the kernel's arm64 ABI.
_CAPABILITIES = {
    AT_HWCAP: "fp asimd evtstrm aes pmull sha1 sha2 crc32 atomics fphp asimdhp cpuid asimdrdm "
    "jscvt fcma lrcpc dcpop sha3 sm3 sm4 asimddp sha512 sve asimdfhm dit uscat ilrcpc flagm ssbs "
    "sb paca pacg",
    AT_HWCAP2: "dcpodp sve2 sveaes svepmull svebitperm svesha3 svesm4 flagm2 frint svei8mm "
    "svef32mm svef64mm svebf16 i8mm bf16 dgh rng bti mte ecv afp rpres mte3 sme smei16i64 "
    "smef64f64 smei8i32 smef16f32 smeb16f32 smef32f32 smefa64 wfxt ebf16 sveebf16 cssc rprfm "
    "sve2p1 sme2 sme2p1 smei16i32 smebi32i32 smeb16b16 smef16f16 mops",
}

# By the register's encoding in `mrs`: each feature's field position, and what it adds there.
_ID_REGISTERS = {
    0x4020: "fphp:16:1 asimdhp:20:1 sve:32:1 dit:48:1",
    0x4021: "bti:0:1 sme:24:1",
    0x4024: "sve2:0:1 svebf16:20:1 svei8mm:44:1",
    0x4030: "aes:4:1 pmull:4:1 sha1:8:1 sha2:12:1 sha512:12:1 crc32:16:1 atomics:20:2 "
    "asimdrdm:28:1 sha3:32:1 sm3:36:1 sm4:40:1 asimddp:44:1 asimdfhm:48:1 flagm:52:1 rng:60:1",
    0x4031: "dcpop:0:1 paca:4:1 jscvt:12:1 fcma:16:1 lrcpc:20:1 ilrcpc:20:1 pacg:24:1 "
    "frint:32:1 sb:36:1 bf16:44:1 i8mm:52:1",
}
_TPIDR_EL0 = 0x5E82


def auxiliary_value(features: Set[str], key: int) -> int:
    if key not in _CAPABILITIES:
        return UNKNOWN
    return sum(1 << bit for bit, name in enumerate(_CAPABILITIES[key].split()) if name in features)


def system_register(features: Set[str], encoding: int) -> int:
    if encoding == _TPIDR_EL0:
        return THREAD_POINTER
    if encoding not in _ID_REGISTERS:
        return UNKNOWN
    fields = (field.split(":") for field in _ID_REGISTERS[encoding].split())
    return sum(int(step) << int(position) for name, position, step in fields if name in features)
