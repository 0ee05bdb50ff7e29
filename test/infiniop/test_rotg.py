import math

import torch

from support import FLOATS, Buffer, assert_within_ulps, each
from support.blas import run, scalar

CASES = [  # (a, b), and then (r, z, c, s)
    ((0, 0), (0, 0, 1, 0)),
    ((-2, 0), (-2, 0, 1, 0)),
    ((0, -2), (-2, 1, 0, 1)),
    ((-4, 3), (-5, -0.6, 0.8, -0.6)),
    ((3, -4), (-5, -1 / 0.6, -0.6, 0.8)),
    ((-1, 1), (2**0.5, -(2**0.5), -(0.5**0.5), 0.5**0.5)),
]


def check(device, dtype, given, want):
    tensors = [*(scalar(dtype, value, (1,)) for value in given), Buffer(dtype, ()), Buffer(dtype, ())]
    run(device, "Rotg", tensors, tensors)
    assert_within_ulps(torch.cat([t.read().flatten() for t in tensors]), torch.tensor(want, dtype=torch.float64), 2)


@each(CASES, FLOATS)
def test_each_case(main_device, case, dtype):
    check(main_device, dtype, *case)


@each(dtypes=FLOATS)
def test_extreme_magnitudes(main_device, dtype):
    large, small = 2.0 ** (math.frexp(torch.finfo(dtype).max)[1] - 3), torch.finfo(dtype).tiny
    check(main_device, dtype, (4 * large, 3 * large), (5 * large, 0.6, 0.8, 0.6))
    check(main_device, dtype, (small, large), (large, 1, 0, 1))
