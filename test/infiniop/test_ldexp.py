import math

import pytest
import torch

from support import FLOATS, Buffer, each
from support.elementwise import every_value
from support.formulas import FormulaTests, random_integers


def reference(x, exponent):
    """In steps that are exact until the last, since 2^exponent may be out of range where the result is not."""
    x = torch.where(exponent.isinf(), x * 2**exponent, x)
    exponent = exponent.clamp(-2200, 2200)
    rest = exponent.trunc() - exponent.trunc().clamp(-1000, 1000)
    half = (rest / 2).floor()
    return x * 2**half * 2 ** (rest - half) * 2 ** (exponent - rest)


class TestLdexp(FormulaTests):
    name = "Ldexp"
    reference = reference
    inputs = 2

    def ulps(self, x, exponent):
        return super().ulps() * (exponent != exponent.floor())

    @pytest.mark.parametrize("integer", [torch.int32, torch.int64], ids=str)
    @each(dtypes=FLOATS)
    def test_integer_exponents(self, main_device, dtype, integer):
        x = every_value(dtype)
        reach = 3 * math.frexp(torch.finfo(dtype).max)[1]
        exponents = torch.randint(-reach, reach, x.shape, dtype=integer)
        exponents[::7] = random_integers(integer, exponents[::7].shape)
        self.check_values(main_device, x, exponents)

    @pytest.mark.parametrize("shapes", [((5, 37), (1,)), ((5, 37), (37,)), ((37,), (5, 1))], ids=str)
    def test_inputs_broadcast_by_shape(self, main_device, shapes):
        inputs = [Buffer.of(torch.randn(shapes[0])), Buffer.of(torch.randint(3, shapes[1], dtype=torch.int32))]
        self.check(main_device, Buffer(torch.float32, (5, 37)), inputs)
