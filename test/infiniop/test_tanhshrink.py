import math

import torch

from support.formulas import FormulaTests


def reference(x):
    """x - tanh(x) is (x cosh x - sinh x) / cosh x, whose numerator is a series of positive terms."""
    series = torch.zeros_like(x)
    for k in range(16, 0, -1):
        series = series * (x * x) + 2 * k / math.factorial(2 * k + 1)
    return torch.where(x.abs() < 2, x * (x * x * series / x.cosh()), x - x.tanh())


class TestTanhshrink(FormulaTests):
    name = "Tanhshrink"
    reference = reference
