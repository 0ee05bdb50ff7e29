from functools import partial

import pytest
import torch
import torch.nn.functional as F

from support import FLOATS, fails
from support.gather import BACKWARDS, CHANNELS_LAST, RAGGED, STEPPED, Row, check_blends, f32, linear, table

ROWS = [
    Row("doubling", (2, 5, 7, 21), (14, 42)),
    Row("uneven", (3, 2, 9, 26), (20, 87), RAGGED, RAGGED),
    Row("halving", (2, 2, 12, 90), (6, 47)),
    Row("shrinking a lot", (1, 2, 30, 5000), (4, 23)),
    Row("rank 3 resizes two axes", (3, 2, 700), (3, 1501)),
    Row("rank 2", (5, 6), (11, 40), STEPPED, STEPPED),
    Row("from one pixel", (2, 3, 1, 1), (5, 19)),
    Row("to one pixel", (2, 3, 6, 5), (1, 1)),
    Row("only the height", (2, 3, 4, 19), (9, 19), BACKWARDS),
    Row("channels last", (2, 24, 3, 4), (6, 9), CHANNELS_LAST, CHANNELS_LAST),
    Row("no images", (0, 3, 4, 5), (8, 9)),
]


def check(device, row, dtype, align_corners):
    resize = partial(linear, size=row.settings, align_corners=align_corners)
    check_blends(device, "UpsampleBilinear", row.numbers(dtype), row.y.buffer, resize, [align_corners])


@table(ROWS, FLOATS)
@pytest.mark.parametrize("align_corners", [0, 7])
def test_blends_exact_positions(main_device, row, dtype, align_corners):
    check(main_device, row, dtype, align_corners)


def test_on_every_target(device):
    for row in ROWS[:4]:
        check(device, row, torch.float32, 0)


@pytest.mark.parametrize("align_corners", [False, True])
def test_the_oracle_is_pytorchs(align_corners):
    for row in ROWS[:-1]:
        x = torch.randn(1, 2, *row.shape[-2:], dtype=torch.float64)
        want = F.interpolate(x, row.settings, mode="bilinear", align_corners=align_corners)
        torch.testing.assert_close(linear(x, row.settings, align_corners), want, rtol=0, atol=1e-10)


def test_refusals(main_device):
    with fails("BAD_TENSOR_SHAPE", "needs [3, 8, 8]"):
        main_device.create("UpsampleBilinear", f32(2, 8, 8), f32(3, 4, 4), 0)
    with fails("BAD_TENSOR_SHAPE", "cannot be empty"):
        main_device.create("UpsampleBilinear", f32(4, 4), f32(2, 0), 0)
