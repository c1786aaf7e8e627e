"""Finding the causes of a failure in a log.

It is read as people save it: any encoding, any line ending, colours, timestamps, and any size.
"""

import codecs
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import BinaryIO

from orchestrator.binary.cxx.mangling import demangle
from orchestrator.contract.target import Board
from orchestrator.host.text import encoding_of
from orchestrator.run.crash import instructions, symptoms
from orchestrator.run.crash.symptoms import SYMPTOMS, Diagnosis, Failure, Symptom

_QUOTED_LINES = 3
_CLUES_KEPT = 64
_READ_AROUND = 1500  # characters; a pattern's cost must not grow with a line's length
_QUOTED_WIDTH = 300
_MANGLED = re.compile(r"\b_Z\w+")
_LIBRARY = re.compile(r"(?<![^\s`'(])[^\s`'():]+\.(?:so(?:\.\d+)*|a|o)(?![\w.])")
_FRAME_NEEDLES = ("#0 ", "#1 ", "#2 ", "#3 ", "#4 ", "#5 ", "#6 ", "#7 ", ") from /", "pc : ")
_FRAME = re.compile(r"(?:#\d+ +(?:0x[0-9a-f]+ in )?|0x[0-9a-f]+ in )([\w?].*[ /].*)")
_RUNTIME_FRAME = re.compile(
    r"^(?:__(?!libc_start)|_int_|std::|operator (?:new|delete)|(?:raise|abort|free|malloc\w*) )"
    r"|/lib(?:c|stdc\+\+|asan)\.so|libsanitizer/"
)
_CLUE_NEEDLES = (*instructions.LOG_NEEDLES, *_FRAME_NEEDLES)
_NEEDLES = tuple(dict.fromkeys((*(n for each in SYMPTOMS for n in each.needles), *_CLUE_NEEDLES)))

_BLOCK_BYTES = 1 << 20
_SAMPLE_BYTES = 64
_ESCAPES = re.compile(r"(?:\x1b|\\x1b|\\033|\\u001b|\^\[|␛)\[[0-9;?]{0,32}[A-Za-z]|\x1b\(B")
_PLAIN = str.maketrans({"\r": "\n", "\u2018": "`", "\u2019": "'", "\xa0": " "})
_STAMPS = re.compile(
    r"""(?:\s+
    | \[?\d{4}-\d\d-\d\d[T\ ]\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z|[+-]\d\d:?\d\d)?\]?  # CI
    | \[?\d\d:\d\d:\d\d(?:[.,]\d+)?\]?
    | \[\ *\d+\.\d+\]                                                            # dmesg
    | \#\d+\ \d+\.\d+                                                            # Docker
    )*""",
    re.VERBOSE,
)


@dataclass
class _Sighting:
    symptom: Symptom
    line_number: int
    lines: list[str] = field(default_factory=list)
    count: int = 0
    clues: list[str] = field(default_factory=list)
    """The lines after it that may hold a backtrace or an instruction."""


@dataclass(frozen=True)
class Cause:
    symptom: Symptom
    line_number: int
    diagnosis: Diagnosis


def find_causes(blocks: Iterable[str], board: Board | None = None) -> list[Cause]:
    """One for each symptom, the first cause first. Each block holds whole lines."""
    seen: dict[Symptom, _Sighting] = {}
    latest = None
    for number, line in _candidates(blocks):
        symptom = next((each for each in SYMPTOMS if each.matches(line)), None)
        if symptom:
            latest = seen.setdefault(symptom, _Sighting(symptom, number))
            latest.count += 1
            if len(latest.lines) < _QUOTED_LINES and line not in latest.lines:
                latest.lines.append(line)
        elif latest and len(latest.clues) < _CLUES_KEPT:
            latest.clues.append(line)
    reasons = [each for each in seen.values() if not each.symptom.is_consequence]
    # A linker goes on after a warning, so what it only warned of is not what stopped it.
    errors = [each for each in reasons if not _is_warning(each)]
    errors = errors or [each for each in seen.values() if not _is_warning(each)]
    ordered = [*errors, *(each for each in reasons if _is_warning(each))]
    return [Cause(each.symptom, each.line_number, _diagnosis(each, board)) for each in ordered]


def causes_in(text: str, board: Board | None = None) -> list[Cause]:
    return find_causes([_cleaned(text)], board)


def _candidates(blocks: Iterable[str]) -> Iterator[tuple[int, str]]:
    """The lines that hold a needle, with their numbers."""
    number = 1
    for block in blocks:
        counted = 0
        for start, (found, end) in sorted(_needle_lines(block).items()):
            number += block.count("\n", counted, start)
            counted = start
            line = block[max(start, found - _READ_AROUND) : min(end, found + _READ_AROUND)]
            yield number, _without_stamps(line)
        number += block.count("\n", counted)


def _needle_lines(block: str) -> dict[int, tuple[int, int]]:
    """By each such line's start: where its needle is, and where it ends."""
    lines: dict[int, tuple[int, int]] = {}
    for needle in _NEEDLES:
        end = 0
        while (found := block.find(needle, end)) >= 0:
            end = block.find("\n", found) % (len(block) + 1)
            lines.setdefault(block.rfind("\n", 0, found) + 1, (found, end))
    return lines


def _is_warning(sighting: _Sighting) -> bool:
    is_named = sighting.symptom.failure in (Failure.LINK, Failure.LOAD)
    return is_named and all("warning: " in line and "rpath" not in line for line in sighting.lines)


def _diagnosis(sighting: _Sighting, board: Board | None) -> Diagnosis:
    symptom = sighting.symptom
    evidence = [f"| {_shortened(line)}" for line in sighting.lines]
    if (more := sighting.count - len(sighting.lines)) > 0:
        evidence.append(f"and {more} more like it")
    mangled = dict.fromkeys(_MANGLED.findall("\n".join(sighting.lines)))
    evidence += [f"symbol: {_shortened(demangle(n))}" for n in mangled if demangle(n) != n]
    frames = [m[1] for m in map(_FRAME.match, sighting.clues) if m]
    frames = [frame for frame in frames if not _RUNTIME_FRAME.search(frame)][:1]
    if symptom.failure in (Failure.HEAP, Failure.CRASH):
        evidence += [f"in: {_shortened(frame)}" for frame in frames]
    files = tuple(dict.fromkeys(_LIBRARY.findall("\n".join(sighting.lines))))
    found = Diagnosis(
        symptom.failure, symptom.summary, tuple(evidence), symptom.rules, symptom.fix, files
    )
    if symptom is symptoms.ILLEGAL_INSTRUCTION:
        instruction = instructions.find_in_log((*sighting.lines, *sighting.clues))
        return with_instruction(found, instruction, board)
    return found


def with_instruction(
    found: Diagnosis, instruction: instructions.Instruction | None, board: Board | None
) -> Diagnosis:
    if instruction is None:
        unknown = "the instruction is not shown; `crossarm audit --run` or gdb's `x/i $pc` finds it"
        return replace(found, evidence=(*found.evidence, unknown))
    found = replace(found, evidence=(*found.evidence, instruction.explained(board)))
    if instruction.is_trap:
        return replace(found, rules=(), fix="mend that function; -Wall may show where")
    return found


def _shortened(line: str) -> str:
    """Both ends of a message say more than its middle."""
    half = _QUOTED_WIDTH // 2
    return line if len(line) <= _QUOTED_WIDTH else f"{line[:half]} ... {line[-half:]}"


def read_blocks(file: BinaryIO) -> Iterator[str]:
    """The text in blocks of whole lines. A line longer than a block is cut."""
    data = file.read(_BLOCK_BYTES)
    decoder = codecs.getincrementaldecoder(_encoding(data))(errors="replace")
    rest = ""
    while data:
        text = rest + decoder.decode(data)
        cut = max(text.rfind("\n"), text.rfind("\r", 0, -1)) + 1
        if not cut and len(text) > _BLOCK_BYTES:
            cut = len(text)
        yield _cleaned(text[:cut])
        rest, data = text[cut:], file.read(_BLOCK_BYTES)
    yield _cleaned(rest)


def _cleaned(text: str) -> str:
    text = text.replace("\0", "").replace("\r\n", "\n")
    for character, plain in _PLAIN.items():  # str.translate is slow on text that is not ASCII
        text = text.replace(chr(character), str(plain))
    return _ESCAPES.sub("", text)


def _without_stamps(line: str) -> str:
    stamps = _STAMPS.match(line)
    return line[stamps.end() if stamps else 0 :].rstrip()


def _encoding(block: bytes) -> str:
    """A log that is not UTF-16 is read as UTF-8, even where programs wrote other bytes into it."""
    found = encoding_of(block[: min(len(block) // 2 * 2, _SAMPLE_BYTES)])  # in whole 16-bit units
    return found if found.startswith("utf_16") else "utf-8-sig"
