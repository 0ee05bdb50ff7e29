import pytest
import torch

from scripts.capi import Layout
from support import Buffer, each, fails
from support.experts import aligned


@each([(1, 8, 256, 16), (33, 3, 7, 5), (9000, 8, 300, 64), (0, 2, 4, 16)])
@pytest.mark.parametrize("mapped", [False, True])
@pytest.mark.parametrize("pads", [0, 1])
def test_matches_pytorch(main_device, case, mapped, pads):
    tokens, chosen, experts, block = case
    routes = tokens * chosen
    ids = torch.randint(-1, experts * (1 + mapped), (tokens, chosen), dtype=torch.int32)
    expert_map = (torch.randperm(2 * experts) - experts).clamp(min=-1).int()
    most = routes * block if routes <= experts else routes + (experts + 1) * (block - 1)
    outputs = [Buffer.of(torch.full((n,), -9, dtype=torch.int32)) for n in (most + 3, -(-most // block), 1)]
    operator = main_device.create("MoeAlign", *outputs, Buffer.of(ids), experts, block)
    main_device.execute(operator, outputs, [Buffer.of(ids), Buffer.of(expert_map) if mapped else None], [pads])

    order, blocks = aligned(
        torch.where(ids < 0, -1, expert_map[ids]) if mapped else ids, range(mapped - 1, experts), block
    )
    filled = order + [routes] * (most + 3 - len(order))
    assert outputs[0].read().tolist() == [route if pads or route < routes else -9 for route in filled]
    assert outputs[1].read().tolist() == blocks + [-9] * (outputs[1].shape[0] - len(blocks))
    assert outputs[2].read().item() == len(order)


def test_a_short_buffer(main_device):
    lists = [Layout(torch.int32, shape) for shape in ((22,), (6,), (1,), (4, 2))]
    with fails("BAD_TENSOR_SHAPE", "sorted_token_ids has 22 entries; need 23 or more"):
        main_device.create("MoeAlign", *lists, 4, 4)
