import pytest
import torch

from scripts.capi import Layout
from support import FLOATS, Buffer, Case, assert_same_bits, constant, each, fails

# Each with its bins and bounds.
CASES = {
    Case("a few", (300,)): (20, -2, 2),
    Case("many, off alignment", (100003,), offset=1): (100, -3, 2.5),
    Case("stepped", (5000,), strides=(2,), out_strides=(3,)): (7, -1, 1),
    Case("on the edges", (1001,), values=constant(torch.linspace(0, 1, 1001).tolist())): (10, 0, 1),
    Case("special values", (6,), values=constant([torch.nan, torch.inf, -torch.inf, 0, 1, -0.0])): (3, 0, 1),
    Case("more in a bin than 16 bits hold", (70000,), strides=(0,), values=constant(0.5)): (1, 0, 1),
    Case("too many bins for shared memory", (30000,)): (20000, -4, 4),
    Case("nothing to count", (0,)): (5, 0, 1),
}


@each(CASES, FLOATS)
def test_counts_exactly(device, case, dtype):
    bins, low, high = CASES[case]
    x, y = case.input(dtype), Buffer(torch.float32, (bins,), case.out_strides)
    device.run("Histc", [y], [x], [bins, low, high])
    assert_same_bits(y, torch.histc(x.read().to(torch.promote_types(dtype, torch.float32)), bins, low, high).float())


@pytest.mark.parametrize(
    ("settings", "status", "reason"),
    [
        ((0, 0, 1), "BAD_PARAM", "bins is 0"),
        ((4, 0, 0), "BAD_PARAM", "min_val is 0 and max_val is 0"),
        ((4, 0, torch.nan), "BAD_PARAM", "max_val is nan"),
        ((4, -3e38, 3e38), "BAD_PARAM", "finite, positive distance in F32"),
        ((5, 0, 1), "BAD_TENSOR_SHAPE", "y is [4], but bins is 5"),
    ],
)
def test_refusals(main_device, settings, status, reason):
    with fails(status, reason):
        main_device.create("Histc", Layout(torch.float32, (4,)), Layout(torch.float16, (9,)), *settings)
