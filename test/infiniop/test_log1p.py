import torch

from support.formulas import UnitIntervalTests


class TestLog1p(UnitIntervalTests):
    name = "Log1p"
    reference = torch.log1p
    keeps_zeros_sign = True
