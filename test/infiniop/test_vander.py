import pytest
import torch

from scripts.capi import Layout
from support import FLOATS, Buffer, Case, assert_within_ulps, constant, each, fails, uniform

# The shape is the output's; the strides and the values are the input's.
CASES = [
    Case("square", (8, 8)),
    Case("tall", (300, 5), strides=(2,)),
    Case("wide", (3, 2500), values=constant([-1.001, 0.999, 1])),
    Case("column-major", (70, 9), out_strides=(1, 73), out_offset=1),
    Case("many powers", (130, 70), values=uniform(-1.1, 1.1)),
    Case("zeroth powers", (4, 3), values=constant([0, -2, torch.inf, torch.nan])),
    Case("no rows", (0, 3)),
]


@each(CASES, FLOATS)
@pytest.mark.parametrize("increasing", [0, 2])
def test_matches_pytorch(main_device, case, dtype, increasing):
    rows, columns = case.shape
    x, y = Buffer(dtype, (rows,), case.strides, values=case.values), case.output(dtype)
    main_device.run("Vander", [y], [x], [0 if rows == columns else columns, increasing])
    assert_within_ulps(y, torch.vander(x.double(), columns, bool(increasing)), columns, scale=0)


def test_a_negative_count_means_a_square(main_device):
    with fails("BAD_TENSOR_SHAPE", "output is [3, 2], but input of shape [3] needs [3, 3]"):
        main_device.create("Vander", Layout(torch.float32, (3, 2)), Layout(torch.float32, (3,)), -2, 0)
