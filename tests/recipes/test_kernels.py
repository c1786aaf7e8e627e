"""The kernels library against numpy, natively and on two emulated cores."""

import io
import itertools
import platform
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

DRIVER = Path(__file__).parent / "kernels_driver"
TYPES = [np.float32, np.int8, np.int32]  # in the order of kernels::DataType
DEEPEST_INT8 = 131071


@dataclass(frozen=True)
class Raw:
    """An fp32 tensor whose memory, if it has any, need not fit its shape."""

    shape: tuple[int, ...]
    data: bytes = b""
    dtype = np.float32

    def tobytes(self):
        return self.data


@dataclass(frozen=True)
class Case:
    operation: str
    tensors: list  # the last is the output
    expected: np.ndarray | str  # the result, or part of an error message
    parameters: tuple[int, ...] = ()

    def __str__(self):
        return f"{self.operation} {[tensor.shape for tensor in self.tensors]} {self.parameters}"

    def request(self):
        parts = [f"{self.operation}\n".encode()]
        parts.append(words(len(self.parameters), *self.parameters, len(self.tensors)))
        for tensor in self.tensors:
            data = tensor.tobytes()
            kind = TYPES.index(tensor.dtype)
            parts += [words(kind, len(tensor.shape), *tensor.shape, len(data)), data]
        return b"".join(parts)


def words(*values):
    return np.array(values, "<u8").tobytes()


def computes(operation, inputs, expected, parameters=()):
    # The output starts as junk, so that an element left unwritten shows.
    output = np.full(expected.shape, 77, np.int32 if expected.dtype.kind == "i" else np.float32)
    return Case(operation, [*inputs, output], expected, parameters)


def floats(rng, *shape):
    return rng.uniform(-1, 1, shape).astype(np.float32)


def windows(images, size, step, fill):
    stride_y, stride_x, pad_y, pad_x = step
    padding = ((0, 0), (pad_y, pad_y), (pad_x, pad_x), (0, 0))
    padded = np.pad(images.astype(float), padding, constant_values=fill)
    return sliding_window_view(padded, size, axis=(1, 2))[:, ::stride_y, ::stride_x]


def relu_cases(rng):
    special = np.tile(np.float32([np.nan, np.inf, -np.inf, -0.0, 1e-40]), 13)
    for x in [special, floats(rng, 2, 3, 5, 7), *(floats(rng, n) for n in (1, 3, 4, 8, 9, 1009))]:
        yield computes("relu", [x], np.maximum(x, 0))


def gemm_cases(rng):
    tile_edges = itertools.product((1, 3, 4, 5), (1, 7, 8, 9, 15, 16, 17), (1, 3, 4, 5, 13))
    for m, n, k in [*tile_edges, (37, 53, 101), (5, 307, 131)]:
        a, b = floats(rng, m, k), floats(rng, k, n)
        yield computes("gemm", [a, b], a.astype(float) @ b)
        a, b = (rng.integers(-128, 128, shape, np.int8) for shape in ((m, k), (k, n)))
        yield computes("gemm", [a, b], a.astype(int) @ b)
    extremes = itertools.product((-128, 127), (-128, 127), [(5, 9, 67)])
    for left, right, (m, n, k) in [*extremes, (-128, -128, (1, 1, DEEPEST_INT8))]:
        a, b = np.full((m, k), left, np.int8), np.full((k, n), right, np.int8)
        yield computes("gemm", [a, b], a.astype(int) @ b)


def window_cases(rng):
    shapes = [(1, 1, 1, 1), (2, 7, 5, 3), (1, 4, 11, 17)]
    sizes = [(1, 1), (2, 2), (3, 3), (2, 5)]
    steps = [(1, 1, 0, 0), (1, 1, 1, 1), (2, 2, 0, 0), (3, 2, 1, 2)]
    for shape, size, step in itertools.product(shapes, sizes, steps):
        if shape[1] + 2 * step[2] < size[0] or shape[2] + 2 * step[3] < size[1]:
            continue
        x, weights, bias = floats(rng, *shape), floats(rng, *size, shape[3], 19), floats(rng, 19)
        convolved = np.einsum("nhwcyx,yxcf->nhwf", windows(x, size, step, 0), weights)
        yield computes("convolution", [x, weights], convolved, step)
        yield computes("convolution", [x, weights, bias], convolved + bias, step)
        if step[2] < size[0] and step[3] < size[1]:
            seen = windows(x, size, step, np.nan)
            yield computes("max_pool", [x], np.nanmax(seen, axis=(4, 5)), step + size)
            yield computes("average_pool", [x], np.nanmean(seen, axis=(4, 5)), step + size)


def softmax_cases(rng):
    for shape, offset in itertools.product([(1,), (7, 1), (2, 3, 13), (3, 1009)], (0, 1e3, -1e3)):
        x = floats(rng, *shape) * 5 + offset
        exponentials = np.exp(x.astype(float) - x.max(axis=-1, keepdims=True))
        yield computes("softmax", [x], exponentials / exponentials.sum(axis=-1, keepdims=True))


def invalid_cases():
    def zeros(*shape, dtype=np.float32):
        return np.zeros(shape, dtype)

    image, plain = zeros(1, 4, 4, 2), (1, 1, 0, 0)
    deep = zeros(1, DEEPEST_INT8 + 1, dtype=np.int8)
    return [
        Case("relu", [zeros(2, 3), zeros(3, 2)], "output has shape [3, 2], expected [2, 3]"),
        Case("relu", [zeros(2, dtype=np.int8), zeros(2)], "input has type S8, expected F32"),
        Case("relu", [Raw((2,)), zeros(2)], "no memory"),
        Case("relu", [Raw((2,), bytes(7)), zeros(2)], "holds 7 bytes, expected 8"),
        Case("softmax", [zeros(3, 0), zeros(3, 0)], "empty"),
        Case("softmax", [Raw(()), Raw(())], "empty"),
        Case("allocate", [Raw((2**32, 2**32 + 1))], "too large"),
        Case("unconfigured", [], "configure()"),
        Case("gemm", [zeros(2, 3), zeros(4, 2), zeros(2, 2)], "3 columns but b has 4 rows"),
        Case("gemm", [zeros(3), zeros(3, 2), zeros(1, 2)], "expected 2 dimensions"),
        Case("gemm", [zeros(1, 1, dtype=np.int8)] * 3, "c has type S8, expected S32"),
        Case("gemm", [deep, deep.T, zeros(1, 1, dtype=np.int32)], "overflow"),
        Case("convolution", [image, zeros(1, 1, 3, 2), image], "2 channels", plain),
        Case("convolution", [image, zeros(1, 1, 2, 2), zeros(3), image], "bias has shape", plain),
        Case("convolution", [image, zeros(5, 1, 2, 2), image], "does not fit", plain),
        Case("convolution", [image, zeros(1, 1, 2, 2), image], "stride", (0, 1, 0, 0)),
        Case("max_pool", [image, image], "larger than its padding", (1, 1, 2, 0, 2, 2)),
        Case("max_pool", [image, image], "expected [1, 2, 2, 2]", (2, 2, 0, 0, 2, 2)),
    ]


@pytest.fixture(scope="module")
def cases():
    rng = np.random.default_rng(0)
    return [*relu_cases(rng), *gemm_cases(rng), *window_cases(rng), *softmax_cases(rng)]


def run_and_check(driver, cases, settings):
    """Check every case in one process, and return what the library says of the machine."""
    unset = dict.fromkeys(["KERNELS_ISA", "KERNELS_NUM_THREADS", "OMP_NUM_THREADS"], "")
    done = driver.run(env=unset | settings, stdin=b"".join(case.request() for case in cases))
    assert done.returncode == 0, done.stderr
    replies = io.BytesIO(done.stdout)
    machine = dict(pair.split("=") for pair in replies.readline().decode().split())
    for case in cases:
        status = replies.readline().decode()
        if isinstance(case.expected, str):
            assert status.startswith("error: "), case
            assert case.expected in status, case
            continue
        assert status == "ok\n", case
        output = case.tensors[-1]
        actual = np.frombuffer(replies.read(output.nbytes), output.dtype).reshape(output.shape)
        if output.dtype == np.int32 or case.operation in ("relu", "max_pool"):
            np.testing.assert_array_equal(actual, case.expected, err_msg=str(case))
        else:
            atol = 0 if case.operation == "softmax" else 2e-5
            np.testing.assert_allclose(actual, case.expected, 1e-5, atol, err_msg=str(case))
    assert replies.read() == b""
    return machine


def native_kernels():
    features = set(Path("/proc/cpuinfo").read_text().split())
    if platform.machine() == "aarch64":
        return "neon", "dotprod" if "asimddp" in features else "neon"
    return ("avx2", "avx2") if {"avx2", "fma"} <= features else ("portable", "portable")


@pytest.mark.parametrize("threads", ["1", "3"])
@pytest.mark.parametrize(
    ("target", "isa", "f32", "s8"),
    [
        ("native", "", *native_kernels()),
        ("native", "portable", "portable", "portable"),
        ("rpi4", "", "neon", "neon"),
        ("rpi5", "", "neon", "dotprod"),
    ],
)
def test_kernels_match_numpy(staged, cases, target, isa, f32, s8, threads):
    settings = {"KERNELS_ISA": isa, "KERNELS_NUM_THREADS": threads}
    machine = run_and_check(staged(DRIVER, target), cases, settings)
    assert [machine[key] for key in ("relu", "f32", "s8", "threads")] == [f32, f32, s8, threads]


@pytest.mark.parametrize(("target", "isa"), [("rpi5", "neon"), ("rpi4", "dotprod")])
def test_the_isa_setting_lowers_the_level_but_never_raises_it(staged, target, isa):
    assert run_and_check(staged(DRIVER, target), [], {"KERNELS_ISA": isa})["s8"] == "neon"


@pytest.mark.parametrize("target", ["native", "rpi4"])
@pytest.mark.parametrize(("reported", "used"), [("0", "262144"), ("-1", "262144"), ("64", "64")])
def test_one_cpu_with_an_unknown_or_tiny_cache(staged, cases, target, reported, used):
    settings = {"DRIVER_ONE_CPU": "1", "DRIVER_L2_BYTES": reported}
    machine = run_and_check(staged(DRIVER, target), cases, settings)
    assert (machine["cpus"], machine["threads"], machine["l2"]) == ("1", "1", used)


@pytest.mark.parametrize(
    ("settings", "threads"),
    [
        ({"OMP_NUM_THREADS": "5,2"}, "5"),
        ({"OMP_NUM_THREADS": "5", "KERNELS_NUM_THREADS": "3"}, "3"),
        ({"KERNELS_NUM_THREADS": "3", "DRIVER_SET_THREADS": "7"}, "7"),
        ({"OMP_NUM_THREADS": "5", "KERNELS_NUM_THREADS": "many"}, "5"),
        ({"KERNELS_NUM_THREADS": "-2"}, "1"),
        ({"KERNELS_NUM_THREADS": "99999999999"}, "256"),
    ],
)
def test_thread_count_settings(staged, settings, threads):
    machine = run_and_check(staged(DRIVER, "native"), [], settings | {"DRIVER_ONE_CPU": "1"})
    assert machine["threads"] == threads


@pytest.mark.parametrize("target", ["native", "rpi4", "rpi5"])
def test_invalid_arguments_give_a_status(staged, target):
    run_and_check(staged(DRIVER, target), invalid_cases(), {})
