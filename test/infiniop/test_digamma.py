import math

import torch

from support.formulas import UnitIntervalTests


def reference(x):
    """PyTorch's reflection loses digits just above the negative integers."""
    fraction = x - x.round()
    reflected = (1 - x).digamma() - math.pi / (math.pi * fraction).tan()
    return torch.where(x < 0, reflected.masked_fill(fraction == 0, math.nan), x.digamma())


class TestDigamma(UnitIntervalTests):
    name = "Digamma"
    reference = reference

    def scale(self, x):
        return (1 - x).clamp(min=math.e).log()
