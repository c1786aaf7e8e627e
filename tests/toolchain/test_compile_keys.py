"""A cached compile gives what the bare one would, whatever it read or looked for."""

import os
import re

import pytest

from orchestrator.toolchain import ccache, programs
from tests.support.context import context
from tests.support.projects import shell, write_files
from tests.support.rendered import Rendered

ASM = '__asm__(".data\\n" {} "\\n.text");\n'
EDITS = {
    "incbin": ("a.S", '.incbin "w"\n', {"w": "one"}, {"w": "two"}),
    "capitals": ("a.c", ASM.format(r'".INCBIN\t\"w\""'), {"w": "one"}, {"w": "two"}),
    "split": ("a.c", ASM.format(r'".inc" "bin \"w\""'), {"w": "one"}, {"w": "two"}),
    "in a macro": ("a.S", '.macro m f\n.incbin  "\\f"\n.endm\nm w\n', {"w": "1"}, {"w": "2"}),
    "include": ("a.c", ASM.format(r'".include \"w\""'), {"w": ".byte 1\n"}, {"w": ".byte 2\n"}),
    "plain assembly": ("a.s", '.include "w"\n', {"w": ".byte 1\n"}, {"w": ".byte 2\n"}),
    "shadow": ("a.c", "#include <h.h>\n", {"far/h.h": "int a;"}, {"near/h.h": "int b;"}),
    "equal shadow": ("a.c", "#include <h.h>\n", {"far/h.h": "int a;"}, {"near/h.h": "int a;"}),
    "beside": ("a.c", '#include "h.h"\n', {"far/h.h": "int a;"}, {"h.h": "int b;"}),
    "system header": ("a.c", "#include <stdint.h>\n", {}, {"near/stdint.h": "int b;"}),
    "only asked for": ("a.c", '#if __has_include("h.h")\nint a;\n#endif\n', {}, {"h.h": ""}),
    "columns": ("a.c", '#include "h.h"\n', {"h.h": "int a;"}, {"h.h": "int /**/ a;"}),
}


@pytest.fixture(scope="module")
def rpi4(tmp_path_factory):
    return Rendered.of("rpi4", tmp_path_factory.mktemp("rpi4"))


def compiled(compiler, folder, source, *flags, **env):
    env = os.environ | {"CCACHE_DIR": str(folder / "ccache"), **env}
    shell(
        *compiler, "-g", "-Inear", "-Ifar", *flags, "-c", source, "-o", "a.o", cwd=folder, env=env
    )
    return (folder / "a.o").read_bytes()


def written(folder, files):
    """ccache keeps nothing that was made from a file as new as the compile."""
    write_files(folder, files)
    return {"CCACHE_SLOPPINESS": "include_file_ctime,include_file_mtime"}


@pytest.mark.parametrize("edit", EDITS)
@pytest.mark.parametrize("flags", [(), ("-MMD", "-MP")], ids=["alone", "with rules"])
def test_an_edit_reaches_the_object(rpi4, tmp_path, edit, flags):
    source, text, before, after = EDITS[edit]
    env = written(tmp_path, {source: text, "near/x": "", **before}) | {"CCACHE_DEPEND": "1"}
    old = compiled([rpi4.cc], tmp_path, source, *flags, **env)
    write_files(tmp_path, after)
    new = compiled([rpi4.cc], tmp_path, source, *flags, **env)
    assert old != new == compiled([rpi4.cc], tmp_path, source, *flags, CCACHE_DISABLE="1")


def test_odd_names_are_cached(rpi4, tmp_path):
    files = {"a b.c": "#include <it's $1 #é.h>\n", "near/it's $1 #é.h": "int a;"}
    env = written(tmp_path, files) | {"CCACHE_STATSLOG": str(tmp_path / "log")}
    assert len({compiled([rpi4.cc], tmp_path, "a b.c", "-MD", **env) for _ in range(2)}) == 1
    assert (tmp_path / "log").read_text().count("_cache_hit") == 1


def test_a_projects_own_ccache_does_not_answer_for_the_wrapper(rpi4, tmp_path):
    source, text, before, after = EDITS["shadow"]
    env = written(tmp_path, {source: text, "near/x": "", **before})
    compiler = [programs.ccache(context()), rpi4.cc]
    old = compiled(compiler, tmp_path, source, **ccache.without_outer_caches(env))
    write_files(tmp_path, after)
    assert compiled(compiler, tmp_path, source, **ccache.without_outer_caches(env)) != old


@pytest.mark.skipif(not os.path.exists("/usr/include/sysexits.h"), reason="no headers here")  # noqa: PTH110
@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("#include <linked/sysexits.h>", ["-I.", "-c", "a.c"]),
        ("#include <sysexits.h>", ["-Ilinked", "-c", "a.c"]),
        ('#include "file.h"', ["a.c", "main.c"]),
        ('#include "/usr/include/sysexits.h"', ["main.c", "a.c"]),
        ("#include <sysexits.h>", ["-I/opt/../usr/include", "-c", "a.c"]),
    ],
)
def test_a_host_header_is_refused_however_it_is_reached(rpi4, tmp_path, text, words):
    write_files(tmp_path, {"a.c": f"{text}\n", "main.c": "int main(void) {}\n"})
    (tmp_path / "linked").symlink_to("/usr/include")
    (tmp_path / "file.h").symlink_to("/usr/include/sysexits.h")
    said = shell(rpi4.cc, *words, cwd=tmp_path, status=1).stderr
    assert re.search(r"/usr/include/\S+, which a.c includes, is a host path", said)
