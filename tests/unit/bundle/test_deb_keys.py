"""The manifest's keys for a Debian package."""

from itertools import pairwise
from pathlib import Path

import pytest
from debian.debian_support import version_compare

from orchestrator.bundle.deb import packer, versions
from orchestrator.config.manifest import parse_manifest
from orchestrator.config.targets import find_target
from orchestrator.host.errors import InputError
from orchestrator.host.settings import Settings


def manifest(text, name="app"):
    return parse_manifest(f"name: {name}\n{text}\n".encode(), Path("/nowhere"))


def test_versions_sort_as_their_writers_mean():
    written = "0.9 1.0.dev1 v1.0-alpha 1.0.beta2 1.0-beta10 1.0-RC1 1.0rc2 1.0 1.0-2 1.0+b5"
    written += " 1.0.post1 1.0.1 1.1.1 1.1.1a 1.10 1:0.1"
    found = [versions.as_debian(each) for each in written.split()]
    assert [pair for pair in pairwise(found) if version_compare(*pair) >= 0] == []
    assert [versions.as_debian(each) for each in found] == found  # as --docker passes one on
    assert version_compare(versions.UNVERSIONED, versions.as_debian("0.0.1-dev")) < 0


@pytest.mark.parametrize("version", ["latest", "1_0", "1.0 beta", "1.0-", "1.0/../x", "\u0661.0"])
def test_a_version_that_dpkg_refuses_is_refused_at_its_line(version):
    with pytest.raises(InputError, match=r"crossarm\.yaml:2: version cannot be"):
        versions.of_project(manifest(f"version: {version}"), Settings({}))


def test_the_name_follows_the_projects_where_debian_takes_it():
    assert packer.package_name(manifest("", "My_Camera 2")) == "my-camera-2"
    assert packer.package_name(manifest("deb: {name: cam}", "カメラ")) == "cam"
    for name in ("x", "カメラ", "../app", "-app"):
        with pytest.raises(InputError, match="cannot name a Debian package"):
            packer.package_name(manifest("", name))


@pytest.mark.parametrize(
    ("written", "command"),
    [
        ("", ()),
        ("true", ()),
        ("{}", ()),
        ("app --say 'a b'", ("app", "--say", "a b")),
        ("[app, a b, '']", ("app", "a b", "")),
        ("{command: app 1, groups: video gpio}", ("app", "1")),
    ],
)
def test_the_forms_of_a_service(written, command):
    assert manifest(f"service: {written}").service.command == command


def test_there_is_no_service_unless_one_is_asked_for():
    assert manifest("").service is manifest("service: false").service is None


def test_depends_are_written_as_debian_writes_them():
    written = "bundle: {depends: {rpi4: ['ffmpeg(>=7:5.1), curl|wget', jq]}}"
    found = manifest(written).bundle.depends
    assert found.get(find_target("rpi4")) == ("ffmpeg (>= 7:5.1)", "curl | wget", "jq")
    assert found.get(find_target("rpi5")) is None


@pytest.mark.parametrize(
    "text",
    [
        "deb: {name: App}",
        "deb: {maintainer: Ada}",
        'deb: {maintainer: "Ada <a@example.com>\\nEssential: yes"}',
        'deb: {description: "one\\rEssential: yes"}',
        'bundle: {depends: ["jq\\nEssential: yes"]}',
        "bundle: {provided_by: {libx.so: Lib X}}",
        "service: {groups: [root]}",
        "service: {environment: {A B: c}}",
        "service: {user: root}",
    ],
)
def test_what_would_spoil_a_package_is_refused_at_its_line(text):
    with pytest.raises(InputError, match=r"crossarm\.yaml:2: "):
        manifest(text)
