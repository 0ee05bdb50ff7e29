import math

import torch

from support import Buffer, assert_same_bits, assert_within_ulps, each
from support.blas import BACKWARDS, run, scalar
from support.reduction import USUAL, VECTORS


@each([*VECTORS, BACKWARDS], USUAL)
def test_is_one_rounded_product(main_device, case, dtype):
    x, alpha = case.input(dtype), scalar(dtype, 1.7, (1,))
    want = (alpha.double() * x.double()).to(dtype)
    run(main_device, "Scal", [alpha, x], [x])
    assert_same_bits(x, want)


def test_zero_keeps_nan(main_device):
    x = Buffer.of(torch.tensor([math.nan, math.inf, 2]))
    run(main_device, "Scal", [scalar(x.dtype, 0), x], [x])
    assert_within_ulps(x, torch.tensor([math.nan, math.nan, 0], dtype=torch.float64), 0)
