import pytest
import torch

from scripts.capi import Layout
from support import FLOATS, HALVES, Buffer, Case, assert_within_ulps, each, fails, normal, uniform
from support.rows import ROWS, WIDTHS, check_batch_invariance, rms_norm

CASES = [
    *ROWS,
    Case("squares overflow F16", (2, 768), values=uniform(-6e4, 6e4)),
    Case("epsilon matters", (2, 768), values=normal(0, 1e-3)),
]


def check(device, x, y, w):
    want = rms_norm(x.double(), w.double(), 1e-6)
    device.run("RMSNorm", [y], [x, w], [1e-6])
    assert_within_ulps(y, want, 6, scale=0)


@each(CASES, FLOATS)
def test_matches_pytorch(device, case, dtype):
    check(device, *case.input_and_output(dtype), Buffer(dtype, case.shape[-1:], values=normal()))


@each(dtypes=HALVES)
@pytest.mark.parametrize("weight_dtype", [*HALVES, torch.float32], ids=str)
@pytest.mark.parametrize(("stride", "offset"), [(1, 0), (1, 1), (3, 0)])
def test_weights_of_any_type_and_layout(device, dtype, weight_dtype, stride, offset):
    x, y = Case("", (9, 771)).input_and_output(dtype)
    check(device, x, y, Buffer(weight_dtype, (771,), (stride,), offset, normal()))


def test_rounding_keeps_nan(device):
    """Adding a rounding bias to these two patterns would give infinity and -0."""
    w = Buffer.of(torch.tensor([0x7F800100, 0x7FFFFFFF] * 20, dtype=torch.int32).view(torch.float32))
    y = Buffer(torch.bfloat16, (40,))
    device.run("RMSNorm", [y], [Buffer.of(torch.ones(40, dtype=torch.bfloat16)), w], [0])
    assert y.read().isnan().all()


@each(dtypes=[torch.bfloat16, torch.float32])
@pytest.mark.parametrize("width", WIDTHS)
def test_a_row_does_not_depend_on_its_batch(device, dtype, width):
    w = Buffer(dtype, (width,), values=normal())
    check_batch_invariance(lambda y, x: device.run("RMSNorm", [y], [x, w], [1e-6]), dtype, width)


def test_says_which_argument_is_wrong(main_device):
    x = Layout(torch.float32, (8, 4096))
    with fails("BAD_TENSOR_SHAPE", "rms_norm: w is [4095], but x of shape [8, 4096] needs [4096]"):
        main_device.create("RMSNorm", x, x, Layout(torch.float32, (4095,)), 1e-6)
    with fails("BAD_TENSOR_DTYPE", "w is F16; need F32"):
        main_device.create("RMSNorm", x, x, Layout(torch.float16, (4096,)), 1e-6)
    with fails("BAD_TENSOR_SHAPE", "x is []; need rank 1 or more"):
        main_device.create("RMSNorm", *[Layout(torch.float32, ())] * 3, 1e-6)
    with fails("BAD_PARAM", "epsilon is -1"):
        main_device.create("RMSNorm", x, x, Layout(torch.float32, (4096,)), -1)
