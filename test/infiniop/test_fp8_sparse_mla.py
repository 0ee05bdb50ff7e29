import torch

from support import Buffer, assert_within_ulps, each
from support.sparse import attended, records


def check(device, heads, listed, lengths):
    stored, keys = records(torch.randn(300, 512).bfloat16(), torch.randn(300, 64).bfloat16())
    stored[0] = 0xFF  # NaN, in a slot that nothing lists.
    indices = torch.randint(-30, 330, (len(lengths), 1, listed), dtype=torch.int32)
    indices[indices == 0] = -1
    q, out = torch.randn(len(lengths), heads, 576).bfloat16(), Buffer(torch.bfloat16, (len(lengths), heads, 512))
    device.run(
        "Fp8SparseMla", [out], [*map(Buffer.of, (q, stored[:, None], indices, torch.tensor(lengths).int()))], [0.04]
    )
    for got, query, row, length in zip(out.read(), q, indices[:, 0], lengths, strict=True):
        counted = row[: max(length, 0)]
        own = keys[counted[(counted >= 0) & (counted < 300)]].double()
        want, sizes = attended(query.double(), own, own[:, :512], 0.04)
        assert_within_ulps(got, want, 1 << 16, scale=sizes)


@each([(2, 1), (16, 75), (70, 700)])
def test_matches_pytorch(main_device, case):
    check(main_device, *case, [1, 0, -3, 40, 1 << 20])


def test_tokens_go_in_batches(real_device):
    check(real_device, 1, 30000, [9, 5, 0, 33, 2])
