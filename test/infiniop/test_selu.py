import torch.nn.functional as F

from support.formulas import FormulaTests


class TestSelu(FormulaTests):
    name = "Selu"
    reference = F.selu
