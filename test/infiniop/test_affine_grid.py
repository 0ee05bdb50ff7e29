import pytest
import torch
import torch.nn.functional as F

from support import FLOATS, assert_within_ulps, each, fails, normal
from support.gather import BACKWARDS, RAGGED, Placed, Row, f32, table

# The shape is [N, H, W].
ROWS = [
    Row("images", (3, 9, 21)),
    Row("tiles that split a pixel", (2, 3, 1025)),
    Row("a pointer that splits a pixel", (2, 5, 14), None, RAGGED, Placed(offset=1)),
    Row("strided", (2, 5, 14), None, BACKWARDS, RAGGED),
    Row("one row", (2, 1, 7)),
    Row("one column", (2, 7, 1)),
    Row("no images", (0, 4, 4)),
]


def centres(pixels, align_corners):
    return (2 * torch.arange(pixels).double() + 1 - pixels) / (max(pixels - 1, 1) if align_corners else pixels)


def check(device, row, dtype, align_corners):
    n, h, w = row.shape
    theta, grid = row.x.buffer(dtype, (n, 2, 3), normal()), row.y.buffer(dtype, (n, h, w, 2))
    device.run("AffineGrid", [grid], [theta], [align_corners])
    across, down, shift = theta.double()[:, None, None].unbind(-1)
    want = across * centres(w, align_corners)[:, None] + down * centres(h, align_corners)[:, None, None] + shift
    assert_within_ulps(grid, want, 4, scale=across.abs() + down.abs() + shift.abs())
    if min(row.shape) > 1:
        torch.testing.assert_close(want, F.affine_grid(theta.double(), [n, 1, h, w], bool(align_corners)))


@table(ROWS, FLOATS)
@pytest.mark.parametrize("align_corners", [0, 1])
def test_matches_pytorch(main_device, row, dtype, align_corners):
    check(main_device, row, dtype, align_corners)


@each(dtypes=[torch.float16, torch.float64])
def test_on_every_target(device, dtype):
    check(device, ROWS[0], dtype, 0)


def test_refusals(main_device):
    with fails("BAD_TENSOR_SHAPE", "input is [2, 3, 4]", "needs [2, 2, 3]"):
        main_device.create("AffineGrid", f32(2, 4, 4, 2), f32(2, 3, 4), 0)
    with fails("BAD_TENSOR_SHAPE", "need [N, H, W, 2]"):
        main_device.create("AffineGrid", f32(2, 4, 4, 3), f32(2, 2, 3), 0)
