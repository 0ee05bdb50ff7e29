import torch

from support.formulas import FormulaTests


class TestTan(FormulaTests):
    name = "Tan"
    reference = torch.tan
    keeps_zeros_sign = True
