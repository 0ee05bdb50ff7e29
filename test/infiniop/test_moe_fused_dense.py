import pytest
import torch

from support import HALVES, Buffer, each
from support.experts import LAYERS, Layer, aligned, assert_layer


@each(LAYERS, HALVES)
@pytest.mark.parametrize("block", [3, 16])
def test_follows_the_tables(main_device, case, dtype, block):
    out, x, ids, weights = case.inputs(dtype)
    matrices = case.weights(dtype)
    order, blocks = aligned(ids.read(), range(-1, case.experts + 1), block)
    length = len(order)
    if block == 16:  # As MoeAlign's buffers, with garbage beyond the count.
        order, blocks = order + [0] * 20, [*blocks, 0, 0]
    else:
        order = [-1 if route == ids.read().numel() else route for route in order]
    tables = [Buffer.of(torch.tensor(table, dtype=torch.int32)) for table in (order, blocks, [length])]
    main_device.run(
        "MoeFusedDense", [out], [x, *map(Buffer.of, matrices), weights, Buffer(torch.int32, ids.shape), *tables]
    )
    assert_layer(out, x, ids, weights, *matrices)


@pytest.mark.parametrize("block", [1, 3, 6, 8, 16, 32, 64, 128])
@pytest.mark.parametrize(("spare", "multiple"), [(0, 1), (0, 4), (9, 1), (333, 4)])
def test_takes_the_least_sizes_of_moe_align(real_device, block, spare, multiple):
    """Also those for more routes, and with the first table's length rounded up."""
    case = Layer("", 200, 16, 16, 8, 2)
    out, x, ids, weights = case.inputs(torch.float32)
    matrices = case.weights(torch.float32)
    least = 400 + spare + 9 * (block - 1)
    tables = [Buffer(torch.int32, (size,)) for size in (least + -least % multiple, -(-least // block), 1)]
    real_device.execute(real_device.create("MoeAlign", *tables, ids, 8, block), tables, [ids, None], [1])
    real_device.run("MoeFusedDense", [out], [x, *map(Buffer.of, matrices), weights, ids, *tables])
    assert_layer(out, x, ids, weights, *matrices)
