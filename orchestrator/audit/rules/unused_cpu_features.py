from collections.abc import Iterator

import numpy as np

from orchestrator.audit.findings import Finding, Severity
from orchestrator.audit.rule import Rule
from orchestrator.audit.subject import Subject
from orchestrator.binary.arm.flow.linked import code_of
from orchestrator.binary.arm.opcodes import Words, find_features, find_words
from orchestrator.binary.elf.records import Kind
from orchestrator.binary.loader.modules import Module
from orchestrator.contract.cpu import instruction_set
from orchestrator.contract.target import Arch

EXPLANATION = """
The board has the dot-product or half-precision instructions, and a library that does vector
arithmetic holds none of them. It runs correctly, but its 8-bit or 16-bit kernels may be several
times slower than they could be. The usual cause is a build for plain Armv8.0 of a library, such as
ggml, that chooses its kernels when it is compiled.

A program, library or archive counts as a compute library if it holds at least 200 Neon
multiply-accumulate instructions, and is no language's runtime. Maths libraries that work only in
32 or 64 bits get the note too: whether a library has work for these types is not in its bytes.

Build it for the board's exact CPU, or switch on its run-time dispatch. Waive the note if your
models use neither type. Kernels that a library generates at run time cannot be seen.
"""

_FEWEST_ACCUMULATIONS = 200
# Encodings as value and mask. fmla and fmls, by vector and by element; then mla, smlal, sadalp.
_ACCUMULATIONS = (
    *((0x0E20CC00, 0xBF20FC00), (0x0F801000, 0xBF80B400)),
    *((0x0E209400, 0xBF20FC00), (0x0E208000, 0x9F20FC00), (0x0E206800, 0x9F3FFC00)),
    (0x0F002000, 0x9F00F400),
)
_RUNTIMES = ("libm.", "libmvec.", "libgfortran")
_SERVED_BY = {"asimddp": {"asimddp", "i8mm"}, "asimdhp": {"asimdhp", "asimdfhm"}}
_TITLES = {"asimddp": "dot-product", "asimdhp": "half-precision"}


def check(subject: Subject) -> Iterator[Finding]:
    board = subject.target.board
    offered = [feature for feature in _TITLES if feature in board.features]
    if subject.target.arch is not Arch.AARCH64 or not offered:
        return
    files: dict[str, list[Module]] = {}
    for module in subject.modules:
        is_runtime = (module.soname or "").startswith(_RUNTIMES)
        if (module.archive or module.elf.kind is not Kind.OBJECT) and not is_runtime:
            files.setdefault(module.archive or module.name, []).append(module)
    for name, modules in files.items():
        words = _joined([code.words for module in modules for code in code_of(module.elf)])
        present = find_features(words, set().union(*_SERVED_BY.values()))
        unused = [feature for feature in offered if _SERVED_BY[feature].isdisjoint(present)]
        count = sum(len(find_words(words, *form)) for form in _ACCUMULATIONS) if unused else 0
        if count >= _FEWEST_ACCUMULATIONS:
            titles = " or ".join(_TITLES[feature] for feature in unused)
            yield RULE.finding(
                [name],
                f"{name} has no {titles} code, though {board.name} could run it",
                evidence=[f"It holds {count:,} Neon multiply-accumulate instructions."],
                fix=f"if it has such kernels, build it with -march={instruction_set(board).exact}",
            )


def _joined(blocks: list[Words]) -> Words:
    return blocks[0] if len(blocks) == 1 else np.concatenate([np.zeros(0, np.uint32), *blocks])


RULE = Rule(
    "unused-cpu-features",
    Severity.NOTE,
    "A compute library has no code for the board's dot-product or half-precision instructions",
    EXPLANATION,
    check,
)
