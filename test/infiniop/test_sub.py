import torch

from support import FLOATS, each
from support.elementwise import LAYOUTS, check_integers, check_layout, check_values, every_value


def reference(a, b):
    return a - b


@each(LAYOUTS, FLOATS)
def test_layouts(device, case, dtype):
    check_layout(device, "Sub", reference, case, dtype, 0)


@each(dtypes=FLOATS)
def test_every_value(device, dtype):
    x = every_value(dtype)
    check_values(device, "Sub", reference, [x, x[torch.randperm(len(x))]], 0)


@each(dtypes=[torch.int32, torch.int64])
def test_integers_wrap(device, dtype):
    check_integers(device, "Sub", reference, dtype)
