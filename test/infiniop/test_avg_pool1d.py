import math
from functools import partial

import pytest
import torch

from support import (
    FLOATS,
    Buffer,
    fails,
)
from support.gather import CHANNELS_LAST, DENSE, RAGGED, STEPPED, Row, check_blends, f32, pooled, table

# The settings are the kernel, the stride and the padding.
ROWS = [
    Row("3 by 2", (3, 7, 101), (3, 2, 1)),
    Row("a moving average", (2, 2, 1200), (5, 1, 2), RAGGED, RAGGED),
    Row("a stride of 0 is the kernel", (2, 3, 50), (4, 0, 0)),
    Row("gaps between windows", (2, 3, 9000), (2, 700, 1)),
    Row("only a stride", (2, 3, 50), (1, 3, 0)),
    Row("windows wholly in the padding", (2, 3, 6), (2, 1, 5)),
    Row("long windows that overlap", (1, 3, 400), (100, 7, 150)),
    Row("overlapping windows in parts", (1, 2, 5000), (4500, 300, 10), STEPPED),
    Row("a kernel longer than the input", (2, 3, 4), (3001, 1, 1500)),
    Row("channels last", (2, 33, 20), (3, 2, 1), CHANNELS_LAST, CHANNELS_LAST),
    Row("nothing but padding", (2, 3, 0), (2, 1, 2)),
]


@table(ROWS, FLOATS)
def test_matches_pytorch(main_device, row, dtype):
    kernel, stride, padding = row.settings
    pool = partial(pooled, kernel=[kernel], stride=[stride or kernel], padding=[padding])
    check_blends(main_device, "AvgPool1d", row.numbers(dtype), row.y.buffer, pool, row.settings)


@pytest.mark.parametrize("kernel", [3, 40])
def test_nan_stays_in_its_windows(device, kernel):
    values = torch.randn(1, 2, 200)
    values[..., [0, 77, 199]] = torch.tensor([math.inf, math.nan, -math.inf])
    pool = partial(pooled, kernel=[kernel], stride=[2], padding=[1])
    check_blends(device, "AvgPool1d", Buffer.of(values), DENSE.buffer, pool, [kernel, 2, 1])


def test_refusals(main_device):
    create = partial(main_device.create, "AvgPool1d", f32(1, 2, 4), f32(1, 2, 8))
    with fails("BAD_PARAM", "the kernel size is 0"):
        create(0, 1, 0)
    with fails("BAD_PARAM", "size 11", "does not fit"):
        create(11, 1, 1)
    with fails("BAD_PARAM", "overflows"):
        create(2, 2, 2**62)
    with fails("BAD_TENSOR_SHAPE", "needs [1, 2, 7]"):
        create(2, 1, 0)
