import pytest
import torch

from scripts.capi import Layout
from support import FLOATS, assert_within_ulps, each, fails
from support.rows import WIDTHS, check_batch_invariance
from support.softmax import CASES, softmax, softmax_ulps


@each(CASES, FLOATS)
def test_matches_pytorch(device, case, dtype):
    x, y = case.input_and_output(dtype)
    want = softmax(x.double(), case.axis)
    device.run("Softmax", [y], [x], [case.axis])
    assert_within_ulps(y, want, softmax_ulps(want), scale=0)


@each(dtypes=[torch.bfloat16, torch.float32])
@pytest.mark.parametrize("width", WIDTHS)
def test_a_row_does_not_depend_on_its_batch(device, dtype, width):
    check_batch_invariance(lambda y, x: device.run("Softmax", [y], [x], [-1]), dtype, width)


def test_refuses_an_axis_out_of_range(main_device):
    x = Layout(torch.float32, (2, 3))
    with fails("BAD_PARAM", "softmax: axis is -3, but x of shape [2, 3] has the axes -2 to 1"):
        main_device.create("Softmax", x, x, -3)
