import torch

from support.formulas import FormulaTests


class TestHypot(FormulaTests):
    name = "Hypot"
    reference = torch.hypot
    inputs = 2
