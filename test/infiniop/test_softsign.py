import torch
import torch.nn.functional as F

from support import each
from support.formulas import FormulaTests, check_exact, random_integers


def reference(x):
    return torch.where(x.isinf(), x.sign(), F.softsign(x))  # PyTorch divides one infinity by another.


class TestSoftsign(FormulaTests):
    name = "Softsign"
    reference = reference
    keeps_zeros_sign = True


@each(dtypes=[torch.int32, torch.int64])
def test_integers_give_zero(main_device, dtype):
    check_exact(main_device, "Softsign", lambda x: 0, dtype, random_integers(dtype))
