"""Projects with a key `python`, and sdists whose backend needs nothing from an index."""

import json

from orchestrator.config import lock
from tests.support.locks import write_manifest
from tests.support.package_index import headers
from tests.support.projects import stage_of, write_files
from tests.support.wheel_projects import c_module

_BACKEND = """
import os, shlex, subprocess, sys, sysconfig, zipfile

def build_wheel(folder, config_settings=None, metadata_directory=None):
    module = "probe" + sysconfig.get_config_var("EXT_SUFFIX")
    flags = ["-I", sysconfig.get_path("include"), "-DANSWER=" + os.environ.get("ANSWER", "42")]
    subprocess.check_call([*shlex.split(os.environ["CC"]), *flags, "-shared", "-fPIC", "probe.c", "-o", module])
    python = "cp%d%d" % sys.version_info[:2]
    tag = f"{python}-{python}-" + sysconfig.get_platform().replace("-", "_")
    files = {"METADATA": open("built.txt").read(), "WHEEL": f"Wheel-Version: 1.0\\nRoot-Is-Purelib: false\\nTag: {tag}\\n", "RECORD": ""}
    with zipfile.ZipFile(f"{folder}/probe-1.0-{tag}.whl", "w") as wheel:
        wheel.write(module)
        for name, text in files.items():
            wheel.writestr(f"probe-1.0.dist-info/{name}", text)
    return f"probe-1.0-{tag}.whl"
"""  # noqa: E501


def probe_sources(*needs, build_requires=(), declared=None):
    """Without `declared`, only a build tells what it needs."""
    project = (
        f"dependencies = {declared!r}" if declared is not None else "dynamic = ['dependencies']"
    )
    return {
        "pyproject.toml": f"[build-system]\nrequires = {list(build_requires)!r}\n"
        "build-backend = 'backend'\nbackend-path = ['.']\n"
        f"[project]\nname = 'probe'\nversion = '1.0'\n{project}\n",
        "backend.py": _BACKEND,
        "built.txt": headers("probe", "1.0", needs),
        "probe.c": c_module("ANSWER"),
    }


def application(folder, *requires, files=None, python=None, **keys):
    settings = {"requires": list(requires), "test_requires": []} | (python or {})
    return write_files(write_manifest(folder, python=settings, **keys), files or {})


def site_of(project, target="rpi4"):
    return next(stage_of(project, target).glob("lib/python3*/site-packages"))


def staged(project, target="rpi4"):
    return sorted(each.stem for each in site_of(project, target).glob("*.dist-info"))


def locked(project, name="packages"):
    entries = lock.read(project).of(lock.Kind.PYTHON, name)
    return sorted({file.path or file.name for entry in entries for file in entry.files})


def sbom_of(members):
    return {each["name"]: each for each in json.loads(members["sbom.cdx.json"])["components"]}
