import pytest
import torch
import torch.nn.functional as F

from scripts import packing
from support import HALVES, Buffer, assert_same_bits, each, fails


@each(dtypes=HALVES)
@pytest.mark.parametrize(("k", "n", "listed"), [(132, 520, True), (101, 67, True), (16, 64, False), (16387, 131, True)])
def test_is_exact(device, dtype, k, n, listed):
    groups = 5 if listed else 1
    codes, zeros, scales = torch.randint(16, (k, n)), torch.randint(16, (groups, n)), torch.rand(groups, n).to(dtype)
    g_idx, out = Buffer.of(torch.randint(groups, (k,)).int()), Buffer(dtype, (k, n))
    inputs = [
        *map(
            Buffer.of, (packing.gptq(F.pad(codes, (0, 0, 0, -k % 8))), scales, packing.words(F.pad(zeros, (0, -n % 8))))
        )
    ]
    device.execute(
        device.create("DequantizeGPTQ", out, *inputs, g_idx), [out], [*inputs, g_idx if listed else None], []
    )
    rows = g_idx.read() * listed
    assert_same_bits(out, ((codes - (zeros[rows] + 1) % 16) * scales.float()[rows]).to(dtype))


def test_several_groups_need_g_idx(real_device):
    out, g_idx = Buffer(torch.float16, (8, 8)), Buffer(torch.int32, (8,))
    inputs = [Buffer(torch.int32, (1, 8)), Buffer(torch.float16, (2, 8)), Buffer(torch.int32, (2, 1))]
    with fails("NULL_POINTER", "g_idx is NULL, but there are 2 groups"):
        real_device.execute(real_device.create("DequantizeGPTQ", out, *inputs, g_idx), [out], [*inputs, None], [])
