"""Single compiles through the wrapper, with and without a real worker."""

import os
import re
from contextlib import contextmanager
from dataclasses import replace

import pytest

from orchestrator.build import install, plan
from orchestrator.build import team as teamwork
from orchestrator.config.manifest import load_manifest
from orchestrator.host import environment
from orchestrator.host.progress import Progress
from orchestrator.toolchain import distcc, files, wrappers
from tests.support import team
from tests.support import team_servers as servers
from tests.support.context import context
from tests.support.projects import crossarm, shell, write_files

pytestmark = pytest.mark.system

TRAVELLING = {
    "macros.c": team.PART.format(number=1),
    "data only.c": "int table[] = {1, 2};\n",
    "pragmas.c": """
        #pragma pack(1)
        #pragma GCC visibility push(hidden)
        #pragma GCC optimize("unroll-loops")
        #pragma redefine_extname g h
        #pragma weak maybe
        struct packed { char a; int b; } one;
        int g(int), maybe(void);
        int f(int n) {
        _Pragma("GCC unroll 4")
            for (int i = 0; i < n; i++) one.b += g(i);
            return maybe();
        }
    """,
    "columns.cpp": """
        #include <array>
        #include <cassert>
        #define TWICE(x) ((x) + (x))
        template <class T> T sum(std::array<T, 2> a) { assert(a[0] &&
            a[1]); return TWICE(a[0]) + __COUNTER__; }
        int   f(int x) { return sum<int>({x,   __builtin_LINE()}) + *__FILE__; }
    """,
}
STAYING = {
    "popped.c": """
        int limit = 1;
        #define limit 2
        #pragma push_macro("limit")
        #undef limit
        #pragma pop_macro("limit")
        int f(void) { return limit; }
    """,
    "threads.c": """
        void fill(int *a) {
        #pragma omp parallel for
            for (int i = 0; i < 9; i++) a[i] = 1;
        }
    """,
    "dated.c": "const char *when = __DATE__ __TIME__;\n",
    "embedding.c": 'asm(".incbin \\"dated.c\\"");\n',
    "counting.c": "#if __COUNTER__ == 0\nint a;\n#endif\n",
    "assembly.S": ".text\nnop\n",
}


class Warnings(Progress):
    def __init__(self):
        self.said = []

    def warning(self, text):
        self.said.append(text)


@pytest.fixture
def client(machine, monkeypatch):
    found = machine("client", {**team.PROJECT, **TRAVELLING, **STAYING})
    for name, value in (found.env | {"CCACHE_RECACHE": "1"}).items():
        monkeypatch.setenv(name, value)
    return found


@contextmanager
def compiler(client, progress=None):
    manifest = load_manifest(client.project)
    planned = plan.make_plan(manifest, manifest.targets[0], context())
    setup = replace(install.toolchain_setup(planned, context()), for_stage=True)
    files.write(wrappers.tool_files(setup, "bin", exact=True), client.folder)

    def compile_(name, *flags, status=0):
        tool = client.folder / "bin" / f"{setup.triplet}-{'g++' if '.cpp' in name else 'gcc'}"
        argv = [tool, *flags, "-MD", "-c", name, "-o", "out.o"]
        done = shell(*argv, cwd=client.project, env=env, status=status)
        made = (client.project / each for each in ("out.o", "out.d"))
        return done.stderr if status else [each.read_bytes() for each in made]

    with teamwork.compiling(planned, setup, "project", context(progress)) as shared:
        env = environment.for_builds(variables=shared.settings.variables)
        yield compile_


def jobs_done(worker):
    return set(re.findall(r"COMPILE_OK .*/\d+-(.+)\.ii?$", worker.log, re.MULTILINE))


def test_objects_are_the_same_wherever_they_are_compiled(machine, client, tmp_path, monkeypatch):
    other = machine("other")
    cases = [(name, "-g", level) for name in TRAVELLING for level in ("-O0", "-O3")]
    cases += [(name, "-g", "-fopenmp") for name in STAYING] + [("main.c", "-g3")]
    with compiler(client) as compile_:
        local = [compile_(*case) for case in cases]
    with servers.worker(tmp_path, other.project, other.home) as worker:
        monkeypatch.setenv("CROSSARM_WORKERS", worker.setting)
        with compiler(client, warnings := Warnings()) as compile_:
            for case, expected in zip(cases, local, strict=True):
                assert compile_(*case) == expected, case
            write_files(client.project, {"wrong.c": "int f(void) { return missing; }\n"})
            assert compile_("wrong.c", status=1).count("error:") == 1
        assert jobs_done(worker) == set(TRAVELLING)
        assert warnings.said == [], "a mistake in a source is not the worker's fault"

        # Only the pinned compilers run there, and they start nothing else.
        [script] = other.home.glob("v1/sharing/worker-*/*/bin/*-gcc")
        assert "is refused" in shell(script, "-wrapper", "true", "-c", "a.c", status=1).stderr
        (script.parents[distcc.NAME_PARTS - 1] / "compilers").unlink()
        (tmp_path / "a.i").write_text("int a;")
        hosts = {
            "DISTCC_HOSTS": worker.setting,
            "DISTCC_DIR": str(tmp_path),
            "DISTCC_FALLBACK": "0",
        }
        for _ in range(3):
            ask = ["distcc", "/opt/gcc-14/bin/gcc", "-c", "a.i"]
            assert shell(*ask, cwd=tmp_path, env=os.environ | hosts, status=None).returncode
            for mark in tmp_path.glob("lock/backoff*"):
                mark.unlink()
        assert worker.log.count("in DISTCC_CMDLIST failed") == 3

        again = ["worker", "--listen", "127.0.0.1", "--allow", "127.0.0.1", "--port", worker.port]
        assert "is free" in crossarm("-C", other.project, *again, env=other.env, status=1).stderr
        worker.process.terminate()
        worker.process.wait()
        assert servers.sockets(worker.port, "listening") == []


@pytest.mark.long
@pytest.mark.parametrize("reason", ["toolchain", "allow"])
def test_a_worker_that_is_not_for_us_is_not_used(reason, machine, client, tmp_path, monkeypatch):
    other = machine("other")
    options, allow = (
        (["-t", "x86-64-v2"], "127.0.0.1") if reason == "toolchain" else ([], "127.0.0.2")
    )
    with compiler(client) as compile_:
        local = compile_("macros.c", "-g")
    with servers.worker(tmp_path, other.project, other.home, *options, allow=allow) as worker:
        monkeypatch.setenv("CROSSARM_WORKERS", worker.setting)
        with compiler(client, warnings := Warnings()) as compile_:
            assert compile_("macros.c", "-g") == local
        assert not jobs_done(worker)
        assert ("DISTCC_CMDLIST failed" if reason == "toolchain" else "denied") in worker.log
    assert "failed, so others did its part" in warnings.said[0]
