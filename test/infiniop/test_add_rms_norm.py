import pytest
import torch

from scripts.capi import Layout
from support import FLOATS, HALVES, Buffer, Case, assert_within_ulps, each, fails, normal
from support.rows import ROWS, rms_norm


def check(device, y, residual, a, b, weight):
    total = a.double() + b.double()
    device.run("AddRMSNorm", [y, residual], [a, b, weight], [1e-5])
    assert_within_ulps(residual, total, 0)
    assert_within_ulps(y, rms_norm(total, weight.double(), 1e-5), 7, scale=0)


@each(ROWS, FLOATS)
def test_matches_pytorch(device, case, dtype):
    a, y = case.input_and_output(dtype)
    b = Buffer(dtype, case.shape, values=normal())
    residual = b if case.in_place else Buffer(dtype, case.shape)
    check(device, y, residual, a, b, Buffer(dtype, case.shape[-1:], values=normal()))


@each(dtypes=HALVES)
@pytest.mark.parametrize("weight_dtype", [*HALVES, torch.float32], ids=str)
def test_small_inputs_with_any_weight_type(device, dtype, weight_dtype):
    a, b = (Buffer(dtype, (9, 771), values=normal(0, 0.01)) for _ in range(2))
    check(device, a, b, a, b, Buffer(weight_dtype, (771,), values=normal()))


@each([Case("dense", (5, 203)), Case("a goes through the workspace", (5, 203), strides=(1, 5))])
def test_outputs_cross_over_the_inputs(device, case):
    a, b = case.input(torch.float32), Buffer(torch.float32, case.shape, values=normal())
    check(device, b, a, a, b, Buffer(torch.float32, (203,), values=normal()))


def test_needs_the_residual(main_device):
    x = Layout(torch.float32, (2, 8))
    with fails("BAD_PARAM", "residual_out is NULL"):
        main_device.create("AddRMSNorm", x, None, x, x, Layout(torch.float32, (8,)), 1e-5)
