import torch

from support.formulas import FormulaTests


class TestLogAddExp(FormulaTests):
    name = "LogAddExp"
    reference = torch.logaddexp
    inputs = 2

    def scale(self, a, b):
        """The result may cancel, and the exponential magnifies the rounding of the gap."""
        gap = (a - b).abs()
        return torch.where(torch.maximum(a, b) < 0, 1, (gap * (-gap).exp()).nan_to_num(0))
