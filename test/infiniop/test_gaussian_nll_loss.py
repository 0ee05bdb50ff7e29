import pytest
import torch

from scripts.capi import Layout
from support import Case, constant, each, fails, uniform
from support.reduction import MEAN, NONE, SUM, USUAL, WHOLES, check_gaussian, companion


@each(WHOLES, USUAL)
def test_matches_pytorch(main_device, case, dtype):
    x = case.input(dtype)
    check_gaussian(main_device, x, companion(x), companion(x, uniform(0.1, 2)), MEAN)


@pytest.mark.parametrize("reduction", [NONE, SUM])
@pytest.mark.parametrize("full", [False, True])
def test_small_variances_are_raised(main_device, reduction, full):
    x = Case("", (9, 4)).input(torch.float32)
    check_gaussian(main_device, x, companion(x), companion(x, constant([0, -1, 1e-9, 2])), reduction, full)


def test_var_does_not_broadcast(main_device):
    x = Layout(torch.float32, (3, 4))
    with fails("BAD_TENSOR_SHAPE", "var is [3, 1]"):
        main_device.create("GaussianNllLoss", x, x, x, Layout(torch.float32, (3, 1)), 0, 1e-6, NONE)
