import torch

from support import FLOATS, each
from support.elementwise import LAYOUTS, check_layout, check_values, every_value, sigmoid, weighted


def gate(x):
    return 2 * (2 / torch.pi) ** 0.5 * (x + 0.044715 * x**3)


def reference(x):
    return weighted(sigmoid(gate(x)), x)


def ulps(x):
    """The negative tail is e^gate, which magnifies a rounding of the gate."""
    return 4 + 4 * gate(x).clamp(-800, 0).abs()


@each(LAYOUTS, FLOATS)
def test_layouts(device, case, dtype):
    check_layout(device, "GeluTanh", reference, case, dtype, ulps)


@each(dtypes=FLOATS)
def test_every_value(device, dtype):
    x = every_value(dtype)
    check_values(device, "GeluTanh", reference, [x], ulps)
