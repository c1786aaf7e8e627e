"""The compiler wrapper, with the real compiler behind it."""

import os

import pytest

from orchestrator.binary.elf.reader import read_elf
from orchestrator.binary.elf.stamps import abi_stamps
from orchestrator.contract.model import CxxRuntime, Sanitizer
from tests.support.projects import shell, write_files
from tests.support.rendered import Rendered

THREADED = """
    #include <cstdio>
    #include <mutex>
    #include <thread>
    int main() {
        static std::once_flag once;
        int result = 1;
        std::thread worker([&] { std::call_once(once, [&] { result = 0; }); });
        worker.join();
        std::thread([] {}).detach();
        return result;
    }
"""


@pytest.fixture(scope="module")
def rpi4(tmp_path_factory):
    return Rendered.of("rpi4", tmp_path_factory.mktemp("rpi4"), defines=(("WITH_STATS", "2"),))


@pytest.fixture
def source(tmp_path):
    return write_files(tmp_path, {"a.cpp": "int main() { return 0; }\n"}) / "a.cpp"


@pytest.mark.parametrize(
    ("flags", "reason"),
    [
        ("-I/usr/include", "host path"),
        ("-I /usr/include/eigen3", "host path"),
        ("-isystem //usr/local/include", "host path"),
        ("-include /usr/include/stdio.h", "host path"),
        ("-L/usr/lib/x86_64-linux-gnu", "host path"),
        ("-Wl,-O1,-L,/lib64", "host path"),
        ("-Xlinker -rpath-link -Xlinker /opt:/usr/lib", "host path"),
        ("/usr/lib/libz.so.1", "host path"),
        ("-march=native", "cross build"),
        ("-mcpu=native", "cross build"),
        ("-D_GLIBCXX_USE_CXX11_ABI=0", "abi.cxx11_abi"),
        ("-D _GLIBCXX_USE_CXX11_ABI=0", "abi.cxx11_abi"),
        ("-Wp,-D_GLIBCXX_USE_CXX11_ABI=0", "abi.cxx11_abi"),
        ("-U_GLIBCXX_USE_CXX11_ABI", "abi.cxx11_abi"),
        ("-D_GLIBCXX_DEBUG", "abi.debug_containers"),
        ("-DWITH_STATS", "WITH_STATS=2"),
        ("-DEIGEN_MAX_ALIGN_BYTES=0", "abi.defines"),
        ("-fsanitize=undefined,address", "abi.sanitizer"),
        ("--sysroot /", "abi.libc_floor"),
        ("-fshort-enums", "laid out"),
        ("-ljemalloc", "abi.allocator"),
        ("-static-libstdc++", "abi.cxx_runtime"),
        ("-Wl,-z,max-page-size=4096", "64K"),
    ],
)
@pytest.mark.parametrize("in_a_file", [False, True])
def test_it_stops_at_what_would_break_the_contract(rpi4, source, flags, reason, in_a_file):
    (source.parent / "flags").write_text(flags)
    words = ["@flags"] if in_a_file else flags.split()
    done = shell(rpi4.cxx, *words, source, cwd=source.parent, status=1)
    assert reason in done.stderr
    assert "fix: " in done.stderr
    assert not (source.parent / "a.out").exists()


@pytest.mark.parametrize(
    "flags",
    [
        "-D_GLIBCXX_USE_CXX11_ABI=1 -DWITH_STATS=2 -DWITH_STATS_TOO -D_GLIBCXX_ASSERTIONS",
        "-I/usr/included -I=/usr/include -Wl,-rpath,/usr/lib -Wl,-rpath -Wl,/usr/local/lib",
        "-Wl,-z,max-page-size=65536 -Wall -Wextra -pedantic -Werror -std=c++98",
    ],
)
def test_near_misses_pass(rpi4, source, flags):
    assert shell(rpi4.cxx, *flags.split(), source, cwd=source.parent).stderr == ""


@pytest.mark.parametrize("names", ["address", "undefined,address", "address,leak,undefined"])
def test_the_contracts_own_sanitizer_may_be_repeated(tmp_path, names):
    rendered = Rendered.of("rpi4", tmp_path, sanitizer=Sanitizer.ADDRESS)
    assert "__SANITIZE_ADDRESS__" in rendered.macros(f"-fsanitize={names}")


def test_a_host_path_in_the_environment_is_stopped(rpi4, source):
    env = os.environ | {"CPATH": "/opt/x:/usr/include"}
    assert "in CPATH" in shell(rpi4.cxx, "-fsyntax-only", source, env=env, status=1).stderr


@pytest.mark.parametrize("flag", ["-march=armv8.2-a+dotprod", "-mcpu=cortex-a76"])
def test_a_kernel_can_name_its_own_cpu(rpi4, flag):
    assert "__ARM_FEATURE_DOTPROD" not in rpi4.macros()
    assert "__ARM_FEATURE_DOTPROD" in rpi4.macros(flag, "-Werror")


def test_a_pi_4_gets_no_crypto_instructions(rpi4):
    assert "__ARM_FEATURE_CRC32" in rpi4.macros()
    assert "__ARM_FEATURE_AES" not in rpi4.macros()


@pytest.mark.parametrize("query", ["--version", "-dumpversion", "-v", "-print-sysroot"])
def test_questions_do_not_start_a_link(rpi4, tmp_path, query):
    done = shell(rpi4.cc, query, cwd=tmp_path)
    assert done.stdout or done.stderr
    assert not list(tmp_path.iterdir())


def test_preprocessed_text_is_left_alone(rpi4, tmp_path):
    write_files(tmp_path, {"script.in": "ENTRY(start)\n"})
    assert shell(rpi4.cc, "-E", "-P", "-x", "c", tmp_path / "script.in").stdout == "ENTRY(start)\n"


def test_a_link_has_64k_pages_and_no_path_of_the_build_machine(rpi4, source):
    elf = read_elf(rpi4.program(source))
    assert {segment.alignment for segment in elf.loaded_segments} == {65536}
    assert not elf.rpath
    assert not elf.runpath


@pytest.mark.parametrize("flags", [[], ["-static"]])
def test_threads_work_without_asking_on_an_old_glibc(rpi4, tmp_path, flags):
    program = rpi4.program(write_files(tmp_path, {"a.cpp": THREADED}) / "a.cpp", *flags)
    assert shell(rpi4.run, program).returncode == 0


def test_a_static_runtime_stays_static_however_a_project_names_it(tmp_path):
    tools = Rendered.of("rpi4", tmp_path / "tools", cxx_runtime=CxxRuntime.STATIC)
    code = "int main(int n, char **) { try { throw n; } catch (int) { return 0; } }\n"
    write_files(tmp_path, {"a.cpp": code, "libraries": "-l stdc++\n"})
    shell(tools.cxx, "-c", "-fPIC", "a.cpp", cwd=tmp_path)
    for compiler, *words in (
        (tools.cc, "-lstdc++"),
        (tools.cc, "@libraries"),
        (tools.cxx, "-Wl,-lstdc++"),
        (tools.cc, "-shared", "-lstdc++"),
    ):
        shell(compiler, "a.o", *words, cwd=tmp_path)
        elf = read_elf(tmp_path / "a.out")
        assert "libstdc++.so.6" not in elf.needed, words
        assert "__cxa_throw" not in {symbol.name for symbol in elf.dynamic_symbols}, words
        if "-shared" not in words:
            shell(tools.run, tmp_path / "a.out")


def test_libatomic_is_linked_only_when_needed(rpi4, source):
    assert "libatomic.so.1" not in read_elf(rpi4.program(source)).needed
    source.write_text(
        "#include <atomic>\nstruct Big { long a[4]; };\nstd::atomic<Big> big;\n"
        "int main() { return big.load().a[3]; }\n"
    )
    program = rpi4.program(source)
    assert "libatomic.so.1" in read_elf(program).needed
    shell(rpi4.run, program)


@pytest.mark.parametrize("flags", [[], ["-flto"], ["-static"]])
def test_stamps_merge_at_link_and_survive_stripping(rpi4, tmp_path, flags):
    files = {"a.cpp": "int main() {}\n", "b.cpp": "int b;\n", "c.c": "int c;\n", "d.S": "nop\n"}
    write_files(tmp_path, files)
    shell(rpi4.cc, "-c", *flags, *files, cwd=tmp_path)
    shell(rpi4.cxx, *flags, "-s", "-Wl,--gc-sections", *tmp_path.glob("*.o"), cwd=tmp_path)
    elf = read_elf(tmp_path / "a.out")
    assert elf.is_stripped
    assert len([note for note in elf.notes if note.owner == "crossarm"]) == 2
    assert {(stamp.cxx11_abi, stamp.defines) for stamp in abi_stamps(elf)} == {
        (True, (("WITH_STATS", "2"),)),
        (None, (("WITH_STATS", "2"),)),
    }


def test_ccache_hits_across_folders_but_never_across_contracts(rpi4, source, tmp_path):
    defines = (("WITH_STATS", "2"),)
    twin = Rendered.of("rpi4/debian13", tmp_path / "twin", defines=defines)
    other = Rendered.of("rpi4", tmp_path / "other", defines=defines, cxx11_abi=False)
    log = tmp_path / "stats"
    env = os.environ | {"CCACHE_DIR": str(tmp_path / "ccache"), "CCACHE_STATSLOG": str(log)}
    hits = []
    for rendered in (rpi4, twin, other):
        log.write_text("")
        shell(rendered.cxx, "-c", source, cwd=tmp_path, env=env)
        hits.append("_cache_hit" in log.read_text())
    assert hits == [False, True, False]
