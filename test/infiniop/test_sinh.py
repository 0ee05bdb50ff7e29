import torch

from support.formulas import FormulaTests


def reference(x):
    """torch.sinh overflows with e^x, which is before the result does."""
    half = (x.abs() / 2).exp()
    return torch.where(x.abs() > 700, half * (half / 2) * x.sign(), x.sinh())


class TestSinh(FormulaTests):
    name = "Sinh"
    reference = reference
    keeps_zeros_sign = True

    def test_overflows_no_sooner_than_it_must(self, main_device):
        self.check_values(main_device, torch.tensor([89.4, -89.4, 89.5]))
        self.check_values(main_device, torch.tensor([710.4, -710.4, 710.5], dtype=torch.float64))
