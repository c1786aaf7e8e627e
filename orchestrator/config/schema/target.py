"""The schemas of target files and system files."""

from orchestrator.config import cpus, roofs, system_files, target_files
from orchestrator.config.schema.shapes import (
    NOTHING,
    SIZE,
    TEXT,
    Shape,
    choice,
    either,
    flag,
    listed,
    record,
    whole,
)
from orchestrator.contract.target import Arch, Libc

_FORMAT = {"enum": [system_files.FORMAT]}, "The format of this file."
_ARCH = choice(system_files.ARCH_NAMES)
_NOTES = listed(), "What `crossarm targets` is to say of it."


def target_schema() -> Shape:
    families = [cpus.family(arch) for arch in Arch]
    names = sorted({name for family in families for name in family.features})
    feature = {"$ref": "#/definitions/feature"}
    cache = {"size": (SIZE, "In bytes, K or M."), "source": (TEXT, "Where it was found.")}
    caches = dict.fromkeys(
        cpus.CACHE_NAMES,
        (either(SIZE, record(target_files.CACHE_KEYS, cache, ["size"])), "Its size."),
    )
    known = {
        "format": _FORMAT,
        "extends": (TEXT, "The target that gives every value that this file leaves out."),
        "description": (TEXT, "The board's full name."),
        "arch": (_ARCH, "The kernel's architecture."),
        "core": (
            choice(dict.fromkeys(name for family in families for name in family.cores)),
            "GCC's name for the core, for tuning only.",
        ),
        "cores": ({"type": "integer", "minimum": 1}, "How many hardware threads there are."),
        "features": (listed(feature), "As /proc/cpuinfo lists them."),
        "add_features": (listed(feature), "Features that the extended board lacks."),
        "remove_features": (listed(feature), "Features that only the extended board has."),
        "page_size": (SIZE, "4K, 16K or 64K."),
        "caches": (record(cpus.CACHE_NAMES, caches), "The sizes of the caches."),
        "roofs": (_roofs(), "The peaks that `crossarm profile` draws."),
        "qemu_cpu": (
            choice(name for family in families for name in family.qemu),
            "Default: the nearest to the features.",
        ),
        "system": (either({"type": "string"}, _system()), "A system's name, or a system."),
        "unconfirmed": (listed(), "The keys whose values are assumed."),
        "notes": _NOTES,
    }
    several = {"type": "string", "pattern": "[ ,]"}
    return {
        **whole("A crossarm target", record(target_files.KEYS, known)),
        "anyOf": [{"required": ["extends"]}, {"required": list(target_files.REQUIRED)}],
        "definitions": {"feature": either({"enum": names}, several)},
    }


def _roofs() -> Shape:
    number = {"type": "number", "exclusiveMinimum": 0}
    figure = {
        "value": (number, "The figure."),
        "source": (TEXT, "Where it is from."),
        "confirmed": (flag(), "false for an estimate."),
    }
    stated = either(number, record(roofs.FIGURE_KEYS, figure, ["value"]))
    known = dict.fromkeys(roofs.KEYS, (stated, "In GHz, GB/s, or billions of operations a second."))
    known["cores"] = {"type": "integer", "minimum": 1}, "How many cores the roofs are for."
    return record(roofs.KEYS, known)


def system_schema() -> Shape:
    return whole("A crossarm system", _system())


def _system() -> Shape:
    known = {
        "format": _FORMAT,
        "extends": (TEXT, "The system that gives every value that is left out here."),
        "name": (TEXT, "Inside a target file. A system's own file is named by its stem."),
        "description": (TEXT, "The system's full name."),
        "libc": (choice(Libc), "The kind of C library."),
        "glibc": (TEXT, "The version of glibc, such as 2.36."),
        "glibcxx": (either(TEXT, NOTHING), "The newest GLIBCXX_ tag, such as 3.4.30, or none."),
        "cxxabi": (either(TEXT, NOTHING), "The newest CXXABI_ tag. Default: that of glibcxx."),
        "userland": (_ARCH, "arm, for a 32-bit system."),
        "aarch64_page_size": (SIZE, "The page size of its kernel on every 64-bit Arm board."),
        "unconfirmed": (listed(), "The keys whose values are assumed."),
        "notes": _NOTES,
    }
    return record(system_files.KEYS, known)
