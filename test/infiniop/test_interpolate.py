import ctypes
import math
from functools import partial

import pytest
import torch
import torch.nn.functional as F

from scripts import capi
from support import (
    FLOATS,
    Buffer,
    fails,
)
from support.gather import (
    DENSE,
    RAGGED,
    Row,
    check_blends,
    check_moves,
    f32,
    linear,
    longs,
    nearest,
    table,
)

ROWS = [
    Row("three axes", (2, 3, 3, 5, 9), (7, 4, 22)),
    Row("two axes", (2, 3, 6, 20), (18, 60), RAGGED),
    Row("one axis", (2, 3, 70), (29,)),
]
LINEAR = {1: b"linear", 2: b"bilinear", 3: b"trilinear"}


def scale(factor):
    return capi.array(ctypes.c_double, [factor])


@table(ROWS, FLOATS)
def test_nearest(main_device, row, dtype):
    resize, create = partial(nearest, size=row.settings), [b"nearest", longs(row.settings), None, 1]
    check_moves(main_device, "Interpolate", row.bits(dtype), row.y.buffer, resize, create)


@table(ROWS, FLOATS)
@pytest.mark.parametrize("align_corners", [0, 1])
def test_linear(main_device, row, dtype, align_corners):
    resize = partial(linear, size=row.settings, align_corners=align_corners)
    create = [LINEAR[len(row.settings)], longs(row.settings), None, align_corners]
    check_blends(main_device, "Interpolate", row.numbers(dtype), row.y.buffer, resize, create)


@table(ROWS, FLOATS)
def test_area(main_device, row, dtype):
    resize, create = partial(F.interpolate, size=row.settings, mode="area"), [b"area", longs(row.settings), None, 0]
    check_blends(main_device, "Interpolate", row.numbers(dtype), row.y.buffer, resize, create)


@pytest.mark.parametrize("factor", [1.7, 2, 0.45, math.pi, 1 / 3])
def test_a_scale_factor_spaces_the_samples(main_device, factor):
    x = Buffer.of(torch.randn(1, 2, 5, 9))
    for mode in ("bilinear", "area", "nearest"):
        resize = partial(F.interpolate, scale_factor=factor, mode=mode)
        check_blends(main_device, "Interpolate", x, DENSE.buffer, resize, [mode.encode(), None, scale(factor), 0])


def test_refusals(main_device):
    create, size = partial(main_device.create, "Interpolate", f32(1, 1, 8, 8), f32(1, 1, 4, 4)), longs((8, 8))
    for mode in (b"bicubic", b"linear", None):
        with fails("BAD_PARAM", "mode is"):
            create(mode, size, None, 0)
    for both in ((None, None), (size, scale(2))):
        with fails("BAD_PARAM", "exactly one"):
            create(b"area", *both, 0)
    for factor in (0, math.nan, 1e300):
        with fails("BAD_PARAM", "scale_factor is"):
            create(b"area", None, scale(factor), 0)
    with fails("BAD_TENSOR_SHAPE", "scale_factor need [1, 1, 7, 7]"):
        create(b"area", None, scale(1.99), 0)
    with fails("BAD_TENSOR_SHAPE", "size need [1, 1, 8, 9]"):
        create(b"area", longs((8, 9)), None, 0)
