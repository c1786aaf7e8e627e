"""The recipes that backends stand on: cpuinfo, and two serialisers with their generators."""

import json
import struct

import pytest

from orchestrator.config.targets import find_target
from tests.backends.driver import RPI3_32, WITHOUT_NEON
from tests.support.projects import crossarm, write_files

pytestmark = pytest.mark.backends

GENERATED = """
cmake_minimum_required(VERSION 3.21)
project(app CXX)
find_package({package} REQUIRED CONFIG)
find_program(GENERATOR {tool} REQUIRED)
add_custom_command(OUTPUT {output} COMMAND ${{GENERATOR}} {arguments})
add_executable(app main.cpp {output})
target_include_directories(app PRIVATE ${{CMAKE_BINARY_DIR}})
target_link_libraries(app {target})
"""
PRINT_BYTES = 'for (unsigned char byte : bytes) std::printf("%02x", byte);'


def output_of(folder, target, requires, files):
    manifest = json.dumps({"name": "app", "requires": requires})
    write_files(folder, files | {"crossarm.yaml": manifest})
    return crossarm("-C", folder, "run", "--target", target).stdout


def cpuinfo_says(folder, target, *features):
    """A digit for each feature."""
    answers = "".join(f'printf("%d", cpuinfo_has_{name}());' for name in features)
    files = {
        "CMakeLists.txt": """
            cmake_minimum_required(VERSION 3.21)
            project(app C)
            find_package(cpuinfo REQUIRED)
            add_executable(app main.c)
            target_link_libraries(app cpuinfo::cpuinfo)
        """,
        "main.c": f"""
            #include <cpuinfo.h>
            #include <stdio.h>
            int main(void) {{
                if (!cpuinfo_initialize()) return 1;
                {answers}
            }}
        """,
    }
    return output_of(folder, target, ["cpuinfo"], files)


@pytest.mark.parametrize("target", ["rpi4", "rpi5", "native"])
def test_cpuinfo_sees_the_targets_features(tmp_path, target):
    board = find_target(target).board
    expected = f"{'atomics' in board.features:d}{board.arch == 'x86_64':d}"
    assert cpuinfo_says(tmp_path, target, "arm_atomics", "x86_sse4_2") == expected


@pytest.mark.parametrize(
    ("target", "expected"),
    [
        (WITHOUT_NEON, "000"),
        ("beaglebone-black", "100"),
        ("rpi2/debian12-armhf", "110"),
        (RPI3_32, "111"),
    ],
    ids=["no-neon", "cortex-a8", "cortex-a7", "cortex-a53"],
)
def test_cpuinfo_sees_which_neon_a_32_bit_target_has(tmp_path, target, expected):
    assert cpuinfo_says(tmp_path, target, "arm_neon", "arm_neon_fma", "arm_neon_v8") == expected


@pytest.mark.parametrize(("target", "lite"), [("rpi4", False), ("rpi4", True), ("native", True)])
def test_protobuf_writes_the_wire_format(tmp_path, target, lite):
    files = {
        "point.proto": f"""
            syntax = "proto3";
            {"option optimize_for = LITE_RUNTIME;" * lite}
            message Point {{ int32 x = 1; string name = 2; float weight = 3; }}
        """,
        "main.cpp": f"""
            #include <cstdio>
            #include "point.pb.h"
            int main() {{
                Point point;
                point.set_x(150); point.set_name("arm"); point.set_weight(1.5f);
                const auto bytes = point.SerializeAsString();
                {PRINT_BYTES}
            }}
        """,
        "CMakeLists.txt": GENERATED.format(
            package="Protobuf",
            tool="protoc",
            output="point.pb.cc",
            arguments="--cpp_out=. -I${CMAKE_SOURCE_DIR} point.proto",
            target="protobuf::libprotobuf" + "-lite" * lite,
        ),
    }
    printed = output_of(tmp_path, target, {"protobuf": {"options": {"lite": lite}}}, files)
    assert bytes.fromhex(printed) == b"\x08\x96\x01\x12\x03arm\x1d" + struct.pack("<f", 1.5)


@pytest.mark.parametrize("target", ["rpi4", "native"])
def test_flatbuffers_writes_what_its_python_library_reads(tmp_path, target):
    from flatbuffers import number_types, table

    files = {
        "point.fbs": "table Point { x: int; name: string; } root_type Point;",
        "main.cpp": f"""
            #include <cstdio>
            #include "point_generated.h"
            int main() {{
                flatbuffers::FlatBufferBuilder builder;
                builder.Finish(CreatePointDirect(builder, 150, "arm"));
                const auto bytes = builder.GetBufferSpan();
                {PRINT_BYTES}
            }}
        """,
        "CMakeLists.txt": GENERATED.format(
            package="flatbuffers",
            tool="flatc",
            output="point_generated.h",
            arguments="--cpp ${CMAKE_SOURCE_DIR}/point.fbs",
            target="flatbuffers::flatbuffers",
        ),
    }
    written = bytes.fromhex(output_of(tmp_path, target, ["flatbuffers"], files))
    point = table.Table(written, int.from_bytes(written[:4], "little"))
    assert point.GetSlot(4, 0, number_types.Int32Flags) == 150
    assert point.String(point.Pos + point.Offset(6)) == b"arm"
