import torch

from support.formulas import FormulaTests


class TestReciprocal(FormulaTests):
    name = "Reciprocal"
    reference = torch.reciprocal
