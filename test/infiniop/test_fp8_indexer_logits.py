import torch

from support import Buffer, assert_within_ulps, each, fails
from support.sparse import F8, as_bytes


@each([(3, 100), (64, 2500)])
def test_matches_pytorch(device, case):
    heads, width = case
    entries, pages = 38, 90
    keys, scales = (torch.randn(pages, 64, 128) * 30).to(F8), torch.rand(pages, 64) - 0.1
    tables = torch.randperm(pages)[: 2 * entries].view(2, entries).int()
    tables[1, 24], tables[1, 30] = -1, pages  # Beyond what its tokens see.
    positions, requests = (
        torch.tensor([70, 64 * entries - 1, 1500, -1, 5, 1 << 40]),
        torch.tensor([0, 0, 1, 1, -1, -2]).int(),
    )
    q, weights = (torch.randn(6, heads, 128) * 30).to(F8), torch.randn(6, heads)
    cache = torch.cat([as_bytes(keys).flatten(1), as_bytes(scales)], 1).view(pages, 64, 132)
    logits = Buffer(torch.float32, (6, width))
    device.run("Fp8IndexerLogits", [logits], [*map(Buffer.of, (q, cache, tables, weights, positions, requests))])

    want, sizes = torch.full((2, 6, max(width, 64 * entries)), -torch.inf, dtype=torch.float64)
    for t in range(3):
        for entry, page in enumerate(tables[requests[t]].tolist()):
            if 0 <= page < pages:
                scaled, where = keys[page].double() * scales[page, :, None], (t, slice(64 * entry, 64 * entry + 64))
                want[where] = (scaled @ q[t].double().T).relu() @ weights[t].double()
                sizes[where] = scaled.abs() @ q[t].double().abs().T @ weights[t].double().abs()
        want[t, positions[t] + 1 :] = -torch.inf
    assert_within_ulps(logits, want[:, :width], 4, scale=sizes[:, :width])


def test_a_position_that_sees_beyond_the_table(main_device):
    q, cache = torch.zeros(1, 1, 128).to(F8), torch.zeros(1, 64, 132, dtype=torch.uint8)
    lists = torch.zeros(1, 1).int(), torch.ones(1, 1), torch.tensor([64]), torch.zeros(1).int()
    with fails("BAD_PARAM", "positions holds 64; need 0 to 63"):
        main_device.run("Fp8IndexerLogits", [Buffer(torch.float32, (1, 65))], [*map(Buffer.of, (q, cache, *lists))])
