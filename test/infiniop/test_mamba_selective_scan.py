import torch
import torch.nn.functional as F

from support import FLOATS_UP_TO_32, Buffer, assert_within_ulps, each


@each([(2, 1, 4, 2), (2, 70, 75, 16), (1, 33, 9, 21)], FLOATS_UP_TO_32)
def test_matches_pytorch(device, case, dtype):
    check(device, case, dtype)


@each([(1, 8, 33, 16), (2, 5, 7, 40), (1, 43, 5, 128), (1, 1000, 3, 16)])
def test_other_tiles(gpu, case):
    check(gpu, case, torch.float32)


def check(device, case, dtype):
    batch, tokens, channels, size = case
    shapes = [(batch, tokens, n) for n in (channels, channels, size, size)] + [
        (channels, size),
        (channels,),
        (batch, tokens, channels),
        (channels,),
    ]
    values = [torch.randn(shape).to(dtype) for shape in shapes]
    values[1][0, 0, 0] = 100  # Beyond the threshold of softplus.
    x, dt, b, c, logs, skip, gate, bias = (value.double() for value in values)
    before = torch.randn(batch + 1, channels, size)
    out, state = Buffer(dtype, x.shape), Buffer.of(before)
    tensors = [out, *(Buffer.in_order(value, padding=value.dim() > 1) for value in values), state]
    device.execute_on(device.create("MambaSelectiveScan", *tensors), tensors, [out, state])

    steps, s, want, sizes = F.softplus(dt + bias), before[:batch].double(), torch.empty_like(x), torch.empty_like(x)
    bound = s.abs()
    for t in range(tokens):
        decay, gain = (-logs.exp() * steps[:, t, :, None]).exp(), (steps * x)[:, t, :, None] * b[:, t, None]
        s, bound = decay * s + gain, decay * bound + gain.abs()
        want[:, t], sizes[:, t] = (
            (s * c[:, t, None]).sum(-1) + skip * x[:, t],
            (bound * c[:, t, None].abs()).sum(-1) + 4,
        )
    assert_within_ulps(out, want * F.silu(gate), 16, scale=sizes * gate.abs())
    assert_within_ulps(state.read()[:batch], s, 16, scale=bound + 1)
    assert torch.equal(state.read()[batch:], before[batch:])
