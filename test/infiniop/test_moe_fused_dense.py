import pytest
import torch

from support import HALVES, Buffer, each
from support.experts import LAYERS, aligned, assert_layer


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
