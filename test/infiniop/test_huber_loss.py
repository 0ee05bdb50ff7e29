import math

import pytest
import torch

from scripts.capi import Layout
from support import Case, constant, each, fails
from support.reduction import MEAN, NONE, SUM, USUAL, WHOLES, check_huber, companion


@each([*WHOLES, Case("NaN", (2, 2), values=constant([1, math.nan]))], USUAL)
@pytest.mark.parametrize("reduction", [NONE, MEAN, SUM])
def test_matches_pytorch(main_device, case, dtype, reduction):
    x = case.input(dtype)
    check_huber(main_device, x, companion(x), reduction)


def test_says_which_argument_is_wrong(main_device):
    x, one = Layout(torch.float32, (3, 4)), Layout(torch.float32, (1, 1))
    main_device.create("HuberLoss", one, x, x, 1, MEAN)
    with fails("BAD_TENSOR_SHAPE", "output is [1, 1]"):
        main_device.create("HuberLoss", one, x, x, 1, NONE)
    with fails("BAD_TENSOR_SHAPE", "target is [1, 1]"):
        main_device.create("HuberLoss", one, x, one, 1, MEAN)
    with fails("BAD_PARAM", "delta is 0"):
        main_device.create("HuberLoss", x, x, x, 0, NONE)
    with fails("BAD_PARAM", "reduction is -1"):
        main_device.create("HuberLoss", x, x, x, 1, -1)
