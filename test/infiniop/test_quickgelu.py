from support.elementwise import sigmoid, weighted
from support.formulas import FormulaTests


def reference(x):
    return weighted(sigmoid(1.702 * x), x)


class TestQuickGelu(FormulaTests):
    name = "QuickGelu"
    reference = reference
    keeps_zeros_sign = True

    def ulps(self, x):
        return super().ulps() + 3 * x.clamp(-500, 0).abs()
