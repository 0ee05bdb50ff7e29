import torch

from support import Buffer, each, fails


def tensors(tokens, chosen, experts):
    shapes = (experts + 1,), (experts + 1,), (experts, 3), (3 * experts,), (tokens * chosen + 2,), (tokens * chosen,)
    ids = torch.randint(-1, experts, (tokens, chosen), dtype=torch.int32)
    return [Buffer.of(torch.full(shape, -9, dtype=torch.int32)) for shape in shapes], ids


@each([(1, 2, 4), (700, 6, 9), (300, 8, 520)])
def test_matches_pytorch(main_device, case):
    outputs, ids = tensors(*case)
    main_device.run("PrepareMoeInput", outputs, [Buffer.of(ids)], [case[2], 96, 40])
    offsets, rounded, first, second, tokens, places = (output.read().flatten().tolist() for output in outputs)
    routes = [r for e in range(case[2]) for r in (ids.flatten() == e).nonzero().flatten().tolist()]
    counts = torch.stack([(ids == e).sum() for e in range(case[2])])
    assert offsets == [0, *counts.cumsum(0).tolist()]
    assert rounded == [0, *((counts + 127) // 128 * 128).cumsum(0).tolist()]
    assert (first, second) == tuple([x for c in counts.tolist() for x in (c, *rest)] for rest in ((192, 40), (40, 96)))
    assert tokens == [r // case[1] for r in routes] + [-9] * (len(tokens) - len(routes))
    assert {route: place for route, place in enumerate(places) if place != -9} == {r: i for i, r in enumerate(routes)}


def test_the_rounded_offsets_are_optional(real_device):
    outputs, ids = tensors(3, 2, 4)
    inputs = [outputs[0], None, *outputs[2:], Buffer.of(ids)]
    real_device.execute_on(real_device.create("PrepareMoeInput", *inputs, 4, 1, 1), inputs, outputs)
    assert outputs[0].read()[0] == 0
    with fails("BAD_PARAM", "blockscale_offsets is NULL"):
        real_device.execute_on(real_device.create("PrepareMoeInput", *outputs, inputs[-1], 4, 1, 1), inputs, outputs)
