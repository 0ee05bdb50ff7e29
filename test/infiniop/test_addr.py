import torch

from scripts.capi import Layout
from support import FLOATS, Buffer, Case, assert_within_ulps, constant, each, fails, normal

CASES = [
    Case("matrix", (70, 256)),
    Case("padded rows", (5, 13), strides=(16, 1), out_strides=(15, 1), out_offset=1),
    Case("in place", (9, 40), in_place=True),
    Case("no columns", (3, 0)),
]


def check(device, case, dtype, beta):
    x, out = case.input_and_output(dtype)
    u, v = (Buffer(dtype, (extent,), values=normal()) for extent in case.shape)
    want = torch.addr(x.double(), u.double(), v.double(), beta=beta, alpha=1.5)
    size = torch.addr(x.double().abs(), u.double().abs(), v.double().abs(), beta=beta, alpha=1.5)
    device.run("Addr", [out], [x, u, v], [beta, 1.5])
    assert_within_ulps(out, want, 2, scale=size)


@each(CASES, FLOATS)
def test_matches_pytorch(main_device, case, dtype):
    check(main_device, case, dtype, beta=0.75)


def test_a_zero_beta_ignores_the_input(main_device):
    check(main_device, Case("NaN", (5, 13), values=constant(torch.nan)), torch.float32, beta=0)


def test_does_not_broadcast(main_device):
    out, vector = Layout(torch.float32, (3, 3)), Layout(torch.float32, (3,))
    with fails("BAD_TENSOR_SHAPE", "input is [3]"):
        main_device.create("Addr", out, vector, vector, vector, 1, 1)
    with fails("BAD_TENSOR_SHAPE", "vec1 and vec2 need [3, 1]"):
        main_device.create("Addr", out, out, vector, Layout(torch.float32, (1,)), 1, 1)
