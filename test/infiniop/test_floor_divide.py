import torch

from support import each
from support.formulas import FormulaTests, check_exact, random_integers


class TestFloorDivide(FormulaTests):
    name = "FloorDivide"
    inputs = 2

    def expected(self, dtype, a, b):
        return (a / b).to(torch.promote_types(dtype, torch.float32)).floor().double()


@each(dtypes=[torch.int32, torch.int64])
def test_integers_round_down_and_never_trap(main_device, dtype):
    def reference(a, b):
        return 0 if b == 0 else a if (a, b) == (torch.iinfo(dtype).min, -1) else a // b

    check_exact(main_device, "FloorDivide", reference, dtype, *random_integers(dtype, (2, 5, 1003)))
