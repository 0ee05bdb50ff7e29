import torch

from support import each
from support.formulas import FormulaTests, check_exact, random_integers


class TestFmin(FormulaTests):
    name = "Fmin"
    reference = torch.fmin
    inputs = 2


@each(dtypes=[torch.int32, torch.int64])
def test_integers(main_device, dtype):
    check_exact(main_device, "Fmin", min, dtype, *random_integers(dtype, (2, 5, 203)))
