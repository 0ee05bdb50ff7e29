import pytest
import torch
import torch.nn.functional as F

from scripts.capi import Layout
from support import Case, each, fails
from support.reduction import MEAN, NONE, SUM, USUAL, check_loss, companion


@each(dtypes=USUAL)
@pytest.mark.parametrize("reduction", [NONE, MEAN, SUM])
@pytest.mark.parametrize("beta", [0, 0.125, 1.5])
def test_matches_pytorch(main_device, dtype, reduction, beta):
    x = Case("", (7, 301)).input(dtype)
    target = companion(x, torch.where(torch.rand(x.shape) < 0.2, x.double(), torch.randn(x.shape)))
    losses = F.smooth_l1_loss(x.double(), target.double(), reduction="none", beta=beta)
    check_loss(main_device, "SmoothL1Loss", [x, target], [beta], reduction, losses)


def test_beta_is_not_negative(main_device):
    with fails("BAD_PARAM", "beta is -1"):
        main_device.create("SmoothL1Loss", *[Layout(torch.float32, (3,))] * 3, -1, NONE)
