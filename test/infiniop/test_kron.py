import pytest
import torch

from scripts.capi import Layout
from support import FLOATS, Buffer, assert_same_bits, each, fails, normal, strides_in_order

SHAPES = [((5,), (7,)), ((3, 4), (20, 37)), ((6, 9), (2, 1)), ((2, 1, 3), (3, 2, 5)), ((2,) * 4,) * 2, ((0, 2), (3, 3))]


def check(device, shapes, dtype):
    x1, x2 = (Buffer(dtype, shape, strides_in_order(shape, padding=1), values=normal()) for shape in shapes)
    want = torch.kron(x1.read(), x2.read())
    y = Buffer(dtype, want.shape, strides_in_order(want.shape, padding=3))
    device.run("Kron", [y], [x1, x2])
    assert_same_bits(y, want)


@pytest.mark.parametrize("shapes", SHAPES, ids=str)
def test_matches_pytorch(main_device, shapes):
    check(main_device, shapes, torch.float32)


@each(dtypes=FLOATS)
def test_dtypes(main_device, dtype):
    check(main_device, SHAPES[1], dtype)


def test_ranks_must_be_equal(main_device):
    with fails("BAD_TENSOR_SHAPE", "x2 is [3]; need one rank"):
        main_device.create("Kron", *(Layout(torch.float32, shape) for shape in ((2, 6), (2, 2), (3,))))
