import pytest
import torch

from scripts.capi import Layout
from support import Buffer, Case, each, fails, random_bits
from support.selection import check_masked_select

# The strides are the input's, and out_strides the mask's.
CASES = [
    Case("vector", (100,)),
    Case("several spans", (70, 1301), offset=1, out_offset=3),
    Case("stepped", (4, 5, 6), strides=(120, 12, 2)),
    Case("transposed mask", (40, 70), out_strides=(1, 40)),
    Case("broadcast mask", (3, 5, 9), out_strides=(0, 0, 1)),
    Case("scalar", ()),
    Case("empty", (0, 3)),
]


@each(CASES, [torch.float32])
@pytest.mark.parametrize("share", [0, 0.01, 0.5, 1])
def test_matches_pytorch(device, case, dtype, share):
    mask = Buffer.of(torch.rand(case.shape) < share, case.out_strides, case.out_offset)
    check_masked_select(device, Buffer.of(random_bits(dtype, case.shape), case.strides, case.offset), mask)


@each(dtypes=[torch.uint8, torch.bfloat16, torch.int64])
def test_dtypes(main_device, dtype):
    check_masked_select(main_device, Buffer.of(random_bits(dtype, (9, 200))), Buffer.of(torch.rand(9, 200) < 0.5))


def test_spans_of_several_steps(main_device):
    shape = (3000, 3000)
    mask = Buffer.of((torch.arange(6000) % 97 == 0).unfold(0, 3000, 1)[:3000], strides=(1, 1))
    check_masked_select(main_device, Buffer.of(random_bits(torch.uint8, shape), strides=(0, 1)), mask)


def test_refusals(main_device):
    x = Layout(torch.float32, (2, 3))
    with fails("BAD_TENSOR_DTYPE", "mask is F32"):
        main_device.create("MaskedSelect", x, x)
    with fails("BAD_TENSOR_SHAPE", "mask is [3]"):
        main_device.create("MaskedSelect", x, Layout(torch.bool, (3,)))
