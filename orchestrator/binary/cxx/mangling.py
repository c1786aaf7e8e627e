"""Mangled C++ names: quick questions about them, and a demangler.

Names that hold expressions stay mangled. The standard library's inline namespaces and default
arguments are kept in `demangle`, and dropped in `without_abi`. By hand, as LLVM's demangler puts
no bound on its output, so that one short name in an audited file could take all memory.
"""

import re
from functools import lru_cache

_NUMBER = re.compile(r"\d{1,6}")
# Special names (vtables, type information, guards, thunks, local statics) wrap an ordinary one.
_WRAPPERS = r"_Z(?:T[VTISCHW]|G[VR]|GTt|Tc?(?:[hv]n?\d+_(?:n?\d+_)?)+)?Z*"
_RUNTIME = re.compile(
    _WRAPPERS + r"(?:P?K?N?[rVK]*[RO]?(?:S[tabsiod]|\d+__gnu_|10__cxxabiv1)"
    r"|n[wa]|d[la])|_ZT[IS]P?K?(?:[a-z]|D[a-z]|DF\d+[_bx]|u\d+__\w+)$"
)

_BUILTINS = {
    "v": "void",
    "w": "wchar_t",
    "b": "bool",
    "c": "char",
    "a": "signed char",
    "s": "short",
    "h": "unsigned char",
    "t": "unsigned short",
    "i": "int",
    "j": "unsigned int",
    "l": "long",
    "m": "unsigned long",
    "x": "long long",
    "y": "unsigned long long",
    "n": "__int128",
    "o": "unsigned __int128",
    "f": "float",
    "d": "double",
    "e": "long double",
    "z": "...",
    "g": "__float128",
    "Dn": "decltype(nullptr)",
    "Dh": "half",
    "Ds": "char16_t",
    "Di": "char32_t",
    "Du": "char8_t",
    "Da": "auto",
    "DF16_": "_Float16",
}
_ABBREVIATIONS = {
    "Sa": "std::allocator",
    "Sb": "std::basic_string",
    "Ss": "std::string",
    "Si": "std::istream",
    "So": "std::ostream",
    "Sd": "std::iostream",
}
_OPERATORS = {
    "nw": " new",
    "na": " new[]",
    "dl": " delete",
    "da": " delete[]",
    "ps": "+",
    "ng": "-",
    "ad": "&",
    "de": "*",
    "co": "~",
    "pl": "+",
    "mi": "-",
    "ml": "*",
    "dv": "/",
    "rm": "%",
    "an": "&",
    "or": "|",
    "eo": "^",
    "aS": "=",
    "pL": "+=",
    "mI": "-=",
    "mL": "*=",
    "dV": "/=",
    "rM": "%=",
    "aN": "&=",
    "oR": "|=",
    "eO": "^=",
    "ls": "<<",
    "rs": ">>",
    "lS": "<<=",
    "rS": ">>=",
    "eq": "==",
    "ne": "!=",
    "lt": "<",
    "gt": ">",
    "le": "<=",
    "ge": ">=",
    "ss": "<=>",
    "nt": "!",
    "aa": "&&",
    "oo": "||",
    "pp": "++",
    "mm": "--",
    "cm": ",",
    "pm": "->*",
    "pt": "->",
    "cl": "()",
    "ix": "[]",
}
_ABOUT_TYPES = {"TV": "vtable", "TT": "VTT", "TI": "typeinfo", "TS": "typeinfo name"}
_ABOUT_NAMES = {"GV": "guard variable", "TH": "TLS init function", "TW": "TLS wrapper function"}
_SUFFIXES = {"P": "*", "R": "&", "O": "&&", "C": " _Complex"}
_QUALIFIERS = {"K": " const", "V": " volatile", "r": " restrict", "R": " &", "O": " &&"}
# Back-references let a short name stand for an enormous one.
_MAX_LENGTH = 4096
_ABI_MARKS = re.compile(r"\[abi:\w+\]|(?<=::)__(?:cxx11|cxx1998|debug|1|2|ndk1|Cr|fs)::")
_STRING_ARGUMENTS = "basic_string<char, std::char_traits<char>, std::allocator<char>>"
_STREAM = re.compile(r"basic_([io]+stream)<char, std::char_traits<char>>")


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


class _UnsupportedError(Exception):
    pass


@lru_cache(maxsize=4096)
def demangle(name: str) -> str:
    """The name itself when it is not mangled, or is beyond this grammar."""
    if not name.startswith("_Z") or len(name) > _MAX_LENGTH:
        return name
    mangled, dot, clone = name[2:].partition(".")
    parser = _Parser(mangled)
    try:
        text = parser.encoding()
    except (_UnsupportedError, RecursionError):
        return name
    return name if parser.peek() else text.replace(_STRING_ARGUMENTS, "basic_string") + dot + clone


def without_abi(name: str) -> str:
    """Equal for two symbols that are one declaration compiled for different C++ libraries."""
    text = _ABI_MARKS.sub("", demangle(name)).replace(_STRING_ARGUMENTS, "basic_string")
    return _STREAM.sub(r"\1", text.replace("std::string", "std::basic_string"))


class _Parser:
    def __init__(self, text: str) -> None:
        self.text = text
        self.position = 0
        self.substitutions: list[str] = []
        self.template_arguments: list[str] = []
        self.last_arguments: list[str] = []
        self.last_identifier = ""

    def peek(self, count: int = 1) -> str:
        return self.text[self.position : self.position + count]

    def take(self, pattern: str) -> str | None:
        if match := re.compile(pattern).match(self.text, self.position):
            self.position = match.end()
            return match[0]
        return None

    def expect(self, pattern: str) -> str:
        if (found := self.take(pattern)) is None:
            raise _UnsupportedError
        return found

    def remember(self, text: str) -> str:
        if len(text) > _MAX_LENGTH:
            raise _UnsupportedError
        self.substitutions.append(text)
        return text

    def encoding(self) -> str:
        if code := self.take("T[VTIS]"):
            return f"{_ABOUT_TYPES[code]} for {self.type()}"
        if code := self.take("GV|T[HW]"):
            return f"{_ABOUT_NAMES[code]} for {self.name()[0]}"
        if self.take(r"T(?:hn?[0-9]+_|vn?[0-9]+_n?[0-9]+_)"):
            return f"thunk to {self.encoding()}"
        name, qualifiers, has_return_type = self.name()
        if self.peek() in ("", "E"):
            return name
        self.template_arguments = self.last_arguments
        returned = f"{self.type()} " if has_return_type else ""
        parameters = self.parameters()
        return f"{returned}{name}({', '.join(parameters)}){qualifiers}"

    def parameters(self) -> tuple[str, ...]:
        types = []
        while self.peek() not in ("", "E"):
            types.append(self.type())
        return () if types == ["void"] else tuple(filter(None, types))

    def name(self) -> tuple[str, str, bool]:
        """The name, a member function's qualifiers, and whether a return type follows."""
        if self.take("N"):
            return self.nested_name()
        if self.take("Z"):
            function = self.encoding()
            self.expect("E")
            local, qualifiers, has_return_type = self.name()
            self.take(r"_[0-9]|__[0-9]+_")
            return f"{function}::{local}", qualifiers, has_return_type
        if self.peek() == "S" and self.peek(2) != "St":
            return self.substitution() + self.arguments(), "", True
        name = ("std::" if self.take("St") else "") + self.unqualified_name()
        if self.peek() == "I":
            return self.remember(name) + self.arguments(), "", True
        return name, "", False

    def nested_name(self) -> tuple[str, str, bool]:
        qualifiers = "".join(_QUALIFIERS[code] for code in self.expect("[rVK]*[RO]?"))
        name, is_template, is_untyped = "", False, False
        while not self.take("E"):
            if is_template := self.peek() == "I":
                name += self.arguments()
            elif self.peek() == "S":
                name = "std" if self.take("St") else self.substitution()
                continue
            elif self.peek() == "T":
                name = self.template_parameter()
            else:
                is_untyped = self.peek() in "CD" or self.peek(2) == "cv"
                name += "::" * bool(name) + self.unqualified_name()
            if self.peek() != "E":
                self.remember(name)
        return name, qualifiers, is_template and not is_untyped

    def unqualified_name(self) -> str:
        self.take("L")
        if self.peek().isdigit():
            name = self.last_identifier = self.identifier()
        elif code := self.take("C[1-5]|D[0-5]"):
            name = "~" * (code[0] == "D") + self.last_identifier
        elif self.take("cv"):
            name = f"operator {self.type()}"
        elif self.take("Ul"):
            name = f"{{lambda({', '.join(self.parameters())})}}"
            self.expect(r"E[0-9]*_")
        elif (code := self.expect("[a-z][a-zA-Z]")) in _OPERATORS:
            name = f"operator{_OPERATORS[code]}"
        else:
            raise _UnsupportedError
        while self.take("B"):
            name += f"[abi:{self.identifier()}]"
        return name

    def identifier(self) -> str:
        length = int(self.expect("[0-9]{1,4}"))
        if len(name := self.peek(length)) < length:
            raise _UnsupportedError
        self.position += length
        return "(anonymous namespace)" if name.startswith("_GLOBAL__N") else name

    def substitution(self) -> str:
        code = self.expect("S(?:[absiod]|[0-9A-Z]{0,3}_)")
        if code in _ABBREVIATIONS:
            self.last_identifier = _ABBREVIATIONS[code].removeprefix("std::")
            return _ABBREVIATIONS[code]
        return _pick(self.substitutions, int(code[1:-1], 36) + 1 if code != "S_" else 0)

    def template_parameter(self) -> str:
        code = self.expect("T[0-9]{0,3}_")
        return _pick(self.template_arguments, int(code[1:-1]) + 1 if code != "T_" else 0)

    def arguments(self) -> str:
        self.expect("I")
        owner, arguments = self.last_identifier, self.argument_list()
        self.last_identifier, self.last_arguments = owner, arguments
        return f"<{', '.join(filter(None, arguments))}>"

    def argument_list(self) -> list[str]:
        arguments = []
        while not self.take("E"):
            if self.take("[JI]"):
                arguments.append(", ".join(self.argument_list()))
            elif self.take("L"):
                arguments.append(self.literal())
            else:
                arguments.append(self.type())
        return arguments

    def literal(self) -> str:
        kind, value = self.type(), self.expect("n?[0-9a-f]*E")[:-1].replace("n", "-")
        if kind == "bool":
            return "false" if value == "0" else "true"
        return value if kind in _BUILTINS.values() else f"({kind}){value}"

    def type(self) -> str:
        if code := self.take("[a-jl-ostv-z]|D[nhsiua]|DF16_"):
            return _BUILTINS[code]
        if self.peek() in ("S", "T") and self.peek(2) != "St":
            is_new = self.peek() == "T"
            name = self.remember(self.template_parameter()) if is_new else self.substitution()
            return self.remember(name + self.arguments()) if self.peek() == "I" else name
        return self.remember(self.compound_type())

    def compound_type(self) -> str:
        if codes := self.take("[rVK]+"):
            return _suffixed(self.type(), "".join(_QUALIFIERS[code] for code in reversed(codes)))
        if code := self.take("[PROC]"):
            is_function = self.peek() == "F"
            inner, suffix = self.type(), _SUFFIXES[code]
            return (
                inner.replace(" (", f" ({suffix})(", 1) if is_function else _suffixed(inner, suffix)
            )
        if self.take("(?:Do)?FY?"):
            returned, parameters = self.type(), self.parameters()
            self.expect("E")
            return f"{returned} ({', '.join(parameters)})"
        if code := self.take(r"A[0-9]*_|Dv[0-9]+_"):
            return f"{self.type()}[{code.strip('ADv_')}]"
        if self.take("M"):
            owner = self.type()
            return f"{self.type()} {owner}::*"
        if self.take("Dp"):
            return self.type()
        if self.take("u"):
            return self.identifier()
        if self.take("(?=[0-9NZS])") is None:
            raise _UnsupportedError
        return self.name()[0]


def _suffixed(kind: str, suffix: str) -> str:
    """An empty pack of arguments stays empty."""
    return kind and kind + suffix


def _pick(choices: list[str], index: int) -> str:
    if index >= len(choices):
        raise _UnsupportedError
    return choices[index]
