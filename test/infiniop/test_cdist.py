import math

import pytest
import torch

from scripts.capi import Layout
from support import FLOATS, Buffer, Case, each, fails, normal
from support.reduction import USUAL, check_cdist

SHAPES = {  # Of x1, x2 and y
    "few rows": ((3, 20), (5, 20), (3, 5)),
    "one long pair": ((1, 40_000), (1, 40_000), (1, 1)),
    "no coordinates": ((20, 0), (20, 0), (20, 20)),
    "no rows": ((0, 3), (20, 3), (0, 20)),
    "ragged tiles": ((67, 70), (259, 70), (67, 259)),
    "batches": ((2, 33, 3), (2, 17, 3), (2, 33, 17)),
    "shared inputs": ((33, 5), (1, 17, 5), (3, 33, 17)),
    "one shared input of few rows": ((2, 3, 9), (4, 9), (2, 3, 4)),
}


@each(SHAPES, USUAL)
def test_matches_pytorch(main_device, case, dtype):
    a, b, y = SHAPES[case]
    check_cdist(main_device, Buffer(dtype, y), Case("", a).input(dtype), Case("", b).input(dtype), 2)


@pytest.mark.parametrize("p", [0, 0.5, 1, 3, math.inf])
@pytest.mark.parametrize("rows", [3, 40])
def test_any_p(main_device, p, rows):
    x = Buffer.of(torch.randint(3, (rows, 19)).float())
    check_cdist(main_device, Buffer(torch.float32, (rows, rows)), x, x, p)


@each(dtypes=FLOATS)
@pytest.mark.parametrize("strides", [(25, 1), (1, 40), (1, 1), (0, 2), (-19, 1)], ids=str)
def test_any_strides(device, dtype, strides):
    a, b = (Case("", (40, 19), s).input(dtype) for s in (strides, None))
    check_cdist(device, Buffer(dtype, (40, 40), (1, 41)), a, b, 2)


@each(dtypes=USUAL)
def test_enough_pairs_for_the_largest_tiles(main_device, dtype):
    a, b = (Case("", shape).input(dtype) for shape in ((2, 1100, 19), (1157, 19)))
    check_cdist(main_device, Buffer(dtype, (2, 1100, 1157)), a, b, 2)


def test_nearby_points_keep_their_precision(main_device):
    a, b = (Case("", (40, 19), values=normal(1000, 0.01)).input(torch.float32) for _ in range(2))
    check_cdist(main_device, Buffer(torch.float32, (40, 40)), a, b, 2)


def test_says_which_argument_is_wrong(main_device):
    x, y = Layout(torch.float32, (3, 4)), Layout(torch.float32, (3, 3))
    with fails("BAD_PARAM", "p is -1"):
        main_device.create("Cdist", y, x, x, -1)
    for wrong in ((3, 5), (2, 4), (2, 3, 4)):
        with fails("BAD_TENSOR_SHAPE", f"x2 is {list(wrong)}"):
            main_device.create("Cdist", y, x, Layout(torch.float32, wrong), 2)
