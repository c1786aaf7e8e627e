"""Quick questions about mangled C++ names, answered without demangling them."""

import re

_NUMBER = re.compile(r"\d{1,6}")
# Special names (vtables, type information, guards, thunks, local statics) wrap an ordinary one.
_WRAPPERS = r"_Z(?:T[VTISCHW]|G[VR]|GTt|Tc?(?:[hv]n?\d+_(?:n?\d+_)?)+)?Z*"
_RUNTIME = re.compile(
    _WRAPPERS + r"(?:P?K?N?[rVK]*[RO]?(?:S[tabsiod]|\d+__gnu_|10__cxxabiv1)"
    r"|n[wa]|d[la])|_ZT[IS]P?K?(?:[a-z]|D[a-z]|DF\d+[_bx]|u\d+__\w+)$"
)


def is_mangled(name: str) -> bool:
    """Rust's older scheme and the vector maths functions borrow the prefix, and do not count."""
    if not name.startswith("_Z") or name.startswith(("_ZGVn", "_ZGVs", "_ZGVb", "_ZGVd")):
        return False
    return not (name[-20:-17] == "17h" and name.endswith("E"))


def is_runtime_name(name: str) -> bool:
    """Whether a C++ name belongs to the standard library, whichever file instantiated it."""
    return _RUNTIME.match(name) is not None


def is_interface_name(name: str) -> bool:
    """Whether a name is C++ and its author's own, so that C++ objects can pass through it."""
    return is_mangled(name) and not is_runtime_name(name)


def leading_identifiers(name: str) -> str:
    """The start of the qualified name, which no choice of standard library changes."""
    start = position = len(name) - len(name.lstrip("_ZNKVROTISGL"))
    while match := _NUMBER.match(name, position):
        position = match.end() + int(match[0])
    return name[start:position]


def without_identifiers(name: str) -> str:
    """The name with `.` for each identifier, so that a search finds only the grammar's codes."""
    parts, position = [], 0
    while match := _NUMBER.search(name, position):
        parts.append(name[position : match.start()])
        if _is_length(name, match):
            parts.append(".")
            position = match.end() + int(match[0])
        else:
            position = match.end()
    return "".join(parts) + name[position:]


def _is_length(name: str, number: re.Match[str]) -> bool:
    before, after = name[: number.start()], name[number.end() : number.end() + 2]
    if before.endswith(("C", "D")) and len(number[0]) == 1:
        return False  # a constructor or a destructor
    if before.endswith(("S", "T", "A", "Dv", "Th", "Thn", "Tv", "_n")) and "_" in after:
        return False  # a back-reference, a dimension or an offset
    return not (after.startswith("E") and re.search(r"L[a-z]n?$", before[-3:]))  # a literal
