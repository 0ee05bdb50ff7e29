import torch

from support import FLOATS, each
from support.elementwise import LAYOUTS, check_layout, check_values, every_value, sigmoid, weighted


def reference(up, gate):
    return up * weighted(sigmoid(gate), gate)


def ulps(up, gate):
    """Below -87, e^gate is subnormal in F32, and the gate multiplies its rounding."""
    return torch.where(gate < -87, 64, 5)


@each(LAYOUTS, FLOATS)
def test_layouts(device, case, dtype):
    check_layout(device, "SwiGLU", reference, case, dtype, ulps)


@each(dtypes=FLOATS)
def test_every_value(device, dtype):
    x = every_value(dtype)
    check_values(device, "SwiGLU", reference, [torch.full_like(x, -0.75), x], ulps)
