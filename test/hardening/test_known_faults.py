"""The smallest inputs that show faults which tensor libraries have shipped. The operators' tables have their kinds."""

import math
import os

import pytest
import torch

from scripts import capi
from support import Buffer, assert_same_bits, constant, process

F16, BF16, F32 = torch.float16, torch.bfloat16, torch.float32
NAN, INF = math.nan, math.inf


def given(values, dtype=F32, strides=None):
    return Buffer.of(torch.tensor(values, dtype=torch.float64).to(dtype), strides)


def assert_is(buffer, want):
    tolerance = max(1e-6, torch.finfo(buffer.dtype).eps)
    torch.testing.assert_close(buffer.double(), torch.tensor(want).double(), rtol=tolerance, atol=1e-30, equal_nan=True)


@pytest.mark.parametrize(
    ("name", "scalars", "x", "want"),
    [
        ("Softmax", [0], [95, 96], [0.26894142, 0.73105858]),
        ("Softplus", [1, 20], [120], [120]),
        ("GeluTanh", [], [20], [20]),
        ("Silu", [], [-120], [0]),
        ("Softmax", [0], [-INF] * 3, [NAN] * 3),
        ("Softmax", [0], [-INF] * 4096 + [0, 0], [0] * 4096 + [0.5, 0.5]),
        ("Softmax", [0], [1, NAN, 2], [NAN] * 3),
        ("Relu", [], [1, 1, NAN, *[1] * 15, NAN], [1, 1, NAN, *[1] * 15, NAN]),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_large_exponents_and_special_values(device, name, scalars, x, want):
    device.run(name, [y := Buffer(F32, (len(x),))], [given(x)], scalars)
    assert_is(y, want)


def test_squares_beyond_f16(device):
    device.run("RMSNorm", [y := Buffer(F16, (1, 2))], [given([[300, -400]], F16), given([1, 1], F16)], [1e-6])
    assert_is(y, [[0.8485281, -1.1313708]])


def test_a_product_with_beta_0_ignores_its_output(device):
    device.run("Gemm", [c := given([[NAN, INF]])], [given([[1, 2]]), given([[3, 4], [5, 6]])], run=[1, 0])
    assert_is(c, [[13, 16]])


def test_the_stride_of_a_single_row_means_nothing(device):
    a, b = given([[1, 2, 3]], strides=(0, 1)), given([[1, 1]] * 3)
    device.run("Gemm", [c := Buffer(F32, (1, 2))], [a, b], run=[1, 0])
    assert_is(c, [[6, 6]])


def test_winners_are_distinct_among_infinities(device):
    values, indices, settings = Buffer(F32, (3,)), Buffer(torch.int32, (3,)), (3, 0, True, True)
    device.run("TopK", [values, indices], [given([-INF, 5, -INF, -INF])], settings, settings)
    assert indices.read().tolist() == [1, 0, 2]


def test_a_banned_token_is_never_drawn(device):
    device.run(
        "RandomSample", [token := Buffer(torch.int32, ())], [given([0, -INF, 0, -INF])], run=[0.99999994, 1, 4, 1]
    )
    assert token.read() == 2


def test_a_position_does_not_pass_through_16_bits(device):
    sin = Buffer.of((torch.arange(1003) == 1001).to(BF16)[:, None])
    inputs = [given([[[1, 2]]], BF16), given([1001], torch.int32), sin, Buffer.of(1 - sin.read())]
    device.run("RoPE", [y := Buffer(BF16, (1, 1, 2))], inputs, [0])
    assert_is(y, [[[-2, 1]]])


def test_unused_slots_of_a_page_are_not_read(device):
    k, v = torch.full((2, 1, 1, 16, 64), NAN, dtype=F16)
    k[:, :, :3], v[:, :, :3] = 0, 1
    q, table, length = Buffer(F16, (1, 1, 64), values=constant(1)), given([[0]], torch.int32), given([3], torch.int32)
    device.run(
        "PagedAttention", [out := Buffer(F16, (1, 1, 64))], [q, Buffer.of(k), Buffer.of(v), table, length, None], [1.0]
    )
    assert_same_bits(out, q)


@pytest.mark.parametrize("n", [1023, 1024, 1025])
def test_rows_next_to_a_blocks_width_on_every_run(real_device, n):
    x = torch.zeros(n, n, device=real_device.torch)
    softmax, first = capi.TorchOperator(real_device.handle, "CausalSoftmax", [y := torch.empty_like(x), x]), None
    for _ in range(30):
        y.fill_(NAN)
        softmax()
        assert torch.equal(y, first := y.clone() if first is None else first)
    torch.testing.assert_close(y.cpu(), torch.ones(n, n).tril() / torch.arange(1, n + 1)[:, None])


def test_a_missing_vendor_library_is_explained_and_the_cpu_still_works(tmp_path):
    """The loader finds a file of NVRTC's name that has none of its functions."""
    stand_in = tmp_path / "libnvrtc.so.13"
    stand_in.write_bytes((capi.BUILD / "lib/libinfinirt.so").read_bytes())
    code = """
        print(lib.infiniopCreateOfflineHandle(c.byref(c.c_void_p()), 1, b"sm_90"), lib.infiniGetLastError().decode())
        tanh_on_cpu()
    """
    output = process.run(code, LD_LIBRARY_PATH=f"{tmp_path}:{os.environ.get('LD_LIBRARY_PATH', '')}")
    assert output.startswith(f"{capi.CONSTANTS['INFINI_STATUS_DEVICE_NOT_FOUND']} ")
    assert f"{stand_in} is too old: it lacks nvrtc" in output
