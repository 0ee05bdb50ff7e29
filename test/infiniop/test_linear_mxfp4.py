import pytest
import torch

from scripts import packing
from support import FLOATS_UP_TO_32, Buffer, assert_within_ulps, each
from support.weights import mxfp4

# The shape of the input, N, whether there is a bias, and an offset
CASES = [
    ((1, 1184), 72, False, 0),
    ((2, 9, 96), 37, True, 0),
    ((110, 288), 264, True, 0),
    ((3, 64), 8, True, 1),
    ((2, 16384), 131, True, 0),
]


@each(CASES, FLOATS_UP_TO_32)
def test_matches_pytorch(device, case, dtype):
    shape, n, has_bias, offset = case
    packed, scales, weights = mxfp4(n, shape[-1])
    x, bias, out = (
        Buffer.of(torch.randn(shape).to(dtype), offset=offset),
        torch.randn(n).to(dtype),
        Buffer(dtype, (*shape[:-1], n)),
    )
    device.run("LinearMxfp4", [out], [x, packed, scales, Buffer.of(bias) if has_bias else None], [0.75])
    assert_within_ulps(
        out, 0.75 * x.double() @ weights.T + bias * has_bias, 6, scale=x.double().abs() @ weights.abs().T
    )


@pytest.mark.parametrize("rows", [2, 40])
def test_weights_at_any_address(real_device, rows):
    packed, scales, weights = mxfp4(45, 160)
    x, out = torch.randn(rows, 160).bfloat16(), Buffer(torch.bfloat16, (rows, 45))
    stored = [Buffer.of(part.read(), offset=1) for part in (packed, scales)]
    real_device.run("LinearMxfp4", [out], [Buffer.of(x), *stored, None], [1])
    assert_within_ulps(out, x.double() @ weights.T, 6, scale=x.double().abs() @ weights.abs().T)


@pytest.mark.parametrize("rows", [13, 140])
def test_a_few_large_scales(real_device, rows):
    """A GPU has a faster path for the parts of a matrix that have none above 1."""
    packed, scales = mxfp4(300, 640, scales=(125, 128))[:2]
    exponents = scales.read()
    exponents[5, 19], exponents[130, 0], exponents[299, 9], exponents[200] = 128, 129, 131, 0
    weights = packing.mxfp4_values(packed.read(), exponents, torch.float64)
    x, out = torch.randn(rows, 640).bfloat16(), Buffer(torch.bfloat16, (rows, 300))
    real_device.run("LinearMxfp4", [out], [Buffer.of(x), packed, Buffer.of(exponents), None], [1])
    assert_within_ulps(out, x.double() @ weights.T, 6, scale=x.double().abs() @ weights.abs().T)


@each([2, 100])
def test_weights_need_not_fit_f16(main_device, case):
    packed, scales, weights = mxfp4(16, 64, scales=(96, 99))
    x, out = Buffer.of((torch.randn(case, 64) * 1e4).half()), Buffer(torch.float16, (case, 16))
    main_device.run("LinearMxfp4", [out], [x, packed, scales, None], [1024])
    assert_within_ulps(out, 1024 * x.double() @ weights.T, 6, scale=1024 * x.double().abs() @ weights.abs().T)


@each(dtypes=FLOATS_UP_TO_32)
@pytest.mark.parametrize("rows", [1, 130])
def test_the_scale_255_is_nan(real_device, dtype, rows):
    packed, scales = torch.full((3, 32), 0x22).byte(), torch.tensor([[127, 127], [127, 255], [127, 0]]).byte()
    out = Buffer(dtype, (rows, 3))
    real_device.run(
        "LinearMxfp4", [out], [*map(Buffer.of, (torch.ones(rows, 64).to(dtype), packed, scales)), None], [1]
    )
    assert out.read().nan_to_num(-1, 0, 0).tolist() == [[64, -1, 32]] * rows
