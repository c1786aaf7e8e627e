"""One package's files against the contract, before anything is built on them."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict
from itertools import groupby
from pathlib import Path

from orchestrator.audit.engine import apply_waivers, with_known_rules
from orchestrator.audit.findings import Severity
from orchestrator.audit.rule import all_rules
from orchestrator.audit.subject import Subject, open_subject
from orchestrator.binary.cxx.abi import StringAbi, debug_container_symbol, string_abi
from orchestrator.binary.elf.archive import is_archive
from orchestrator.binary.elf.reader import is_elf
from orchestrator.binary.elf.records import DamagedFileError
from orchestrator.binary.elf.stamps import abi_stamps, link_stamp
from orchestrator.binary.loader.modules import Module
from orchestrator.config.waivers import Waiver
from orchestrator.contract.model import Contract, CxxLibrary
from orchestrator.contract.stamp import AbiStamp
from orchestrator.contract.version import Version
from orchestrator.host.errors import InputError

# The other rules judge a whole process, of which a package is a part. They see it in the stage.
_RULES = (
    *("damaged-file", "wrong-architecture", "float-abi", "c-library", "page-size"),
    *("allocator-page-size", "text-relocations", "instruction-set"),
)


def objections(
    folder: Path, reference: str, contract: Contract, waivers: Sequence[Waiver] = ()
) -> list[str]:
    """`reference` is what the package is said to be: NAME/VERSION:PACKAGE_ID."""
    waivers = with_known_rules(waivers)
    if not any(is_elf(each) or is_archive(each) for each in folder.rglob("*") if each.is_file()):
        return []
    try:
        with open_subject([folder], contract.target) as subject:
            found = (each for name in _RULES for each in all_rules()[name].check(subject))
            kept, _ = apply_waivers(found, waivers)
            errors = [each.message for each in kept if each.severity is Severity.ERROR]
            return [*errors, *_violations(subject, reference, contract)]
    except (DamagedFileError, InputError) as error:
        return [error.message]


def _violations(subject: Subject, reference: str, contract: Contract) -> Iterator[str]:
    yield from (f"{s.name} {s.reason}" for s in subject.inventory.skipped if s.is_suspect)
    for module in subject.all_modules:
        for wrong in (*_by_stamps(module, reference, contract), *_by_symbols(module, contract)):
            yield f"{module.name} {wrong}"
    # Plain assembly has no stamp, so one member speaks for an archive.
    for _, group in groupby(subject.all_modules, lambda module: module.path):
        modules = list(group)
        if not any(abi_stamps(each.elf) or link_stamp(each.elf) for each in modules):
            yield f"{modules[0].archive or modules[0].name} was not compiled by crossarm"


def _by_stamps(module: Module, reference: str, contract: Contract) -> Iterator[str]:
    for stamp in abi_stamps(module.elf):
        wanted = asdict(AbiStamp.of(contract.abi, cxx=stamp.cxx11_abi is not None))
        wanted["defines"] = tuple(sorted(wanted["defines"]))
        for field, value in asdict(stamp).items():
            if value != wanted[field]:
                yield f"has {field} {_shown(value)}, and the contract {_shown(wanted[field])}"
    if (linked := link_stamp(module.elf)) and linked.package_id not in (None, reference):
        yield f"was built as another package, {linked.package_id}"


def _by_symbols(module: Module, contract: Contract) -> Iterator[str]:
    """A stamp is a label too."""
    abi = contract.abi
    strings = StringAbi.NEW if abi.cxx11_abi else StringAbi.OLD
    wanted = strings if abi.cxx_library is CxxLibrary.LIBSTDCXX else StringAbi.LIBCXX
    if (shown := string_abi(module.elf)) and shown.abi is not wanted:
        yield f"uses the {shown.abi} std::string ({shown}), and the contract the {wanted}"
    if not abi.debug_containers and debug_container_symbol(module.elf):
        yield "uses debug containers, and the contract does not"
    floor = max(abi.libc_floor, contract.process.libc_needed)
    for need in module.elf.version_needs:
        with suppress(ValueError):
            if not need.is_weak and Version.parse(need.version.removeprefix("GLIBC_")) > floor:
                yield f"needs {need.version}, and the contract allows {floor}"


def _shown(value: object) -> str:
    if isinstance(value, tuple):
        return " ".join(f"{name}={text}" for name, text in value) or "none"
    return str(value).lower()
