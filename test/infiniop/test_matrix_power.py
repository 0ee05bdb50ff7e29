import pytest
import torch

from scripts.capi import Layout
from support import Case, assert_within_ulps, each, fails, uniform

CASES = [
    Case("dense", (40, 40), values=uniform(0, 0.05)),
    Case("strided", (8, 8), strides=(1, 1), out_strides=(2, 17), out_offset=1, values=uniform(0, 0.25)),
]


def check(device, case, dtype, n):
    x, y = case.input_and_output(dtype)
    device.run("MatrixPower", [y], [x], [n])
    assert_within_ulps(y, torch.linalg.matrix_power(x.double(), n), 4 * n, scale=0)


@each(CASES, [torch.bfloat16, torch.float32, torch.float64])
@pytest.mark.parametrize("n", [0, 1, 2, 3, 4, 23])
def test_matches_pytorch(main_device, case, dtype, n):
    check(main_device, case, dtype, n)


def test_intermediates_are_not_rounded(main_device):
    check(main_device, CASES[0], torch.float16, 64)


@pytest.mark.parametrize("size", [0, 1])
def test_tiny_matrices(main_device, size):
    for n in (0, 5):
        check(main_device, Case("tiny", (size, size)), torch.float32, n)


def test_refusals(main_device):
    with fails("BAD_PARAM", "n is -1"):
        main_device.create("MatrixPower", *[Layout(torch.float32, (2, 2))] * 2, -1)
    with fails("BAD_TENSOR_SHAPE", "need a square"):
        main_device.create("MatrixPower", *[Layout(torch.float32, (2, 3))] * 2, 2)
