import torch

from support import HALVES, Buffer, assert_within_ulps, each, fails
from support.sparse import PAGES, attended


def check(device, case, dtype, window, selected, gate_type):
    inputs, caches, slots = case.build(dtype)
    means, heads = case.means(caches, slots).to(dtype), 3 * case.kv_heads
    q, gates = torch.randn(len(slots), heads, 128).to(dtype), torch.randn(len(slots), 3, heads).to(gate_type)
    out = Buffer.in_order(torch.zeros_like(q), padding=8)
    tensors = [
        Buffer.in_order(q, padding=8 * case.token_major),
        *map(Buffer.of, means),
        *inputs,
        Buffer.in_order(gates, (2, 0, 1)),
    ]
    device.run("NsaPagedAttention", [out], tensors, [0.2, case.block, window, selected])

    want, sizes = torch.zeros(2, *q.shape, dtype=torch.float64)
    for s, (own, length) in enumerate(zip(slots, case.lengths, strict=True)):
        for h in range(heads if len(own) else 0):
            query, compressed = q[s, h].double(), means[:, own[:: case.block] // case.block, h // 3].double()
            blocks = (compressed[0] @ query).argsort(descending=True, stable=True)[:selected]
            chosen = torch.cat([own.split(case.block)[block] for block in blocks])
            sets = compressed, caches[:, chosen, h // 3], caches[:, own[max(length - window, 0) :], h // 3]
            for gate, (k, v) in zip(gates[s, :, h].double(), sets, strict=True):
                result, size = attended(query, k, v, 0.2)
                want[s, h] += gate * result
                sizes[s, h] += gate.abs() * size
    assert_within_ulps(out, want, 2 * torch.finfo(dtype).eps * 2**23, scale=sizes)


@each(PAGES, HALVES)
def test_matches_pytorch(device, case, dtype):
    check(device, case, dtype, 150, 3, torch.float32 if case.token_major else dtype)


def test_an_empty_window_and_every_block(main_device):
    check(main_device, PAGES[0], torch.bfloat16, 0, 100, torch.bfloat16)
    with fails("BAD_TENSOR_SHAPE", "select_blocks is 0"):
        check(main_device, PAGES[0], torch.bfloat16, 0, 0, torch.bfloat16)
