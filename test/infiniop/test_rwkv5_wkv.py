import torch

from support import FLOATS_UP_TO_32, Buffer, assert_within_ulps, each


@each([(2, 1, 3, 64), (2, 70, 2, 64), (1, 5, 2, 3)], FLOATS_UP_TO_32)
def test_matches_pytorch(main_device, case, dtype):
    batch, tokens, heads, size = case
    rows = [Buffer.of(torch.randn(batch, tokens, heads * size).to(dtype)) for _ in range(3)]
    decay, bonus = (Buffer.of(torch.randn(heads, size).to(dtype)) for _ in range(2))
    before = torch.randn(batch + 1, heads, size, size)
    out, state = Buffer(dtype, rows[0].shape), Buffer.of(before)
    tensors = [out, *rows, decay, bonus, state]
    main_device.execute_on(main_device.create("Rwkv5Wkv", *tensors), tensors, [out, state])

    r, k, v = (x.double().unflatten(2, (heads, size)) for x in rows)
    s, want = before[:batch].double(), torch.empty_like(v)
    for t in range(tokens):
        product = k[:, t, ..., None] * v[:, t, :, None]
        want[:, t] = (r[:, t, ..., None] * (bonus.double()[..., None] * product + s)).sum(-2)
        s = product + (-decay.double().exp()).exp()[..., None] * s
    assert_within_ulps(out, want.flatten(2), 16, scale=size)
    assert_within_ulps(state.read()[:batch], s, 16, scale=8)
    assert torch.equal(state.read()[batch:], before[batch:])
