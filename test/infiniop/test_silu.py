import torch

from support import FLOATS, each
from support.elementwise import (
    LAYOUTS,
    assert_matches_pytorch_tightly,
    check_layout,
    check_values,
    every_value,
    sigmoid,
    weighted,
)


def reference(x):
    return weighted(sigmoid(x), x)


def ulps(x):
    """Below -87, e^x is subnormal in F32, and x multiplies its rounding."""
    return torch.where(x < -87, 64, 4)


@each(LAYOUTS, FLOATS)
def test_layouts(device, case, dtype):
    check_layout(device, "Silu", reference, case, dtype, ulps)


@each(dtypes=FLOATS)
def test_every_value(device, dtype):
    x = every_value(dtype)
    check_values(device, "Silu", reference, [x], ulps)


def test_f32_is_within_1e_7_of_pytorch(device):
    assert_matches_pytorch_tightly(device, "Silu", torch.nn.functional.silu)
