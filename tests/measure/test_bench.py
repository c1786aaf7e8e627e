"""crossarm bench, on a program whose costs its arguments set."""

import json
import random
import re

import pytest

from orchestrator.measure.bench.timing import percentile, read_sample
from tests.support.projects import crossarm, write_files
from tests.support.sshd import serving_ssh

PROJECT = {
    "crossarm.yaml": "name: costly\ntargets: [rpi4, native]",
    "Makefile": "costly: costly.c\n\t$(CC) costly.c -o costly",
    "costly.c": """
        #include <stdio.h>
        #include <stdlib.h>
        #include <string.h>
        #include <unistd.h>
        char *volatile block;
        int main(int count, char **words) {
            if (!strcmp(words[1], "crash")) abort();
            if (!strcmp(words[1], "fail")) return fputs("no input", stderr), 3;
            if (!strcmp(words[1], "hang")) pause();
            size_t size = (size_t)atoi(words[1]) << 20;
            block = malloc(size);
            memset(block, 1, size);
            usleep(20000);
            FILE *log = count > 2 ? fopen(words[2], "a") : stdout;
            fprintf(log, "%s=%s\\n", words[count - 1], getenv("OMP_NUM_THREADS"));
        }
        """,
}


@pytest.fixture(scope="module")
def bench(tmp_path_factory):
    project = write_files(tmp_path_factory.mktemp("costly"), PROJECT)
    return lambda *words, **options: crossarm("-C", project, "bench", *words, **options)


@pytest.fixture(scope="module")
def baseline(bench, tmp_path_factory):
    path = tmp_path_factory.mktemp("saved") / "before.json"
    assert "peak memory" in bench("--repeat", "2", "--output", path, "--", "8").stdout
    return path


def test_a_sweep_reports_each_thread_count_without_its_warm_up(bench, tmp_path):
    log = tmp_path / "log"
    done = bench(
        "--threads", "1,3", "--warmup", "2", "--format", "json", "--", 32, log, "{threads}"
    )
    (result,) = json.loads(done.stdout)["results"]
    assert log.read_text().split() == ["1=1", "3=3"] * 12
    assert [series["threads"] for series in result["series"]] == [1, 3]
    for series in result["series"]:
        seconds = series["seconds"]
        assert len(series["runs"]) == 10
        assert 0.02 <= seconds["min"] <= seconds["p50"] <= seconds["p90"] <= seconds["max"]
        assert seconds["p99"] is None
        assert 32 << 20 <= series["peak_bytes"] < 40 << 20
        for count in series["counters"].values():
            assert (count["value"] is None) == bool(count["missing"])
        assert series["counters"]["instructions"]["value"] != 0


def test_a_threshold_fails_only_what_is_worse(bench, baseline):
    compared = ("--repeat", "2", "--baseline", baseline, "--metric", "memory", "--threshold", "50%")
    assert "another command" not in bench(*compared, "--", "8").stderr
    worse = bench(*compared, "--", "64", status=1)
    assert re.search(r"by more than 50% \(memory: \+\d{3}", worse.stderr)
    assert "ran another command: costly 8" in worse.stderr


def test_a_thread_count_that_the_baseline_lacks_is_not_passed_in_silence(bench, baseline, tmp_path):
    path = tmp_path / "one.json"
    path.write_text(baseline.read_text().replace('"threads": null', '"threads": 1'))
    done = bench("--baseline", path, "--threads", "1,2", "--repeat", "1", "--", "8")
    assert "lacks --threads 2, so that is not compared" in done.stderr


def test_a_missing_counter_does_not_pass_a_threshold(bench, baseline, tmp_path):
    saved = json.loads(baseline.read_text())
    saved["results"][0]["series"][0]["counters"]["instructions"]["value"] = None
    (path := tmp_path / "before.json").write_text(json.dumps(saved))
    words = ("--baseline", path, "--metric", "instructions", "--threshold", "900", "--repeat", "1")
    done = bench(*words, "--format", "json", "--", "8", status=1)
    assert json.loads(done.stdout)["comparison"]["passed"] is False
    assert "were not counted on both sides" in done.stderr


@pytest.mark.parametrize(
    ("word", "said"),
    [
        ("crash", "costly died of SIGABRT"),
        ("fail", "exited with status 3, so it was not timed\n  | no input"),
        ("hang", "still ran after 2 s"),
    ],
)
def test_a_failed_run_gives_no_figures(bench, tmp_path, word, said):
    done = bench("--timeout", "2", "--output", tmp_path / "result", "--", word, status=1)
    assert said in done.stderr
    assert (done.stdout, list(tmp_path.iterdir())) == ("", [])


def test_what_cannot_be_measured_or_compared_is_refused(bench, baseline, tmp_path):
    def refusal(*words):
        return bench(*words, status=2).stderr

    assert "say nothing of a board's speed" in refusal("--target", "beaglebone-black")
    assert "needs two results" in refusal("--threshold", "5")
    assert "leave out --threads" in refusal("--baseline", baseline, "--threads", "2")
    (path := tmp_path / "cut.json").write_text(baseline.read_text().replace('"p50"', '"p5"'))
    assert "is damaged" in refusal("--baseline", path)


@pytest.mark.system
def test_two_builds_take_turns_on_a_board(tmp_path):
    matrix = {
        "crossarm.yaml": "name: costly\ntargets: native\nmatrix: {build_type: [Release, Debug]}"
    }
    project = write_files(tmp_path / "project", PROJECT | matrix)
    (tmp_path / "ssh").mkdir()
    words = ("--on", "ssh://board", "--cell", "*", "--repeat", "2", "--format", "json", "--", "16")
    with serving_ssh(tmp_path / "ssh") as sshd:
        report = json.loads(crossarm("-C", project, "bench", *words, env=sshd.env).stdout)
    assert len(list(sshd.home.rglob("stage/bin/costly"))) == len(report["results"]) == 2
    assert all(each["series"][0]["peak_bytes"] >= 16 << 20 for each in report["results"])
    assert abs(report["comparison"]["series"][0]["memory"]["percent"]) < 20
    assert list(sshd.home.rglob(".crossarm-run-*")) == []


@pytest.mark.parametrize(
    ("raw", "value", "is_estimate"),
    [
        ({"errno": 13, "count": 0, "enabled": 0, "running": 0}, None, False),
        ({"errno": 0, "count": 0, "enabled": 9, "running": 0}, None, False),
        ({"errno": 0, "count": 0, "enabled": 9, "running": 9}, 0, False),
        ({"errno": 0, "count": 50, "enabled": 8, "running": 2}, 200, True),
    ],
)
def test_a_counter_is_whole_scaled_or_missing(raw, value, is_estimate):
    report = dict.fromkeys(("status", "start_errno", "wall_ns", "cpu_ns", "peak_kib"), 0)
    sample, rest = read_sample(
        f"said\n@stopwatch {json.dumps(report | {'counters': {'c': raw}})}\n"
    )
    assert (sample.counters["c"].value, sample.counters["c"].is_estimate) == (value, is_estimate)
    assert rest == "said"


def test_a_percentile_has_its_share_of_values_at_or_below_it():
    generator = random.Random(1)
    for _ in range(200):
        values = generator.sample(range(1000), generator.randint(1, 250))
        for percent in (90, 99):
            found = percentile(values, percent)
            assert (found is None) == (len(values) < 100 / (100 - percent))
            if found is not None:
                below = sum(value < found for value in values)
                assert below < len(values) * percent / 100 <= below + 1
