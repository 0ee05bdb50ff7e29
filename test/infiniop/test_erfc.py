import torch

from support.formulas import FormulaTests


class TestErfc(FormulaTests):
    name = "Erfc"
    reference = torch.erfc
