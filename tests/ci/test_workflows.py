"""`crossarm ci`: its files against the services' checkers, and their commands against a project."""

import json
import os
import shutil
import sys
import sysconfig
import tarfile
import venv
from string import Template
from urllib.parse import quote
from xml.etree import ElementTree

import pytest
import yaml

from orchestrator.ci import install_source
from orchestrator.ci.jobs import workflow_for
from orchestrator.ci.workflow import Service
from orchestrator.ci.workflow_file import Settings
from orchestrator.config.manifest import load_manifest
from orchestrator.config.pins import Pin
from orchestrator.host import machine
from orchestrator.host.errors import InputError
from orchestrator.toolchain import pinned
from tests.support.code_scanning import assert_accepted, uris
from tests.support.context import context
from tests.support.projects import CHECKOUT, crossarm, shell, write_files
from tests.support.tools import require_tool

ACTIONLINT = Pin(
    "actionlint",
    "1.7.12",
    {
        "linux-64/actionlint-1.7.12-h8bc977c_0.conda": (
            "1fff5ee0d83045ef90104ca83f52b4c44feb4ab2036fc7903fe9733f50721209"
        )
    },
)
ODD_FOLDER = "my apps/caméra"
ODD_TARGET = "it's${{github.sha}}$(id)`id`\"*.yaml"
APP = {
    "crossarm.yaml": f"""
        name: app
        tests: [app]
        audit: {{waivers: [{{rule: missing-library, file: gone, reason: it was needed}}]}}
        targets: [{json.dumps(ODD_TARGET.replace("${", "$${"))}, native]
        matrix: {{build_type: [Release, Debug]}}
        """,
    ODD_TARGET: "extends: rpi4",
    "Makefile": "app: app.c",
    "app.c": "int main(void) { return 0; }",
}


@pytest.fixture(scope="module")
def actionlint():
    if machine.architecture() != "x86_64":
        return require_tool("actionlint")
    return pinned.install(ACTIONLINT, context()) / "bin/actionlint"


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """With both workflows, for a project in a folder of its own and a copy of crossarm."""
    root = write_files(tmp_path_factory.mktemp("repository"), {".gitmodules": ""})
    shell(require_tool("git"), "init", root)
    project = write_files(root / ODD_FOLDER, APP)
    (root / "tools").mkdir()
    for service in Service:
        crossarm("-C", project, "ci", service, "--install", "../../tools")
    return root


def check_schema(name, file):
    shell(sys.executable, "-m", "check_jsonschema", "--builtin-schema", f"vendor.{name}", file)


def test_the_workflows_pass_their_checkers(repository, actionlint):
    (written,) = repository.glob(".github/workflows/*.yml")
    shell(actionlint, written, *CHECKOUT.glob(".github/workflows/*.yml"))
    check_schema("github-workflows", written)
    assert yaml.safe_load(written.read_text())["permissions"] == {"contents": "read"}
    check_schema("gitlab-ci", repository / ".gitlab-ci.yml")


def test_any_folder_name_stays_text(tmp_path, actionlint):
    folder = "-a ${{ 1 + }} 'b' \"c\" [d]: \\ $HOME 🙂"
    project = write_files(tmp_path / folder, APP)
    shell(require_tool("git"), "init", tmp_path)
    for service in Service:
        crossarm("-C", project, "ci", service)
    (written,) = tmp_path.glob(".github/workflows/*.yml")
    shell(actionlint, written)
    assert github_job(tmp_path, tmp_path)[0]["CROSSARM_CI_PROJECT"] == folder
    assert gitlab_job(tmp_path, tmp_path)[0]["CROSSARM_CI_PROJECT"] == folder


def github_job(root, scratch):
    """The first job's variables, commands and artifact, as a runner for x86 would have them."""
    (file,) = root.glob(".github/workflows/*.yml")
    job = yaml.safe_load(file.read_text())["jobs"]["cells"]
    steps = [step for step in job["steps"] if "run" in step and "ARM64" not in step.get("if", "")]
    variables = job["env"] | steps[0]["env"] | {"CROSSARM_SOURCE": ""}
    assert variables["CROSSARM_CI_TARGET"] == "${{ matrix.target }}"
    first = job["strategy"]["matrix"]["include"][0]
    variables |= {"CROSSARM_CI_TARGET": first["target"], "CROSSARM_CI_MACHINE": first["machine"]}
    env = {name: value.replace("${{ '${{' }}", "${{") for name, value in variables.items()}
    env |= {"RUNNER_TEMP": str(scratch), "GITHUB_ENV": str(scratch / "env")}
    artifact = job["steps"][-1]["with"]["path"].replace("${{ runner.temp }}", str(scratch))
    assert not any("${{" in step["run"] for step in steps)
    return env, [step["run"] for step in steps], root / artifact


def gitlab_job(root, _scratch):
    template, job, *_ = yaml.safe_load((root / ".gitlab-ci.yml").read_text()).values()
    variables = template["variables"] | job["variables"]
    env = {name: each["value"] for name, each in variables.items() if isinstance(each, dict)}
    env |= {"CI_PROJECT_DIR": str(root), "CROSSARM_CI_MACHINE": variables["CROSSARM_CI_MACHINE"]}
    parts = (template["before_script"] + template["script"], template["after_script"])
    return env, ["\n".join(part) for part in parts], root / template["artifacts"]["paths"][0]


def run_commands(commands, root, env, status=0):
    bash = [require_tool("bash"), "-e", "-o", "pipefail", "-c"]
    return [shell(*bash, each, cwd=root, env=os.environ | env, status=status) for each in commands]


@pytest.mark.parametrize("job_of", [github_job, pytest.param(gitlab_job, marks=pytest.mark.long)])
def test_a_job_s_own_commands_test_and_bundle_its_cells(repository, tmp_path, job_of):
    root = shutil.copytree(repository, tmp_path / "checkout")
    for name in ("orchestrator", "recipes", "templates", "toolchains"):
        ignored = shutil.ignore_patterns("__pycache__")
        shutil.copytree(CHECKOUT / name, root / "tools" / name, ignore=ignored)
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(CHECKOUT / name, root / "tools")
    crossarm("-C", root / ODD_FOLDER, "lock")
    # The runner's Python, in which crossarm's dependencies and their cache are already there.
    venv.create(prefix := tmp_path / "python", symlinks=True)
    next(prefix.glob("lib/*/site-packages")).joinpath("ours.pth").write_text(
        sysconfig.get_path("purelib")
    )
    path = os.pathsep.join((str(prefix / "bin"), sysconfig.get_path("scripts"), os.environ["PATH"]))
    env, commands, results = job_of(root, tmp_path)
    run_commands(commands, root, env | {"PATH": path, "PIP_NO_COMPILE": "0"})

    assert (prefix / "bin/crossarm").exists()
    cells = json.loads((results / "cells.json").read_text())["cells"]
    assert [(c["build_type"], c["phase"], c["passed"]) for c in cells] == [
        ("Release", "test", True),
        ("Debug", "test", True),
    ]
    assert ElementTree.parse(results / "junit.xml").getroot().get("tests") == "4"
    found = assert_accepted(json.loads((results / "audit.sarif").read_text()))
    assert [uris(each) for each in found] == [[quote(f"{ODD_FOLDER}/crossarm.yaml")]] * 2
    for cell in cells:
        assert (results / "build" / cell["id"] / "logs/testing.log").is_file()
    bundles = list(results.glob("dist/*.tar.*z"))
    assert len(bundles) == 2
    with tarfile.open(bundles[0]) as bundle:
        assert any(name.endswith("bin/app") for name in bundle.getnames())


def test_a_failed_job_saves_its_caches_but_not_as_whole_ones(repository, tmp_path):
    (file,) = repository.glob(".github/workflows/*.yml")
    steps = yaml.safe_load(file.read_text())["jobs"]["cells"]["steps"]
    restores, saves = (
        [step for step in steps if step.get("uses", "").startswith(f"actions/cache/{verb}")]
        for verb in ("restore", "save")
    )
    assert [step["with"]["path"] for step in saves] == [step["with"]["path"] for step in restores]
    assert [step["if"].partition(" && ")[0] for step in saves] == ["always()"] * 2
    assert saves[0]["with"]["key"].endswith("${{ env.CROSSARM_CI_UNFINISHED }}")

    (naming,) = (step["run"] for step in steps if "failure()" in step.get("if", ""))
    env = {"RUNNER_TEMP": str(tmp_path), "GITHUB_ENV": str(tmp_path / "env")}
    for package in (None, "one", None, "two"):
        write_files(tmp_path, {f"crossarm-cache/v1/conan/p/b/{package}/p/f": ""} if package else {})
        run_commands([naming], tmp_path, env)
    empty, one, same, two = (tmp_path / "env").read_text().splitlines()
    assert one == same
    assert len({empty, one, two}) == 3


def test_gitlab_jobs_have_their_own_platform_and_caches_however_long_their_names(tmp_path):
    target = f"{'long' * 15}.yaml"
    files = {"crossarm.yaml": f"name: app\ntargets: [{target}, native]", target: "extends: rpi4"}
    crossarm("-C", write_files(tmp_path, files | {"Makefile": ""}), "ci", "gitlab")
    template, *jobs = yaml.safe_load((tmp_path / ".gitlab-ci.yml").read_text()).values()
    hosts = ["arm64", "amd64", "arm64"]
    assert [job["tags"] for job in jobs] == [[f"saas-linux-small-{each}"] for each in hosts]
    assert [job["image"]["docker"]["platform"] for job in jobs] == [f"linux/{h}" for h in hosts]
    tools, objects = template["cache"]
    assert (tools["when"], objects["when"]) == ("always", "always")
    for key in (tools["key"]["prefix"], objects["key"]):
        keys = [Template(key).substitute(job["variables"]) for job in jobs]
        assert [each.rpartition("-")[2] for each in keys] == ["aarch64", "x86_64", "aarch64"]
        assert len(set(keys)) == 3


@pytest.mark.parametrize(("found", "runner"), [("aarch64", "amd64"), ("x86_64", "arm64")])
def test_gitlab_goes_by_the_job_s_machine_and_not_by_the_runner_s(repository, found, runner):
    template = next(iter(yaml.safe_load((repository / ".gitlab-ci.yml").read_text()).values()))
    stand_ins = f'uname() {{ echo {found}; }}; apt-get() {{ echo "$@"; }}; crossarm() {{ :; }}\n'
    env = {"CI_RUNNER_EXECUTABLE_ARCH": f"linux/{runner}", "CROSSARM_CI_MACHINE": "aarch64"}
    (done,) = run_commands([stand_ins + template["before_script"][1]], repository, env)
    is_arm = found == "aarch64"
    assert ("ccache" in done.stdout) == is_arm
    (done,) = run_commands([stand_ins + template["script"][0]], repository, env, int(not is_arm))
    assert ("its runner is x86_64" in done.stderr) != is_arm


def test_a_job_with_no_source_says_so_and_asks_no_index(tmp_path):
    done = crossarm("-C", write_files(tmp_path, APP), "ci", "github", env={})
    assert "crossarm.lock" in done.stderr
    env, commands, _ = github_job(tmp_path, tmp_path)
    (failed,) = run_commands(commands[:1], tmp_path, env | {"CROSSARM_CI_SOURCE": ""}, status=1)
    assert "set the CI variable CROSSARM_SOURCE" in failed.stderr


def test_a_job_s_builds_never_see_where_crossarm_came_from(repository):
    template = next(iter(yaml.safe_load((repository / ".gitlab-ci.yml").read_text()).values()))
    script = "\n".join(["python() { :; }", template["before_script"][0], "env"])
    (done,) = run_commands(
        [script], repository, {"CROSSARM_SOURCE": "https://a:hidden@example.org"}
    )
    assert "a:hidden" not in done.stdout


def test_settings_are_remembered_and_edits_are_kept(tmp_path):
    def ci(*options, status=0):
        return crossarm("-C", tmp_path, "ci", "gitlab", *options, status=status)

    file = write_files(tmp_path, APP) / ".gitlab-ci.yml"
    file.write_text("mine: {script: make}\n")
    assert "left alone" in ci(status=2).stderr
    ci("--force", "--arm64-runner", "pi farm")
    file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n"))
    assert "up to date" in ci("--check").stdout
    write_files(tmp_path, {"crossarm.yaml": "name: app\ntargets: rpi5"})
    assert '+"rpi5-debian12-on-aarch64' in ci("--check", status=1).stdout
    assert "this command without --check" in ci("--check", "-o", "other.yml", status=1).stderr
    ci()
    assert '"pi farm"' in file.read_text().partition("rpi5-debian12")[2]
    original = file.read_text()
    file.write_text(edited := original.replace("3h", "4h"))
    assert "has been edited" in ci(status=2).stderr
    assert ci("-o", "-").stdout == original
    assert "no file to compare" in ci("-o", "-", "--check", status=2).stderr
    assert file.read_text() == edited


@pytest.mark.parametrize(
    ("lines", "runners", "hosts"),
    [
        ("targets: [rpi4, x86-64-v3, native]", {}, "aarch64 x86_64 x86_64 aarch64"),
        ("targets: [rpi3/debian12-armhf, azure-sphere]", {}, "x86_64 x86_64"),
        ("targets: [rpi4, native]\nabi: {compiler: gcc-14}", {}, "x86_64 x86_64"),
        ("targets: rpi4\ntoolchain: system", {}, "x86_64"),
        ("targets: [rpi4, native]", {"arm64_runner": "none"}, "x86_64 x86_64"),
        ("targets: [x86-64-v3, native]", {"x86_runner": "none"}, "aarch64 aarch64"),
        ("matrix: {target: [rpi4, x86-64-v3], exclude: {target: x86_64}}", {}, "aarch64"),
        ("matrix: {target: [x86-64-v3, native], exclude: {target: native}}", {}, "x86_64"),
        ("matrix: {target: native, exclude: {target: x86_64}}", {}, "aarch64"),
        ("matrix: {target: native, exclude: {target: aarch64}}", {}, "x86_64"),
    ],
)
def test_a_target_runs_natively_where_it_can(tmp_path, lines, runners, hosts):
    write_files(tmp_path, {"crossarm.yaml": f"name: app\n{lines}", "Makefile": ""})
    settings = Settings(".", **runners)
    found = workflow_for(load_manifest(tmp_path), tmp_path, Service.GITHUB, settings, context())
    assert [job.host for job in found.jobs] == hosts.split()


@pytest.mark.parametrize(
    ("url", "more", "source"),
    [
        (
            "ssh://git@example.org/c.git",
            {"vcs_info": {"vcs": "git", "commit_id": "abc"}, "subdirectory": "x"},
            "git+ssh://git@example.org/c.git@abc#subdirectory=x",
        ),
        (
            "https://example.org/c.whl",
            {"archive_info": {"hashes": {"sha256": "12"}}},
            "https://example.org/c.whl#sha256=12",
        ),
        ("https://me:secret@example.org/c.whl", {}, ""),
        ("https://example.org/c.whl?token=secret", {}, ""),
        ("http://localhost:8000/c.whl", {}, ""),
        ("file:///elsewhere/crossarm", {}, ""),
        ("{root}/my%20tools/c.whl", {}, "./my tools/c.whl"),
    ],
)
def test_the_default_source_is_one_that_a_job_can_reach(tmp_path, url, more, source):
    record = {"url": url.format(root=tmp_path.as_uri()), **more}
    assert install_source.from_record(record, tmp_path) == source


@pytest.mark.parametrize(
    "source",
    [
        "crossarm==0.1",
        "",
        "/usr",
        "https://a:secret@example.org/c",
        "https://a:b/secret@example.org",
    ],
)
def test_names_outside_paths_and_credentials_are_no_source(tmp_path, source):
    with pytest.raises(InputError) as raised:
        install_source.checked(source, tmp_path)
    assert "secret@" not in raised.value.message + raised.value.hint
