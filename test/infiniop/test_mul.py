import torch

from support import FLOATS, each
from support.elementwise import LAYOUTS, check_layout, check_values, every_value


def reference(a, b):
    return a * b


@each(LAYOUTS, FLOATS)
def test_layouts(device, case, dtype):
    check_layout(device, "Mul", reference, case, dtype, 0)


@each(dtypes=FLOATS)
def test_every_value(device, dtype):
    x = every_value(dtype)
    check_values(device, "Mul", reference, [x, x[torch.randperm(len(x))]], 0)
