import torch

from support.formulas import UnitIntervalTests


class TestAcos(UnitIntervalTests):
    name = "Acos"
    reference = torch.acos
