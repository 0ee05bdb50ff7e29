import torch

from support.formulas import UnitIntervalTests


class TestAsin(UnitIntervalTests):
    name = "Asin"
    reference = torch.asin
    keeps_zeros_sign = True
