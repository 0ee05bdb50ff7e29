import math
from dataclasses import dataclass

import pytest
import torch

from scripts.capi import Layout
from support import FLOATS_UP_TO_32, Buffer, assert_within_ulps, each, fails, normal, uniform

STANDARD_NORMAL = normal()


@dataclass(frozen=True)
class Product:
    """`orders` has "r" or "c" for each of c, a and b; `batches` has their batch extents, with None for rank 2."""

    why: str
    m: int
    k: int
    n: int
    orders: str = "rrc"
    batches: tuple = (None, None, None)
    padding: int = 0
    offsets: tuple = (0, 0, 0)
    alpha: float = 1.0
    beta: float = 0.0
    values: object = STANDARD_NORMAL

    def __str__(self):
        return self.why

    def matrix(self, which, dtype):
        rows, columns = [(self.m, self.n), (self.m, self.k), (self.k, self.n)][which]
        by_rows = self.orders[which] == "r"
        pitch = (columns if by_rows else rows) + self.padding
        shape, strides = (rows, columns), (pitch, 1) if by_rows else (1, pitch)
        if self.batches[which] is not None:
            shape, strides = (self.batches[which], *shape), (pitch * (rows if by_rows else columns), *strides)
        poisoned = which == 0 and self.beta == 0
        return Buffer(dtype, shape, strides, self.offsets[which], None if poisoned else self.values)


ORDERS = [c + a + b for c in "rc" for a in "rc" for b in "rc"]
CASES = [
    *(Product(f"odd sizes {order}", 37, 301, 275, order, padding=3, alpha=0.5, beta=-2) for order in ORDERS),
    *(Product(f"one row {order}", 1, 2048, 1000, order) for order in ("rrr", "rrc")),
    *(Product(f"one odd row {order}", 1, 1001, 531, order, padding=1, beta=1) for order in ORDERS),
    *(Product(f"one column {order}", 531, 1001, 1, order) for order in ("rrr", "rcr")),
    *(Product(f"one row off alignment {order}", 1, 512, 256, order, offsets=(1, 1, 1)) for order in ("rrr", "rrc")),
    *(Product(f"a long dot product {order}", 1, 100_003, 2, order, beta=1) for order in ("rrr", "rrc")),
    *(Product(f"{m} rows {order}", m, 203, 77, order) for m in (2, 3, 7) for order in ("rrr", "rrc")),
    *(
        Product(f"operand {i} off alignment", 64, 64, 64, offsets=tuple(int(i == j) for j in range(3)))
        for i in range(3)
    ),
    *(Product(f"large {order}", 260, 520, 1100, order, alpha=2, beta=1) for order in ("rrr", "rcc")),
    *(Product(f"{m} tokens through a layer", m, 1160, 328, beta=1) for m in (2, 4, 5, 8, 9, 17)),
    *(Product(f"{m} tokens through a deep layer", m, 4232, 531, beta=1) for m in (1, 3, 7)),
    Product("tokens through an odd layer", 7, 1001, 331, padding=1, alpha=0.5),
    Product("tokens through a layer off alignment", 5, 512, 96, offsets=(1, 1, 1)),
    Product("a prompt added to its residual", 200, 1024, 512, beta=1),
    Product("a prompt through a layer", 200, 577, 203, alpha=2, beta=1, padding=1),
    Product("taller than a slab", 2101, 96, 96),
    Product("single elements", 1, 1, 1),
    Product("outer product", 40, 1, 50),
    Product("batched", 20, 32, 48, batches=(6, 6, 6)),
    Product("batched and large", 256, 300, 256, batches=(2, 2, 2)),
    Product("decode attention", 1, 64, 203, batches=(12, 12, 12)),
    Product("more batches than a grid's y", 2, 2, 2, batches=(70_000, 70_000, 70_000)),
    Product("shared b", 5, 40, 24, batches=(4, 4, None)),
    Product("shared b, one row each", 1, 40, 24, batches=(4, 4, 1), padding=2),
    Product("shared b, column-major a", 5, 40, 24, "rcr", batches=(4, 4, None)),
    Product("shared a", 5, 40, 24, batches=(4, None, 4)),
    Product("both shared", 1, 40, 24, batches=(3, 1, 1)),
    Product("alpha is 0", 20, 32, 48, alpha=0, beta=0.5),
    Product("long sums of one sign", 12, 20_000, 16, values=uniform(0, 1)),
    Product("k is 0", 5, 0, 7),
    Product("k is 0 with beta", 20, 0, 7, batches=(2, 2, 2), beta=3),
    Product("no rows", 0, 5, 7),
    Product("no batches", 3, 5, 7, batches=(0, 0, None)),
]


def check(device, c, a, b, alpha=1.0, beta=0.0):
    old = beta * c.double() if beta else torch.zeros(c.shape, dtype=torch.float64)
    want = alpha * a.double() @ b.double() + old
    scale = abs(alpha) * a.double().abs() @ b.double().abs() + old.abs()
    device.run("Gemm", [c], [a, b], run=[alpha, beta])
    # F32 sums of k terms. TF32, or a 16-bit accumulator, would be over a hundred times worse.
    assert_within_ulps(c, want, 4 + math.sqrt(a.shape[-1]) / 2, scale=scale)


@each(CASES, FLOATS_UP_TO_32)
def test_matches_pytorch(device, case, dtype):
    check(device, *(case.matrix(which, dtype) for which in range(3)), case.alpha, case.beta)


@pytest.mark.parametrize(
    ("a_shape", "a_strides", "b_shape", "b_strides"),
    [
        pytest.param((1, 3), (0, 1), (3, 2), None, id="junk stride on one row"),
        pytest.param((4, 1), (1, 1), (1, 5), (1, 1), id="both strides 1"),
        pytest.param((20, 30), (70, 2), (30, 17), (1, 1), id="stepped and overlapping"),
        pytest.param((20, 30), (0, 1), (30, 17), (-17, 1), id="broadcast and reversed"),
        pytest.param((3, 20, 30), (-600, 30, 1), (3, 30, 17), (0, 2, 60), id="reversed and shared batches"),
    ],
)
def test_inputs_of_any_strides(device, a_shape, a_strides, b_shape, b_strides):
    a = Buffer(torch.float32, a_shape, a_strides, values=normal())
    b = Buffer(torch.float32, b_shape, b_strides, values=normal())
    check(device, Buffer(torch.float32, (*a_shape[:-1], b_shape[-1])), a, b)


@pytest.mark.parametrize("size", [1, 16])
def test_alpha_is_not_narrowed(device, size):
    a = Buffer.of(torch.eye(size, dtype=torch.float16) * 2**-7)
    check(device, Buffer(torch.float16, (size, size)), a, a, alpha=1e5)


def test_says_which_tensor_is_wrong(main_device):
    def f32(*shape, strides=None):
        return Layout(torch.float32, shape, strides)

    with fails("BAD_TENSOR_SHAPE", "a is [2, 3], b is [4, 5] and c is [2, 5]"):
        main_device.create("Gemm", f32(2, 5), f32(2, 3), f32(4, 5))
    with fails("BAD_TENSOR_SHAPE", "b is [3, 3, 5] and c is [2, 2, 5]; need the same batch count"):
        main_device.create("Gemm", f32(2, 2, 5), f32(2, 3), f32(3, 3, 5))
    with fails("BAD_TENSOR_SHAPE", "a is [3]; need rank 2 to 3"):
        main_device.create("Gemm", f32(1, 5), f32(3), f32(3, 5))
    with fails("BAD_TENSOR_STRIDES", "c has shape [2, 5] and strides [10, 2]"):
        main_device.create("Gemm", f32(2, 5, strides=(10, 2)), f32(2, 3), f32(3, 5))
    with fails("BAD_TENSOR_DTYPE", "c is F64"):
        main_device.create("Gemm", *[Layout(torch.float64, (2, 2))] * 3)
