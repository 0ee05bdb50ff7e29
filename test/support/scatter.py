"""What the tests of IndexAdd, IndexCopy and Scatter share."""

from dataclasses import dataclass

import torch

from support.buffers import Buffer, normal, strides_in_order
from support.checks import assert_same_bits, assert_within_ulps

ASSIGN, ADD, MULTIPLY = range(3)


def scattered(start, axis, indices, updates, reduction):
    """PyTorch's scatter on the CPU, which is in order."""
    targets = indices.long() % start.shape[axis]
    if reduction == ASSIGN:
        return start.scatter(axis, targets, updates.contiguous())
    return start.scatter_reduce(axis, targets, updates, "sum" if reduction == ADD else "prod")


def assert_scattered(output, start, axis, indices, updates, reduction, alpha=1):
    if reduction == ASSIGN or not start.is_floating_point():
        assert_same_bits(output, scattered(start, axis, indices, updates * alpha, reduction))
        return
    start, updates = start.double(), updates.double() * alpha
    want = scattered(start, axis, indices, updates, reduction)
    # Each update rounds at most twice, and those errors add up like a random walk.
    terms = scattered(torch.ones_like(start), axis, indices, torch.ones_like(updates), ADD)
    size = scattered(start.abs(), axis, indices, updates.abs(), reduction)
    assert_within_ulps(output, want, 2 * terms.sqrt(), scale=size)


@dataclass(frozen=True)
class Slices:
    why: str
    shape: tuple
    axis: int
    count: int
    order: tuple | None = None  # Of the output's and the source's dimensions in memory
    padding: int = 0
    in_place: bool = False
    index_type: torch.dtype = torch.int64

    def __str__(self):
        return self.why


SLICES = [
    Slices("rows", (50, 64), 0, 40),
    Slices("rows, in place", (50, 64), 0, 200, in_place=True, index_type=torch.int32),
    Slices("odd rows off alignment", (9, 203), 0, 30, padding=2),
    Slices("rows in several pieces", (3, 9000), 0, 5),
    Slices("a list that needs two digits", (700, 24), 0, 1500),
    Slices("a list in several spans", (40, 8), 0, 9000),
    Slices("middle axis", (3, 20, 16), 1, 300),
    Slices("columns", (300, 70), -1, 150),
    Slices("column-major", (12, 40), 1, 25, order=(1, 0)),
    Slices("vector", (70000,), 0, 20000),
    Slices("few indices in a long vector", (5000,), 0, 3),
    Slices("one target", (1, 16), 0, 70),
    Slices("long runs in several lines", (2, 3, 11), 1, 2500, padding=1),
    Slices("no indices", (4, 8), 0, 0),
]


def check_slices(device, name, case, dtype, alpha=None):
    values = normal(0, 1 if dtype.is_floating_point else 1000)
    extent, shape = case.shape[case.axis], list(case.shape)
    shape[case.axis] = case.count
    strides = strides_in_order(case.shape, case.order, case.padding)
    start = Buffer(dtype, case.shape, strides if case.in_place else None, values=values)
    output = start if case.in_place else Buffer(dtype, case.shape, strides, case.padding)
    source = Buffer(dtype, shape, strides_in_order(shape, case.order, case.padding), values=values)
    index = Buffer.of(torch.randint(-extent, extent, (case.count,), dtype=case.index_type), strides=(2,))
    before = start.read()
    operator = device.create(name, output, start, case.axis, index, source, *([] if alpha is None else [alpha]))
    device.execute(operator, [output], [start, index, source], [])
    indices = index.read().expand(source.read().movedim(case.axis, -1).shape).movedim(-1, case.axis)
    assert_scattered(output, before, case.axis, indices, source.read(), ASSIGN if alpha is None else ADD, alpha or 1)
