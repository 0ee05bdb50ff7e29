import math

import pytest
import torch

from scripts.capi import Layout
from support import Buffer, assert_within_ulps, each, fails
from support.reduction import USUAL, WHOLES, check_dist, companion


@each(WHOLES, USUAL)
def test_matches_pytorch(main_device, case, dtype):
    x = case.input(dtype)
    check_dist(main_device, x, companion(x), 2)


@pytest.mark.parametrize("p", [0, 0.5, 1, 3, -1, math.inf, -math.inf])
@pytest.mark.parametrize("special", [1, 0, math.inf, math.nan])
def test_any_p(main_device, p, special):
    values = torch.randn(1003)
    values[[5, 700]] = special
    if p == 0:
        values = values.nan_to_num()
    check_dist(main_device, Buffer.of(values), Buffer.of(torch.zeros(1003)), p)


def test_high_powers_do_not_overflow(main_device):
    a, b, y = Buffer.of(torch.tensor([3e4, -3e4])), Buffer.of(torch.zeros(2)), Buffer(torch.float32, (1,))
    main_device.run("Dist", [y], [a, b], [50])
    assert_within_ulps(y, torch.tensor([3e4 * 2**0.02], dtype=torch.float64), 32)


def test_tiny_differences_are_counted(main_device):
    a, b, y = Buffer.of(torch.tensor([1e-11, 1e-9, 0, -2])), Buffer.of(torch.zeros(4)), Buffer(torch.float32, ())
    main_device.run("Dist", [y], [a, b], [0])
    assert y.read() == 3


def test_says_which_argument_is_wrong(main_device):
    y, x = Layout(torch.float32, ()), Layout(torch.float32, (3, 4))
    with fails("BAD_TENSOR_SHAPE", "x2 is [4]"):
        main_device.create("Dist", y, x, Layout(torch.float32, (4,)), 2)
    with fails("BAD_TENSOR_SHAPE", "y is [3, 4]; need one element"):
        main_device.create("Dist", x, x, x, 2)
    with fails("BAD_PARAM", "p is NaN"):
        main_device.create("Dist", y, x, x, math.nan)
