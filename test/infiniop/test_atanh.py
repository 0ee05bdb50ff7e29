import torch

from support.formulas import UnitIntervalTests


class TestAtanh(UnitIntervalTests):
    name = "Atanh"
    reference = torch.atanh
    keeps_zeros_sign = True
