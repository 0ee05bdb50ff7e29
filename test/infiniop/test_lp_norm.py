import pytest
import torch

from scripts.capi import Layout
from support import FLOATS, Buffer, Case, constant, each, fails
from support.reduction import WALKS, check_lp_norm

CASES = [
    Case("rows", (37, 768)),
    Case("padded rows in place", (2, 5, 768), strides=(4000, 776, 1), in_place=True),
    Case("few huge rows", (2, 70000)),
    Case("a middle axis in place", (3, 300, 40), axis=1, in_place=True),
    Case("zeros", (3, 768), values=constant(0)),
    Case("zeros in columns", (3, 300, 40), axis=-2, values=constant(0)),
    Case("empty", (3, 0)),
]


@each(CASES, [torch.float16, torch.float32])
def test_matches_pytorch(main_device, case, dtype):
    x, y = case.input_and_output(dtype)
    check_lp_norm(main_device, y, x, case.axis, 2)


@each([*WALKS, Case("rank 0", ())], FLOATS)
@pytest.mark.parametrize("p", [1, 2, 3])
def test_any_p_and_layout(real_device, case, dtype, p):
    check_lp_norm(real_device, case.output(dtype), case.input(dtype), case.axis, p)


def test_says_which_argument_is_wrong(main_device):
    x = Layout(torch.float32, (3, 4))
    for settings, reason in [((2, 2, 0), "axis is 2"), ((0, 0, 0), "p is 0"), ((0, 2, -1), "eps is -1")]:
        with fails("BAD_PARAM", reason):
            main_device.create("LPNorm", x, x, *settings)


def test_a_subnormal_norm_without_eps(real_device):
    x, y = Buffer.of(torch.tensor([2.0**-140, -(2.0**-140)])), Buffer(torch.float32, (2,))
    real_device.run("LPNorm", [y], [x], [0, 1, 0])
    assert y.read().tolist() == [0.5, -0.5]
