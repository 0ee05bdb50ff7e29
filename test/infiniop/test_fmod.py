import numpy
import torch

from support import each
from support.formulas import FormulaTests


def reference(a, b):
    """PyTorch's vectorised fmod gives NaN where the quotient overflows."""
    with numpy.errstate(all="ignore"):
        return torch.as_tensor(numpy.fmod(a.numpy(), b.numpy()))


class TestFmod(FormulaTests):
    name = "Fmod"
    reference = reference
    inputs = 2

    @each(dtypes=[torch.float32, torch.float64])
    def test_quotients_that_round_to_a_whole_number(self, main_device, dtype):
        b = torch.randn(20_000, dtype=dtype)
        self.check_values(main_device, b * torch.randint(-100_000, 100_000, b.shape), b)
