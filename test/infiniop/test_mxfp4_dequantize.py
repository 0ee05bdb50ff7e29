import torch

from scripts.capi import Layout
from support import FLOATS_UP_TO_32, Buffer, assert_same_bits, each, fails
from support.weights import mxfp4


@each([((32,), 0), ((3, 70, 1056), 0), ((5, 96), 1)], FLOATS_UP_TO_32)
def test_is_exact_for_every_scale(device, case, dtype):
    packed, scales, weights = mxfp4(*case[0], scales=(0, 256))
    out = Buffer(dtype, case[0], offset=case[1])
    device.run("Mxfp4Dequantize", [out], [packed, scales])
    assert torch.equal(out.read().isnan(), weights.isnan())
    assert_same_bits(out.read()[~weights.isnan()], weights.float().to(dtype)[~weights.isnan()])


def test_says_what_is_wrong(main_device):
    with fails("BAD_TENSOR_SHAPE", "rows of 48 weights; need a positive multiple of 32"):
        main_device.create(
            "Mxfp4Dequantize", Layout(torch.float32, (48,)), Layout(torch.uint8, (24,)), Layout(torch.uint8, (1,))
        )
