import pytest
import torch

from scripts.capi import Layout
from support import Case, each, fails
from support.reduction import MEAN, NONE, ROWS, SUM, USUAL, check_triplet, companion

CASES = [*ROWS, Case("rank 1", (30,)), Case("no features", (3, 0))]


@each(CASES, USUAL)
@pytest.mark.parametrize("reduction", [NONE, MEAN])
def test_matches_pytorch(main_device, case, dtype, reduction):
    x = case.input(dtype)
    check_triplet(main_device, [x, companion(x), companion(x)], reduction)


@pytest.mark.parametrize("p", [1, 2, 3])
@pytest.mark.parametrize("swap", [False, True])
def test_eps_is_added_to_each_difference(main_device, p, swap):
    check_triplet(main_device, [Case("", (40, 50)).input(torch.float32) for _ in range(3)], NONE, p, swap, eps=0.25)


def test_transposed_inputs(main_device):
    check_triplet(main_device, [Case("", (264, 50), (1, 264)).input(torch.float32) for _ in range(3)], SUM)


def test_says_which_argument_is_wrong(main_device):
    x = Layout(torch.float32, (3, 4))
    with fails("BAD_PARAM", "p is 0"):
        main_device.create("TripletMarginLoss", Layout(torch.float32, (3,)), x, x, x, 1, 0, 0, 0, NONE)
    with fails("BAD_TENSOR_SHAPE", "output is [3, 4]", "needs [3]"):
        main_device.create("TripletMarginLoss", x, x, x, x, 1, 2, 0, 0, NONE)
