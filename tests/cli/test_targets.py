import json

from tests.support.projects import CHECKOUT, crossarm, write_files


def test_the_listing_says_how_each_target_runs_and_survives_a_faulty_file(tmp_path):
    files = {"targets/broken.yaml": "arch: sparc", "targets/cm4.yaml": "extends: rpi4"}
    folder = write_files(tmp_path, {"crossarm.yaml": "name: app", **files})
    done = crossarm("-C", folder, "targets", "--format", "json")
    listed = {each["name"]: each for each in json.loads(done.stdout)["targets"]}
    assert "broken.yaml:1" in done.stderr
    assert len(listed) == len(list(CHECKOUT.glob("toolchains/boards/*.yaml"))) + 2
    assert listed["azure-sphere/azure-sphere-os"]["runs"] == "QEMU cortex-a7"
    assert listed["azure-sphere/azure-sphere-os"]["unconfirmed"] == ["features", "page_size"]
    assert listed["cm4/debian12"]["differences"] == []
    assert "16K on the board" in " ".join(listed["rpi5/debian12"]["differences"])
