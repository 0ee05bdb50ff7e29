import torch

from scripts.capi import Layout
from support import FLOATS, Buffer, Case, assert_within_ulps, each, fails, normal

# Each with the leading extents of the other input.
CASES = {
    Case("vectors", (1000,)): (),
    Case("matrices", (40, 300)): (50,),
    Case("a matrix and a vector", (33, 8), strides=(20, 2)): (),
    Case("ranks differ", (2, 9, 8)): (4, 2, 3),
    Case("axes that do not merge", (3, 7, 5), strides=(0, 1, 1), out_strides=(1, 3, 42, 21)): (4, 2),
    Case("broadcast along the sum", (20, 6), strides=(1, 0)): (7,),
    Case("empty sums", (3, 0)): (2,),
    Case("no rows", (0, 4)): (2,),
}


@each(CASES, FLOATS)
def test_matches_pytorch(main_device, case, dtype):
    a, b = case.input(dtype), Buffer(dtype, CASES[case] + case.shape[-1:], values=normal())
    out = Buffer(dtype, case.shape[:-1] + CASES[case], case.out_strides)
    main_device.run("Inner", [out], [a, b])
    assert_within_ulps(out, torch.inner(a.double(), b.double()), 8, torch.inner(a.double().abs(), b.double().abs()))


def test_refusals(main_device):
    scalar, vector = Layout(torch.float32, ()), Layout(torch.float32, (3,))
    with fails("BAD_TENSOR_SHAPE", "other is []; need rank 1 or more"):
        main_device.create("Inner", vector, vector, scalar)
    with fails("BAD_TENSOR_SHAPE", "need one last extent"):
        main_device.create("Inner", scalar, vector, Layout(torch.float32, (4,)))
    with fails("BAD_TENSOR_SHAPE", "out is [3]"):
        main_device.create("Inner", vector, vector, vector)
