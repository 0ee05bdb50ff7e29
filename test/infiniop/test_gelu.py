import torch

from support import FLOATS, each
from support.elementwise import LAYOUTS, check_layout, check_values, every_value, weighted


def reference(x):
    return weighted(torch.erfc(-x * 0.5**0.5), x / 2)


def ulps(x):
    """The negative tail is e^(-x^2 / 2), which magnifies a rounding of x^2. Near underflow, x multiplies one more."""
    return 6 + 2 * x.clamp(-40, 0) ** 2


@each(LAYOUTS, FLOATS)
def test_layouts(device, case, dtype):
    check_layout(device, "Gelu", reference, case, dtype, ulps)


@each(dtypes=FLOATS)
def test_every_value(device, dtype):
    x = every_value(dtype)
    check_values(device, "Gelu", reference, [x], ulps)
