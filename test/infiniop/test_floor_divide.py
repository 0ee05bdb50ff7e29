import torch

from support import each
from support.formulas import FormulaTests, check_exact, random_integers


class TestFloorDivide(FormulaTests):
    name = "FloorDivide"
    inputs = 2

    reference = torch.floor_divide

    def ulps(self, a, b):
        """Exact until the floats are so far apart that PyTorch's own steps round."""
        return 2 * ((a / b).abs() > 2**22)

    @each(dtypes=[torch.float32, torch.float64])
    def test_quotients_that_round_to_whole_numbers(self, main_device, dtype):
        b = torch.randn(5000, dtype=dtype)
        self.check_values(main_device, b * torch.randint(-1000, 1000, b.shape), b)


@each(dtypes=[torch.int32, torch.int64])
def test_integers_round_down_and_never_trap(main_device, dtype):
    def reference(a, b):
        return 0 if b == 0 else a if (a, b) == (torch.iinfo(dtype).min, -1) else a // b

    check_exact(main_device, "FloorDivide", reference, dtype, *random_integers(dtype, (2, 5, 1003)))
