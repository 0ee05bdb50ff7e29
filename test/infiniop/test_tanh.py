import torch

from support import FLOATS, each
from support.elementwise import LAYOUTS, check_layout, check_values, every_value


def reference(x):
    return torch.tanh(x)


@each(LAYOUTS, FLOATS)
def test_layouts(device, case, dtype):
    check_layout(device, "Tanh", reference, case, dtype, 3)


@each(dtypes=FLOATS)
def test_every_value(device, dtype):
    x = every_value(dtype)
    check_values(device, "Tanh", reference, [x], 3)
