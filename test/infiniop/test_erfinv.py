import torch

from support.formulas import UnitIntervalTests


class TestErfinv(UnitIntervalTests):
    name = "Erfinv"
    reference = torch.erfinv
    keeps_zeros_sign = True
