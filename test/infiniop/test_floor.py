import math

import torch

from support import each
from support.formulas import FormulaTests, check_exact, random_integers


class TestFloor(FormulaTests):
    name = "Floor"
    reference = torch.floor
    keeps_zeros_sign = True


@each(dtypes=[torch.int8, torch.int16, torch.int32, torch.int64, torch.uint8, torch.uint16, torch.uint32, torch.uint64])
def test_integers_are_copied(main_device, dtype):
    check_exact(main_device, "Floor", math.floor, dtype, random_integers(dtype))
