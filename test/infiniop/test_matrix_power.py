import pytest
import torch

from scripts.capi import Layout
from support import Case, assert_within_ulps, constant, each, fails, uniform

CASES = [
    Case("dense", (40, 40), values=uniform(0, 0.05)),
    Case("strided", (8, 8), strides=(1, 1), out_strides=(2, 17), out_offset=1, values=uniform(0, 0.25)),
]
HALVES = [
    Case("an odd side", (67, 67), values=uniform(0, 0.03)),
    Case("off alignment", (40, 40), offset=1, out_offset=1, values=uniform(0, 0.05)),
    Case("whole tiles, fewer steps than warps", (64, 64), values=uniform(0, 0.03)),
    Case("whole tiles", (192, 192), values=uniform(0, 0.01)),
    Case("large", (260, 260), values=uniform(0, 0.008)),
]


def check(device, case, dtype, n):
    x, y = case.input_and_output(dtype)
    device.run("MatrixPower", [y], [x], [n])
    assert_within_ulps(y, torch.linalg.matrix_power(x.double(), n), 4 * n, scale=0)


@each(CASES, [torch.bfloat16, torch.float32, torch.float64])
@pytest.mark.parametrize("n", [0, 1, 2, 3, 4, 23])
def test_matches_pytorch(main_device, case, dtype, n):
    check(main_device, case, dtype, n)


@each(HALVES, [torch.bfloat16])
def test_layouts_of_16_bit_types(device, case, dtype):
    check(device, case, dtype, 5)


@pytest.mark.parametrize("n", [64, 65])
@pytest.mark.parametrize("side", [40, 512])
def test_intermediates_are_not_rounded(main_device, side, n):
    x, y = Case("", (side, side), values=uniform(0, 2 / side)).input_and_output(torch.float16)
    main_device.run("MatrixPower", [y], [x], [n])
    assert_within_ulps(y, torch.linalg.matrix_power(x.double(), n), 1, scale=0)


def test_an_overflow_is_infinite(main_device):
    x, y = Case("", (8, 8), values=constant(1e30)).input_and_output(torch.bfloat16)
    main_device.run("MatrixPower", [y], [x], [5])
    assert y.read().isposinf().all()


@pytest.mark.parametrize("size", [0, 1])
def test_tiny_matrices(main_device, size):
    for n in (0, 5):
        check(main_device, Case("tiny", (size, size)), torch.float32, n)


def test_refusals(main_device):
    with fails("BAD_PARAM", "n is -1"):
        main_device.create("MatrixPower", *[Layout(torch.float32, (2, 2))] * 2, -1)
    with fails("BAD_TENSOR_SHAPE", "need a square"):
        main_device.create("MatrixPower", *[Layout(torch.float32, (2, 3))] * 2, 2)
