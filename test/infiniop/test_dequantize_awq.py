import pytest
import torch

from scripts import packing
from scripts.capi import Layout
from support import HALVES, Buffer, assert_same_bits, each, fails


@each(dtypes=HALVES)
@pytest.mark.parametrize(
    ("k", "n", "group", "offset"), [(256, 520, 64, 0), (21, 24, 3, 0), (32, 64, 32, 1), (16384, 136, 128, 0)]
)
def test_is_exact(device, dtype, k, n, group, offset):
    codes, zeros = torch.randint(16, (k, n)), torch.randint(16, (k // group, n))
    scales = (torch.rand(k // group, n) * 10.0 ** torch.randint(-7, 2, (n,))).to(dtype)  # Some are subnormal in F16.
    out = Buffer(dtype, (k, n), offset=offset)
    device.run("DequantizeAWQ", [out], [*map(Buffer.of, (packing.awq(codes), scales, packing.awq(zeros)))])
    assert_same_bits(
        out, ((codes - zeros.repeat_interleave(group, 0)) * scales.float().repeat_interleave(group, 0)).to(dtype)
    )


def test_says_what_is_wrong(main_device):
    out, codes, scales, zeros = (
        Layout(torch.float16, (16, 8)),
        Layout(torch.int32, (16, 1)),
        Layout(torch.float16, (3, 8)),
        Layout(torch.int32, (3, 1)),
    )
    with fails("BAD_TENSOR_SHAPE", "need equal groups"):
        main_device.create("DequantizeAWQ", out, codes, scales, zeros)
