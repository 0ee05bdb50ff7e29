import torch

from support.formulas import FormulaTests


class TestErf(FormulaTests):
    name = "Erf"
    reference = torch.erf
    keeps_zeros_sign = True
