"""A board and its system, read from a target file: crossarm's, a project's, or one from `probe`."""

from collections.abc import Callable
from dataclasses import replace

from orchestrator.config import cpus, emulation, roofs
from orchestrator.config.document import Node, spelled
from orchestrator.config.system_files import FORMAT, read_arch, read_page_size, read_unconfirmed
from orchestrator.contract.target import Arch, Board, Cache, System, Target
from orchestrator.host.errors import nearest, suggest

KEYS = (
    *("format", "extends", "description", "arch", "core", "cores", "features", "add_features"),
    *("remove_features", "page_size", "caches", "qemu_cpu", "system", "unconfirmed", "notes"),
    "roofs",
)
CACHE_KEYS = ("size", "source")
REQUIRED = ("arch", "features", "system")
_CPU_KEYS = ("core", "features", "add_features", "remove_features")
_USUAL_PAGE = 4096


def read_target_file(
    node: Node,
    name: str,
    find_base: Callable[[Node], Target],
    find_system: Callable[[Node], System],
) -> Target:
    """The callbacks resolve the values of `extends` and `system`."""
    node.check_format(FORMAT)
    fields = node.fields(KEYS)
    if "extends" in fields:
        base = find_base(fields["extends"])
        board = replace(base.board, name=name, extends=(base.board.name, *base.board.extends))
        if "arch" in fields and read_arch(fields["arch"]) is not board.arch:
            raise fields["arch"].error(
                f"{base.board.name} is {board.arch}, and an extension cannot change that",
                "remove arch; for 32-bit programs, name a system such as debian12-armhf",
            )
    else:
        node.fields(KEYS, required=REQUIRED)
        board = Board(name, name, read_arch(fields["arch"]), frozenset(), _USUAL_PAGE)
    system = find_system(fields["system"]) if "system" in fields else base.system
    board = _with_details(_with_cpu(board, fields), fields)
    if value := fields.get("page_size"):
        board = replace(board, page_size=read_page_size(value))
        system = replace(system, aarch64_page_size=None)
    elif "extends" not in fields and board.arch is Arch.AARCH64:
        board = replace(board, unconfirmed=(*board.unconfirmed, "page_size"))
    return Target(board, system)


def _with_cpu(board: Board, fields: dict[str, Node]) -> Board:
    def listed(key: str) -> frozenset[str]:
        words = fields[key].words() if key in fields else ()
        return frozenset(_feature(word, board.arch) for word in words)

    family = cpus.family(board.arch)
    features = listed("features") if "features" in fields else board.features
    board = replace(board, features=(features | listed("add_features")) - listed("remove_features"))
    if value := fields.get("core"):
        board = replace(board, core=value.choice(family.cores))
    if value := fields.get("qemu_cpu"):
        return replace(board, qemu_cpu=value.choice(family.qemu))
    if board.qemu_cpu and fields.keys().isdisjoint(_CPU_KEYS):
        return board
    return replace(board, qemu_cpu=emulation.nearest_qemu_cpu(board))


def _with_details(board: Board, fields: dict[str, Node]) -> Board:
    if value := fields.get("description"):
        board = replace(board, description=" ".join(value.text().split()))
    if value := fields.get("cores"):
        if value.integer() == 0:
            raise value.error("cores cannot be 0", "write 1 or more, or remove the line")
        board = replace(board, cores=value.integer(), roofs=roofs.for_other_cores(board.roofs))
    if value := fields.get("caches"):
        own = [_cache(name, each) for name, each in value.fields(cpus.CACHE_NAMES).items()]
        caches = {each.name: each for each in (*board.caches, *own) if each.size}
        board = replace(board, caches=tuple(caches.values()))
    if value := fields.get("roofs"):
        board = replace(board, roofs=roofs.read_roofs(value, board.roofs))
    return replace(
        board,
        unconfirmed=read_unconfirmed(board.unconfirmed, fields, KEYS),
        notes=fields["notes"].texts() if "notes" in fields else board.notes,
    )


def _cache(name: str, node: Node) -> Cache:
    fields = node.fields(CACHE_KEYS, required=("size",)) if node.is_mapping else {"size": node}
    source = fields["source"].text() if "source" in fields else "target file"
    return Cache(name, fields["size"].size(), source)


def _feature(node: Node, arch: Arch) -> str:
    family, word = cpus.family(arch), node.text()
    if word in family.features:
        return word
    if name := spelled(word, family.features):
        return name
    if other := spelled(word.lstrip("+"), family.other_names):
        hint = f'use the kernel\'s names, as in /proc/cpuinfo: "{family.other_names[other]}"'
    elif nearest(word, family.features, cutoff=0.6):
        hint = suggest(word, family.features)
    else:
        hint = "use the names in /proc/cpuinfo, and leave out any that crossarm does not know"
    raise node.error(f'unknown {arch} feature "{word}"', hint)
