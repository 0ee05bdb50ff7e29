import torch

from support.formulas import FormulaTests


class TestAsinh(FormulaTests):
    name = "Asinh"
    reference = torch.asinh
    keeps_zeros_sign = True
