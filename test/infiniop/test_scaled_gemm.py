import math

import pytest
import torch

from support import Buffer, assert_within_ulps, each, fails
from support.checkpoints import F8
from support.stacks import BLOCKS, backwards, padded, placed, random_stack, scaled_f8

F16, BF16, F32 = torch.float16, torch.bfloat16, torch.float32
# The activations, the weights and the result.
FORMS = {
    "by tensor": ("F8 tensor", "F8 tensor", F16),
    "by row": ("F8 rows", "F8 rows", BF16),
    "by block": ("F8 groups", "F8 blocks", F32),
    "groups by rows": ("F8 groups", "F8 rows", F32),
    "BF16 by blocks": (BF16, "F8 blocks", BF16),
    "F16 by groups": (F16, "F8 groups", F32),
    "router": (BF16, "plain", F32),
    "F16": (F16, "plain", F16),
    "F32": (F32, "plain", F32),
}


def multiply(device, x, weights, x_scales=None, weight_scales=None, bias=None, dtype=F32, place=Buffer.of):
    y = place(torch.full((len(x), len(weights)), math.nan, dtype=dtype))
    device.run("ScaledGemm", [y], placed([x, weights, x_scales, weight_scales, bias], place))
    return y.read()


def check(device, form, m, n, k, place=Buffer.of):
    of_x, of_weights, dtype = FORMS[form]
    if of_x in BLOCKS:
        x, x_scales, values = scaled_f8((m, k), BLOCKS[of_x])
    else:
        x, x_scales, values = (x := torch.randn(m, k).to(of_x)), None, x.double()
    stack = random_stack(device, of_weights, x.dtype, 1, n, k)
    scales = stack.scales if stack.scales is None else stack.scales[0]
    bias = torch.randn(n).to(F32 if m % 4 == 1 else dtype) if m % 2 else None
    got = multiply(device, x, stack.stored[0], x_scales, scales, bias, dtype, place)
    added, weights = 0 if bias is None else bias.double(), stack.values[0]
    assert_within_ulps(got, values @ weights.T + added, 12, scale=values.abs() @ weights.abs().T + abs(added))


@each(FORMS)
def test_every_kernel(cpu, case):
    """GEMV, each width of panel, and several blocks of rows, of columns and of K."""
    for shape in ((1, 259, 301), (2, 5, 1), (6, 131, 160), (7, 259, 1157), (21, 9, 3), (45, 130, 256), (401, 50, 70)):
        check(cpu, case, *shape)
    check(cpu, case, 70, 20, 1300)


@each(FORMS)
def test_any_strides(real_device, case):
    for m, place in ((3, backwards), (9, padded)):
        check(real_device, case, m, 140, 270, place)


def test_each_device(main_device):
    check(main_device, "router", 5, 136, 256)


@pytest.mark.large
def test_several_tiles_of_columns(real_device):
    check(real_device, "by block", 2, 600, 4096)


@pytest.mark.parametrize("rows", [1, 8])
@each(dtypes=[BF16, F32])
def test_every_f8_code_is_read_exactly(cpu, rows, dtype):
    codes = torch.arange(256).byte().view(F8).view(256, 1)
    got = multiply(cpu, torch.ones(rows, 1, dtype=dtype), codes)
    torch.testing.assert_close(got, codes.T.float().expand(rows, -1), rtol=0, atol=0, equal_nan=True)


@pytest.mark.parametrize("rows", [2, 9])
def test_what_is_not_finite_stays_in_its_row_or_column(cpu, rows):
    x, weights = torch.rand(rows, 37).to(BF16) + 1, (torch.rand(11, 37) + 1).to(F8)
    x[1, 36], weights.view(torch.uint8)[10, 0] = math.inf, 0xFF
    assert_within_ulps(multiply(cpu, x, weights), x.double() @ weights.double().T, 8)


def test_what_is_refused(real_device):
    y, x, weights, one = Buffer(BF16, (4, 256)), Buffer(F8, (4, 256)), Buffer(F8, (256, 256)), Buffer(F32, ())
    halves = Buffer(BF16, (4, 256)), Buffer(BF16, (256, 256))
    for status, message, tensors in (
        ("BAD_TENSOR_SHAPE", "weight_scales is [4, 4]", (x, weights, None, Buffer(F32, (4, 4)))),
        ("BAD_TENSOR_SHAPE", "weight_scales is [2]", (x, weights, None, Buffer(F32, (2,)))),
        ("BAD_TENSOR_SHAPE", "x_scales is [2, 4]", (x, weights, Buffer(F32, (2, 4)), None)),
        ("BAD_TENSOR_SHAPE", "but weights has 128 inputs", (x, Buffer(F8, (256, 128)), None, None)),
        ("BAD_TENSOR_DTYPE", "weights is BF16", (x, halves[1], None, None)),
        ("BAD_TENSOR_DTYPE", "x_scales is given, but x is BF16", (*halves, one, None)),
        ("BAD_TENSOR_DTYPE", "weight_scales is given, but weights is BF16", (*halves, None, one)),
    ):
        with fails(status, message):
            real_device.create("ScaledGemm", y, *tensors, None)
