import re
import sys
import time

from orchestrator.cli.progress import ConsoleProgress


def test_a_terminal_gets_a_bar_however_long_the_title(capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("COLUMNS", "80")
    shown = ""
    with ConsoleProgress().step("Downloading [red]" + "x" * 100, "bytes") as step:
        step.advance(10_500_000, 17_000_000)
        for _ in range(300):
            time.sleep(0.1)
            if "17.0 MB" in (shown := shown + capsys.readouterr().err):
                break
    plain = re.sub(r"\x1b\[[0-9;?]*[A-Za-z]", "", shown)
    assert re.search(r"Downloading \[red\]x+… ━{10}.* 10\.5 MB of 17\.0 MB", plain)


def test_a_log_gets_plain_lines(capsys):
    with ConsoleProgress().step("Building acl") as step:
        step.output("not shown without --verbose")
    assert capsys.readouterr() == ("", "Building acl\n")
