import pytest
import torch

from support import HALVES, Buffer, assert_within_ulps, each, fails
from support.weights import powers_of_two

ROWS = pytest.mark.parametrize("m", [3, 100])


def check(device, dtype, m, weights, stored, mode):
    a, out = Buffer.of(torch.randn(m, len(weights)).to(dtype)), Buffer(dtype, (m, weights.shape[1]))
    device.run("GptqQyblasGemm", [out], [a, *stored], run=mode)
    assert_within_ulps(out, a.double() @ weights, 4, scale=a.double().abs() @ weights.abs())


@ROWS
@each(dtypes=HALVES)
@pytest.mark.parametrize(
    ("bits", "k", "n", "group"), [(4, 256, 264, 128), (4, 36, 21, 6), (8, 160, 70, 32), (4, 16384, 131, 128)]
)
def test_groups(main_device, dtype, m, bits, k, n, group):
    codes, zeros, scales = (
        torch.randint(1 << bits, (k, n)),
        torch.randint(1 << bits, (k // group, n)),
        powers_of_two(k // group, n),
    )
    pairs = codes.view(-1, 8 // bits)
    b = (pairs[:, 0] | pairs[:, -1] << 8 - bits).to(torch.uint8).view(-1, n)
    weights = (codes - zeros.repeat_interleave(group, 0)) * scales.repeat_interleave(group, 0)
    check(
        main_device,
        dtype,
        m,
        weights,
        [Buffer.of(b), Buffer.of(scales.half()), Buffer.in_order(zeros.float(), (1, 0))],
        [0, bits],
    )


@ROWS
@pytest.mark.parametrize("code", [torch.int8, torch.float8_e4m3fn], ids=str)
@pytest.mark.parametrize(("kind", "side"), [(1, 0), (2, 32), (3, 128)])
def test_signed_bytes(main_device, m, code, kind, side):
    k, n = 300, 140
    b = (torch.randn(k, n) * 50).clamp(-128, 127).to(code)
    scales = powers_of_two(*((-(-n // side), -(-k // side)) if side else (n, 1)))
    spread = scales.repeat_interleave(side, 0).repeat_interleave(side, 1)[:n, :k] if side else scales
    stored = [Buffer.in_order(b, (1, 0) if side else None), *[Buffer.of(scales.float())] * 2]
    check(main_device, torch.bfloat16, m, b.double() * spread.T, stored, [kind, 8])


def test_a_mode_that_does_not_suit_the_tensors(real_device):
    stored = [Buffer.of(torch.zeros(64, 8, dtype=torch.int8)), *[Buffer.of(torch.zeros(3, 3))] * 2]
    with fails("BAD_PARAM", "quant_type is 0 and bit is 4"):
        check(real_device, torch.float16, 1, torch.zeros(64, 8), stored, [0, 4])
    with fails("BAD_TENSOR_SHAPE", "b_scales is [3, 3]"):
        check(real_device, torch.float16, 1, torch.zeros(64, 8), stored, [3, 8])
