import math

import pytest
import torch

from support import Case, constant, each
from support.reduction import MEAN, NONE, SUM, USUAL, WHOLES, check_hinge, companion


def targets(shape):
    """Not only 1 and -1."""
    return torch.tensor([1, -1, 0.5, -0.5, 0])[torch.randint(5, shape)]


@each(WHOLES, USUAL)
def test_matches_pytorch(main_device, case, dtype):
    x = case.input(dtype)
    check_hinge(main_device, x, companion(x, targets), MEAN)


@pytest.mark.parametrize("reduction", [NONE, SUM])
@pytest.mark.parametrize("first", [0.5, math.nan])
def test_other_reductions(main_device, reduction, first):
    x = Case("", (50, 3), values=constant([first, 2, -2])).input(torch.float32)
    check_hinge(main_device, x, companion(x, targets), reduction)
