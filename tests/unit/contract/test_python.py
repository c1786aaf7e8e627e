import sys

import pytest
from packaging import markers, tags

from orchestrator.config.python import choose
from orchestrator.config.targets import find_target
from orchestrator.host.errors import InputError


def test_this_machines_tags_and_markers_are_those_that_pip_sees():
    python = choose(find_target("native"), ".".join(map(str, sys.version_info[:3])))
    assert set(python.tags) == set(tags.sys_tags())
    real = markers.default_environment()
    assert {k: v for k, v in python.markers.items() if v != real[k]}.keys() <= {
        "platform_release",
        "platform_version",
    }


@pytest.mark.parametrize(
    ("target", "best", "suffix"),
    [
        ("rpi4", "cp311-cp311-manylinux_2_36_aarch64", ".cpython-311-aarch64-linux-gnu.so"),
        ("rpi2", "cp313-cp313-manylinux_2_41_armv7l", ".cpython-313-arm-linux-gnueabihf.so"),
        ("jetson-nano", "cp36-cp36m-manylinux_2_27_aarch64", ".cpython-36m-aarch64-linux-gnu.so"),
    ],
)
def test_a_boards_best_tag_and_suffix(target, best, suffix):
    python = choose(find_target(target))
    assert (str(python.tags[0]), python.extension_suffixes[0]) == (best, suffix)


@pytest.mark.parametrize(("target", "version"), [("rpi4", "2.7"), ("azure-sphere", None)])
def test_an_unknown_python_is_refused(target, version):
    with pytest.raises(InputError):
        choose(find_target(target), version)
