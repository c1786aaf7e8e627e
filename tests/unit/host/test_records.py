import json

from orchestrator.host import records

RECORD = {"files": {"a\n\udcff": [1, 2]}, "holds": True}


def test_a_record_is_json_with_a_format_and_reads_back(tmp_path):
    records.write(path := tmp_path / "record", RECORD)
    assert records.read(path) == RECORD
    assert json.loads(path.read_bytes())["format"] == 1


def test_a_record_with_any_byte_changed_or_cut_off_is_no_record(tmp_path):
    records.write(path := tmp_path / "record", RECORD)
    whole = path.read_bytes()
    for at, byte in enumerate(whole):
        for damaged in (whole[:at], whole[:at] + bytes([byte ^ 1]) + whole[at + 1 :]):
            path.write_bytes(damaged)
            assert records.read(path) == {}
