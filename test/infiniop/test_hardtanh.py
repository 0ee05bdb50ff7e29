import torch

from support.formulas import FormulaTests, special_values


class TestHardTanh(FormulaTests):
    name = "HardTanh"
    reference = torch.clamp
    create = (-2.5, 6.03125)

    def test_max_val_wins_if_the_bounds_cross(self, main_device):
        self.create = (1, -1)
        self.check_values(main_device, special_values(torch.float32))
