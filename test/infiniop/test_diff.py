import pytest
import torch

from scripts.capi import Layout
from support import Buffer, Case, assert_same_bits, each, fails, strides_in_order

CASES = [
    Case("rows", (40, 301)),
    Case("columns of padded rows", (30, 70), strides=(75, 1), offset=1, axis=0),
    Case("middle axis", (3, 7, 40), axis=-2),
    Case("one element is left", (6,)),
    Case("no rows", (0, 9)),
]


@each(CASES, [torch.bfloat16, torch.float32])
@pytest.mark.parametrize("n", [1, 2, 5])
def test_rounds_each_pass(main_device, case, dtype, n):
    x = case.input(dtype)
    want = torch.diff(x.read(), n, case.axis)
    y = Buffer(dtype, want.shape, strides_in_order(want.shape, padding=n - 1))
    main_device.run("Diff", [y], [x], [case.axis, n])
    assert_same_bits(y, want)


@each(dtypes=[torch.float16, torch.float64])
def test_dtypes(main_device, dtype):
    x, y = CASES[0].input(dtype), Buffer(dtype, (40, 298))
    main_device.run("Diff", [y], [x], [1, 3])
    assert_same_bits(y, torch.diff(x.read(), 3))


def test_refusals(main_device):
    x = Layout(torch.float32, (3,))
    with fails("BAD_PARAM", "n is 0"):
        main_device.create("Diff", x, x, 0, 0)
    with fails("BAD_TENSOR_SHAPE", "need more than n = 3 elements"):
        main_device.create("Diff", Layout(torch.float32, (0,)), x, 0, 3)
    with fails("BAD_TENSOR_SHAPE", "y is [3]"):
        main_device.create("Diff", x, x, 0, 1)
