import pytest
import torch

from support import FLOATS, each
from support.elementwise import every_value
from support.formulas import FormulaTests


def reference(x, *exponents):
    return x ** torch.as_tensor(exponents[0], dtype=torch.float64).expand(x.shape).contiguous()


class TestFloatPower(FormulaTests):
    name = "FloatPower"
    reference = reference
    inputs = 2
    create = (2,)


class TestFloatPowerByANumber(FormulaTests):
    name = "FloatPower"
    reference = reference
    create = (2.5,)

    def with_absent(self, inputs):
        return [*inputs, None]

    @pytest.mark.parametrize("result", FLOATS, ids=str)
    @each(dtypes=FLOATS)
    def test_every_pair_of_dtypes(self, main_device, dtype, result):
        self.check_values(main_device, (torch.rand(2000, dtype=torch.float64) * 50).to(dtype), dtype=result)

    @pytest.mark.parametrize("exponent", [0, 2, 3])
    def test_whole_exponents(self, main_device, exponent):
        self.create = (exponent,)
        self.check_values(main_device, every_value(torch.float32), dtype=torch.float64)
