"""Logs from real tools, and the forms in which people save them."""

import io
import random
import re
import sys

import pytest

from orchestrator.audit.rule import all_rules
from orchestrator.run.crash import triage
from orchestrator.run.crash.symptoms import SYMPTOMS
from orchestrator.run.crash.triage import causes_in, find_causes
from tests.support.projects import crossarm, shell, stage_of, write_files
from tests.support.tools import require_tool

CALLS_F = "int f(void); int main(void) { return f(); }"
DEFINES_F = "int f(void) { return 0; }"
LIBRARY = "$CC -shared -fPIC -o libf.so f.c"
PROGRAM = "$CC -o app main.c -L. -lf -Wl,-rpath,$PWD"
STRING_CALL = {
    "f.cpp": "#include <bits/stringfwd.h>\nint f(const std::string&) { return 0; }",
    "main.cpp": "#include <bits/stringfwd.h>\nint f(const std::string&); std::string* s;\n"
    "int main() { return f(*s); }",
}
OLD = "-D_GLIBCXX_USE_CXX11_ABI=0"
OPENS_F = """
    #include <dlfcn.h>
    #include <stdio.h>
    int main(void) { return !dlopen("./libf.so", RTLD_NOW) && puts(dlerror()); }
    """

FAILURES = {
    "new-abi-caller": ("cxx-abi-link", STRING_CALL, f"$CC -c {OLD} f.cpp && $CC main.cpp f.o"),
    "old-abi-caller": ("cxx-abi-link", STRING_CALL, f"$CC -c f.cpp && $CC {OLD} main.cpp f.o"),
    "undefined": ("undefined-symbol", {}, "$CC main.c"),
    "twice": ("multiple-definition", {}, "$CC main.c f.c f.c"),
    "absent-at-link": ("missing-library", {}, "$CC main.c -lf"),
    "non-pic": (
        "non-pic",
        {"f.c": "extern int n; int f(void) { return n; }"},
        "$CC -fno-pic -c f.c && $CC -shared f.o",
    ),
    "foreign": (
        "wrong-architecture",
        {},
        "$CC -c f.c && printf '\\076' | $MACHINE && $CC main.c f.o",
    ),
    "atomic": (
        "runtime-symbol",
        {"f.c": "_Atomic __int128 n; int f(void) { return n; }"},
        "$CC main.c f.c",
    ),
    "absent-at-load": ("missing-library", {}, f"{LIBRARY} && {PROGRAM} && rm libf.so && $RUN app"),
    "older-library": (
        "undefined-symbol",
        {},
        f"{LIBRARY} && {PROGRAM} && {LIBRARY} -Df=g && $RUN app",
    ),
    "older-version": (
        "symbol-version",
        {"1": "F_1 { *; };", "2": "F_2 { *; };"},
        f"{LIBRARY} -Wl,--version-script=2 && {PROGRAM} && {LIBRARY} -Wl,--version-script=1"
        " && $RUN app",
    ),
    "not-elf": ("damaged-file", {}, f"{LIBRARY} && {PROGRAM} && echo f >libf.so && $RUN app"),
    "small-pages": (
        "page-size",
        {},
        f"{LIBRARY} -Wl,-z,max-page-size=256,-z,common-page-size=256 && {PROGRAM} && $RUN app",
    ),
    "tls": (
        "static-tls",
        {"f.c": "__thread int n[99999]; int f(void) { return n[0]; }", "main.c": OPENS_F},
        f"{LIBRARY} -ftls-model=initial-exec && $CC -o app main.c -ldl && $RUN app",
    ),
    "stack": (
        "executable-stack",
        {"g.s": '.section .note.GNU-stack,"x"'},
        f"{LIBRARY} g.s -Wl,--warn-execstack,--fatal-warnings",
    ),
    "double-free": (
        "duplicate-state",
        {"f.c": "#include <stdlib.h>\nint f(void) { void* p = malloc(1); free(p); free(p); }"},
        "$CC -o app main.c f.c && $RUN app",
    ),
    "illegal": (
        "instruction-set",
        {"f.c": 'int f(void) { asm(".inst 0xb8e00020"); }'},
        "$CC -o app main.c f.c && $RUN app",
    ),
}


@pytest.mark.parametrize("name", FAILURES)
def test_real_failures_are_recognised(arm_tools, tmp_path, name):
    rule, files, script = FAILURES[name]
    write_files(tmp_path, {"main.c": CALLS_F, "f.c": DEFINES_F} | files)
    variables = (
        f"CC={arm_tools.cc}; RUN='{' '.join(arm_tools.run_prefix)}';"
        "MACHINE='dd of=f.o bs=1 seek=18 conv=notrunc status=none'"
    )
    done = shell("sh", "-c", f"{variables}; exec 2>&1; {script}", cwd=tmp_path, status=None)
    assert done.returncode != 0
    assert [cause.diagnosis.rules[0] for cause in causes_in(done.stdout)] == [rule], done.stdout


@pytest.mark.system
def test_a_real_float_abi_mismatch(tmp_path):
    cc = require_tool("arm-linux-gnueabihf-gcc")
    write_files(tmp_path, {"main.c": CALLS_F, "f.c": "float f(float x) { return x + x; }"})
    shell(cc, "-c", "-mfloat-abi=softfp", "f.c", cwd=tmp_path)
    log = shell(cc, "main.c", "f.o", cwd=tmp_path, status=1).stderr
    assert causes_in(log)[0].diagnosis.rules == ("float-abi",)


@pytest.mark.system
def test_a_real_gdb_session(crashing):
    program = stage_of(crashing("native"), "native") / "bin/crashing"
    steps = ("-ex", "run illegal", "-ex", "backtrace", "-ex", "x/i $pc")
    (cause,) = causes_in(shell(require_tool("gdb"), "-batch", *steps, program).stdout)
    assert "in: backend::newer_instruction()" in str(cause.diagnosis)
    assert "instruction: " in str(cause.diagnosis)


@pytest.mark.parametrize(
    ("line", "rule"),
    [
        ("<jemalloc>: Unsupported system page size", "allocator-page-size"),
        ("OMP: Error #15: Initializing libomp.so, but found libiomp5.so already", "two-openmp"),
        ("  what():  Enable multithreading to use std::thread: Operation not", "static-pthread"),
        (
            "Assertion `(p & 15) == 0 && group__TopicUnalignedArrayAssert.html' failed",
            "type-layout",
        ),
        (
            "ImportError: libx.so: cannot enable executable stack as shared object",
            "executable-stack",
        ),
        ("ImportError: x.so: undefined symbol: _ZN3c105Error4whatB5cxx11Ev", "cxx-abi-link"),
        ("ImportError: x.so: undefined symbol: _ZN3c105ErrorC1ERKSs", "cxx-abi-link"),
        ("ld.lld: error: undefined symbol: f(std::__1::vector<int>)", "cxx-library"),
        ("main.c:(.text+0x8): undefined reference to `__isoc23_strtol'", "runtime-symbol"),
        ("ld: error: app uses VFP register arguments, libgain.a(gain.o) does not", "float-abi"),
        ("==7==ASan runtime does not come first in initial library list", "sanitizer"),
    ],
)
def test_messages_of_tools_that_are_not_at_hand(line, rule):
    assert [cause.diagnosis.rules[0] for cause in causes_in(line)] == [rule]


@pytest.mark.parametrize(
    ("line", "feature"),
    [
        ("[  12.5] Code: d503201f d503201f 52800020 91000021 (b8e00020)", "atomics"),
        ("=> 0x7ff7fb04e0 <f(int)+8>:\t.inst\t0x4e819420 ; undefined", "asimddp"),
        ("=> 0x7ff7fb04e0 <f+8>:\t20 94 81 4e\tsdot\tv0.4s, v1.16b, v1.16b", "asimddp"),
        ("=> 0x7ff7fb04e0:\tldaddal\tw0, w0, [x1]", "atomics"),
        ("=> 0x7ff7fb04e0 <f+8>:\tptrue\tp0.b", "sve"),
        ("disInstr(arm64): unhandled instruction 0x4E81A420", "i8mm"),
    ],
)
def test_an_illegal_instructions_feature_is_named(line, feature):
    (cause,) = causes_in(f"Program received signal SIGILL, Illegal instruction.\n{line}\n")
    assert f"needs the CPU feature {feature};" in str(cause.diagnosis)


LOG = (
    "-- Configuring done\n"
    "ld: warning: g.o: missing .note.GNU-stack section implies executable stack\n"
    "./app: /lib/libc.so.6: version `GLIBC_2.38' not found (required by ./app)\n"
    "free(): invalid pointer\n"
    "Segmentation fault (core dumped)\n"
)


def explained(data):
    return [(c.line_number, c.diagnosis) for c in find_causes(triage.read_blocks(io.BytesIO(data)))]


def test_causes_come_first_then_warnings_and_consequences_not_at_all():
    found = [(number, diagnosis.rules[0]) for number, diagnosis in explained(LOG.encode())]
    assert found == [(3, "symbol-version"), (4, "cxx-string-abi"), (2, "executable-stack")]


@pytest.mark.parametrize("seed", range(25))
def test_how_a_log_was_saved_changes_nothing(seed, monkeypatch):
    chance = random.Random(seed)
    monkeypatch.setattr(triage, "_BLOCK_BYTES", chance.randrange(400, 600))
    stamp = chance.choice(["", "2025-01-02T03:04:05.6789012Z ", "[12:00:01] ", "#9 1.25 "])
    text = "".join(stamp + line + chance.choice(["\n", "\r\n", "\r"]) for line in LOG.splitlines())
    text = re.sub(" (?=[a-z])", lambda _: chance.choice([" ", " \x1b[01;31m\x1b[K"]), text)
    encoding = chance.choice(["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"])
    assert explained(text.encode(encoding)) == explained(LOG.encode())


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-16-le", "utf-16-be"])
def test_a_log_may_have_any_character_anywhere_and_be_cut_within_one(encoding):
    for column in range(70):
        text = f"{'.' * column}🚀{LOG}é".replace("\n", "\r\n")
        assert explained(text.encode(encoding)[:-1]) == explained(LOG.encode())


@pytest.mark.parametrize("seed", range(25))
def test_noise_never_breaks_the_parser(seed):
    chance = random.Random(seed)
    pieces = [needle.encode() for symptom in SYMPTOMS for needle in symptom.needles]
    pieces += [b"\n"] * 30 + [
        b"=> 0x1:\t",
        b"Code: ",
        b"#0 ",
        b"_ZN1",
        b"\x1b[",
        b"\0",
        b"\xff",
    ] * 5
    data = b"".join(chance.choice([chance.choice(pieces), chance.randbytes(5)]) for _ in range(600))
    found = explained(data)
    assert found
    assert all(len(line) < 400 for _, diagnosis in found for line in diagnosis.evidence)


def test_a_huge_log_with_a_huge_line():
    data = b"[1/9] Building\n" * 200_000 + b"x" * 3_000_000 + b"\n" + LOG.encode()
    assert explained(data)[0][0] == 200_004


def test_an_ordinary_build_log_holds_no_cause(crashing):
    logs = (crashing("rpi4") / "build/rpi4-debian12/logs").glob("co*.log")
    text = "".join(log.read_text() for log in logs)
    assert "Linking" in text
    assert causes_in(text) == []


def test_every_failure_to_link_or_load_names_a_rule():
    assert [s.summary for s in SYMPTOMS if s.failure in ("link", "load") and not s.rules] == []


def test_only_rules_that_exist_are_named():
    assert {rule for symptom in SYMPTOMS for rule in symptom.rules} - set(all_rules()) == set()


def test_the_command(tmp_path):
    shown = crossarm("explain", "--log", "-", stdin=LOG).stdout
    assert shown.startswith("line 3: ")
    assert "(crossarm explain symbol-version)" in shown
    (tmp_path / "empty").touch()
    assert "nothing recognised" in crossarm("explain", "--log", tmp_path / "empty", status=1).stdout
    assert "is a binary" in crossarm("explain", "--log", sys.executable, status=2).stderr
    assert "cannot read" in crossarm("explain", "--log", tmp_path, status=2).stderr
