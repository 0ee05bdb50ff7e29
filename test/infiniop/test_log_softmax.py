import torch

from scripts.capi import Layout
from support import FLOATS, assert_within_ulps, each, fails
from support.softmax import CASES, log_softmax


@each(CASES, FLOATS)
def test_matches_pytorch(device, case, dtype):
    x, y = case.input_and_output(dtype)
    want = log_softmax(x.double(), case.axis)
    device.run("LogSoftmax", [y], [x], [case.axis])
    assert_within_ulps(y, want, 6, scale=1)


def test_refuses_a_dim_out_of_range(main_device):
    x = Layout(torch.float32, (2, 3))
    with fails("BAD_PARAM", "log_softmax: dim is 2"):
        main_device.create("LogSoftmax", x, x, 2)
