from support.elementwise import sigmoid
from support.formulas import FormulaTests


def reference(x):
    return x * sigmoid(1.702 * x)


class TestQuickGelu(FormulaTests):
    name = "QuickGelu"
    reference = reference
    keeps_zeros_sign = True

    def ulps(self, x):
        return super().ulps() + 3 * x.clamp(-500, 0).abs()
