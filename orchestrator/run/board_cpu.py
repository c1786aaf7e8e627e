"""The tables with which templates/runner/qemu/cpu.c makes QEMU's CPU the board's."""

from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass, replace

from orchestrator.binary.arm import opcodes_table
from orchestrator.binary.arm.opcodes_table import Encoding
from orchestrator.config import cpus, emulation
from orchestrator.config.emulation import EmulatedCpu
from orchestrator.contract.target import Arch, Target
from orchestrator.host import templates

_ENCODINGS = {
    Arch.AARCH64: opcodes_table.FINE_ENCODINGS,
    Arch.ARM: opcodes_table.A32_ENCODINGS,
    Arch.X86_64: (),
}
_READ_MIDR, _IMPLEMENTER_AND_PART = 0xD5380000, 0xFF00FFF0
_LOAD_ONLY_CRC32 = 0xD2A00020  # mov x0, #0x10000
_IN_EVERY_AARCH32 = frozenset({"half", "thumb", "fastmult", "edsp", "tls", "lpae", "evtstrm"})
_UNLISTED_BY_QEMU = frozenset({"evtstrm", "wfxt"})
_ALL_BITS = (1 << 64) - 1


@dataclass(frozen=True)
class _Field:
    register: int
    mask: int
    value: int


def removable(target: Target, emulated: EmulatedCpu) -> frozenset[str]:
    """The features that QEMU has, the board lacks, and whose instructions crossarm knows."""
    return emulated.extra & {row.feature for row in _ENCODINGS[target.arch]}


def has_plain_id_registers(target: Target) -> bool:
    """Whether they differ from QEMU's only in ID_AA64ISAR0, and one instruction can load that. So
    it is with the Raspberry Pis that lack the crypto extension."""
    is_plain = emulation.instructions(target) - {"cpuid"} == {"fp", "asimd", "crc32"}
    return is_plain and target.board.core == target.qemu_cpu


def header(target: Target, emulated: EmulatedCpu, *, is_qemu_7: bool) -> str:
    family, board, removed = cpus.family(target.arch), target.board, removable(target, emulated)
    shown = board.features - emulated.missing
    if target.arch is not board.arch:  # its file lists what 64-bit programs see
        shown = emulation.instructions(target) | _IN_EVERY_AARCH32
    order = [name for names in family.hwcaps for name in names] or sorted(shown)
    features = " ".join(name for name in order if name in shown)
    line = f"flags\\t\\t: {features}" if target.arch is Arch.X86_64 else f"Features\\t: {features}"
    identity = _identity(target)
    # Some QEMUs show this machine's file, whatever its architecture. An x86 one has no Arm lines.
    cpuinfo = {"flags": "\\n".join((line, *identity.values())), "Features": line, **identity}
    fields = list(_id_fields(board.features, removed)) if target.arch is Arch.AARCH64 else []
    if target.arch is Arch.AARCH64 and board.core:
        maker, part = family.cores[board.core].id
        fields.append(_Field(_READ_MIDR, _IMPLEMENTER_AND_PART, maker << 24 | part << 4))
    hwcaps = family.hwcaps or ((), ())
    return templates.render(
        "runner/qemu/board.h.j2",
        rows=_rows(_ENCODINGS[target.arch], removed),
        thumb_rows=_rows(opcodes_table.THUMB_ENCODINGS, removed) if target.arch is Arch.ARM else (),
        fields=fields,
        tracks_pages=is_qemu_7,
        load_isar0=_LOAD_ONLY_CRC32 if has_plain_id_registers(target) else 0,
        kept=[_ALL_BITS ^ _bits(names, set(names) - shown) for names in hwcaps],
        added=[_bits(names, shown & _UNLISTED_BY_QEMU) for names in hwcaps],
        cpuinfo=cpuinfo,
    )


def _identity(target: Target) -> dict[str, str]:
    """The lines of /proc/cpuinfo that name an Arm core. A 32-bit kernel calls Armv8 7 too."""
    if target.arch is Arch.X86_64:
        return {}
    found = {"CPU architecture": f"CPU architecture: {7 if target.arch is Arch.ARM else 8}"}
    if core := target.board.core:
        maker, part = cpus.family(target.arch).cores[core].id
        found["CPU implementer"] = f"CPU implementer\\t: {maker:#04x}"
        found["CPU part"] = f"CPU part\\t: {part:#05x}"
    return found


def _bits(names: Sequence[str], chosen: Set[str]) -> int:
    return sum(1 << bit for bit, name in enumerate(names) if name in chosen)


def _rows(table: Sequence[Encoding], removed: Set[str]) -> list[Encoding]:
    """Those of the removed features, and the earlier ones that carve something out of them."""
    kept: list[Encoding] = []
    for row in reversed(table):
        if row.feature in removed:
            kept.append(row)
        elif any(not (row.value ^ later.value) & row.mask & later.mask for later in kept):
            kept.append(replace(row, feature=None))
    return kept[::-1]


def _id_fields(features: Set[str], removed: Set[str]) -> Iterator[_Field]:
    """Where two features share a field, the lower value comes last and holds."""
    for field in sorted(cpus.id_fields(), key=lambda each: -each.without):
        if field.feature in removed or not (field.without or field.feature in features):
            yield _Field(field.register, 0xF << field.shift, field.without << field.shift)
