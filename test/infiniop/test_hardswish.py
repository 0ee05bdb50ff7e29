import torch
import torch.nn.functional as F

from support.elementwise import assert_matches_pytorch_tightly
from support.formulas import FormulaTests


def reference(x):
    """PyTorch's product overflows for the largest values, and is NaN at -infinity."""
    return torch.where(x > 3, x, F.hardswish(x.clamp(min=-3)))


class TestHardSwish(FormulaTests):
    name = "HardSwish"
    reference = reference


def test_f32_is_within_1e_7_of_pytorch(real_device):
    assert_matches_pytorch_tightly(real_device, "HardSwish", F.hardswish)
