import torch

from support.formulas import UnitIntervalTests


def erfinv(x):
    """On Arm, PyTorch's own is inexact near 1."""
    tail = torch.special.ndtri((1 - x.abs()) / 2) / 2**0.5
    return torch.where(x.abs() > 0.9, tail.copysign(x), torch.erfinv(x))


class TestErfinv(UnitIntervalTests):
    name = "Erfinv"
    reference = staticmethod(erfinv)
    keeps_zeros_sign = True
