"""The shapes and layouts that every operator of the reduce engine is tested on."""

import torch

from support import Buffer, Case, assert_same_bits, normal

ROWS = [
    Case("one decode token", (1, 4096)),
    Case("rows of one", (5, 1)),
    Case("fewer than a vector", (37, 3)),
    Case("many short rows", (700, 24)),
    Case("several rows to a warp", (301, 203)),
    Case("tail after the vectors", (3, 4099)),
    Case("rank 1", (768,)),
    Case("slice of a fused buffer", (5, 8, 128), strides=(3072, 128, 1)),
    Case("outer dimensions swapped", (5, 3, 768), out_strides=(770, 5 * 770, 1)),
    Case("input off alignment", (2, 768), offset=1),
    Case("output off alignment", (9, 771), out_offset=3),
    Case("in place", (4, 4099), strides=(4104, 1), offset=1, in_place=True),
    Case("rows over a cluster", (3, 70_001)),
    Case("a few huge rows", (2, 700_001)),
    Case("huge rows in place", (2, 700_000), in_place=True),
    Case("column-major input", (40, 203), strides=(1, 40)),
    Case("column-major in place", (40, 203), strides=(1, 40), in_place=True),
    Case("reversed rows", (3, 203), strides=(-203, -1), out_strides=(500, 2)),
    Case("broadcast rows", (6, 203), strides=(0, 1)),
    Case("no rows", (0, 512)),
    Case("empty rows", (3, 0)),
]

# Widths on each path through the engine. Being odd, they give each row of a batch another alignment.
WIDTHS = [203, 4099, 70_001, 700_001]


def check_batch_invariance(run, dtype, width):
    """run(y, x) gives a row the same bits alone as among many."""
    rows = max(3, min(1000, 2_000_000 // width))
    x, y = Buffer(dtype, (rows, width), values=normal()), Buffer(dtype, (rows, width))
    run(y, x)
    inputs, together = x.read(), y.read()
    for row in (1, rows - 1):
        alone = Buffer(dtype, (width,))
        run(alone, Buffer.of(inputs[row]))
        assert_same_bits(alone, together[row])


def mean_square(x):
    return x.square().mean(-1, keepdim=True)


def rms_norm(x, weight, epsilon):
    return x * torch.rsqrt(mean_square(x) + torch.tensor(epsilon).float().double()) * weight
