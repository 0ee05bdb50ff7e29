import torch

from support.formulas import FormulaTests


class TestRelu(FormulaTests):
    name = "Relu"
    reference = torch.relu
