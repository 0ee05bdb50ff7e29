import pytest
import torch

from support import FLOATS_UP_TO_32, Buffer, Case, assert_same_bits, constant, each, normal
from support.codes import rounded

CASES = [
    Case("short rows", (19, 8)),
    Case("a model's rows", (5, 4096), values=normal(1, 3)),
    Case("long rows off alignment", (3, 20011), offset=1, out_strides=(20016, 1)),
    Case("zeros", (2, 64), values=constant(0)),
]


@each(CASES, FLOATS_UP_TO_32)
@pytest.mark.parametrize("has_zero", [False, True])
def test_matches_pytorch(device, case, dtype, has_zero):
    x, codes, (scale, zero) = (
        case.input(dtype),
        case.output(torch.int8),
        (Buffer(torch.float32, (case.shape[0], 1)) for _ in range(2)),
    )
    device.execute_on(
        device.create("PerChannelQuantI8", codes, scale, zero, x),
        [codes, scale, zero if has_zero else None, x],
        [codes, scale, zero],
    )
    least, greatest = x.read().float().aminmax(dim=1, keepdim=True)
    want = ((greatest - least) / 255 if has_zero else greatest.maximum(-least) / 127).clamp(min=1e-8)
    assert_same_bits(scale, want)
    if not has_zero:
        return assert_same_bits(codes, rounded(x.read().float() * (1 / want)))
    torch.testing.assert_close(zero.read(), -least / want - 128, rtol=1e-6, atol=1e-4)
    assert (codes.double() - (x.double() / want + zero.double())).abs().max() <= 0.5001
