import torch

from scripts.capi import Layout
from support import Buffer, assert_within_ulps, each, fails
from support.reduction import USUAL, VECTORS, companion


@each(VECTORS, USUAL)
def test_matches_pytorch(main_device, case, dtype):
    a, y = case.input(dtype), Buffer(dtype, (1,))
    b = companion(a)
    main_device.run("Dot", [y], [a, b])
    terms = a.double() * b.double()
    assert_within_ulps(y, terms.sum(0, True), 16, scale=terms.abs().sum())


def test_says_which_argument_is_wrong(main_device):
    y, a = Layout(torch.float32, ()), Layout(torch.float32, (4,))
    with fails("BAD_PARAM", "b is [5]"):
        main_device.create("Dot", y, a, Layout(torch.float32, (5,)))
    for stride in (0, -1):
        with fails("BAD_TENSOR_STRIDES", f"are 1 and {stride}"):
            main_device.create("Dot", y, a, Layout(torch.float32, (4,), (stride,)))
