import math

import pytest
import torch
import torch.nn.functional as F

from support import (
    FLOATS,
    fails,
    normal,
)
from support.gather import ADAPTIVE_ROWS, f32, table


def check(device, row, x):
    want = F.adaptive_max_pool1d(x.double(), row.settings)
    y = row.y.buffer(x.dtype, want.shape)
    device.run("AdaptiveMaxPool1d", [y], [x], [row.settings])
    torch.testing.assert_close(y.double(), want, rtol=0, atol=0, equal_nan=True)


@table(ADAPTIVE_ROWS, FLOATS)
def test_matches_pytorch(main_device, row, dtype):
    check(main_device, row, row.x.buffer(dtype, row.shape, normal(-5)))


@pytest.mark.parametrize("row", ADAPTIVE_ROWS[:9], ids=str)
def test_nan_wins_and_infinities_stay(device, row):
    values = torch.randn(row.shape)
    values[0] = -math.inf
    for value in (math.nan, math.inf):
        values.view(-1)[torch.randint(values.numel(), (5,))] = value
    check(device, row, row.x.buffer(torch.float32, row.shape, values))


def test_refuses_another_output_size(main_device):
    with fails("BAD_TENSOR_SHAPE", "y is [2, 4], but output_size is 3"):
        main_device.create("AdaptiveMaxPool1d", f32(2, 4), f32(2, 8), 3)
