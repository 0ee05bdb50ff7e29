import torch.nn.functional as F

from support.formulas import FormulaTests


class TestRelu6(FormulaTests):
    name = "Relu6"
    reference = F.relu6
