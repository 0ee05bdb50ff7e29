import torch

from support import FLOATS, Buffer, each
from support.elementwise import LAYOUTS, check_layout, check_values, every_value, sigmoid


def reference(x):
    return x * sigmoid(x)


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
    """The tightest tolerance that any caller uses."""
    x, y = Buffer.of(torch.rand(500_000)), Buffer(torch.float32, (500_000,))
    device.run("Silu", [y], [x])
    torch.testing.assert_close(y.read(), torch.nn.functional.silu(x.read()), atol=1e-7, rtol=1e-7)
