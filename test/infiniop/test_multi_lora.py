import math

import torch

from support import FLOATS_UP_TO_32, Buffer, assert_same_bits, assert_within_ulps, each, fails
from support.stacks import backwards, placed


def check(device, dtype, m, rank, has_scalings=True, place=Buffer.of, in_place=False):
    """With small integers, x @ lora_a^T needs no rounding."""
    adapters, n, k = 5, 203, 70
    x, a = torch.randint(-1, 2, (m, k)).to(dtype), torch.randint(-3, 4, (adapters, rank, k)).to(dtype)
    base, b = torch.randn(m, n).to(dtype), torch.randn(adapters, n, rank).to(dtype)
    ids = torch.randint(-2, adapters, (m,), dtype=torch.int32 if has_scalings else torch.int64)
    scalings = torch.rand(adapters) if has_scalings else None
    inputs = placed([base, x, a, b, ids, scalings], place)
    y = inputs[0] if in_place else place(torch.full_like(base, math.nan))
    device.run("MultiLora", [y], inputs)

    factors = (scalings.double()[ids] if has_scalings else 1) * (ids >= 0).double()
    low = torch.einsum("mk,mrk->mr", x.double(), a.double()[ids]) * factors[:, None]
    update, size = (torch.einsum("mr,mnr->mn", f(low), f(b.double()[ids])) for f in (torch.clone, torch.abs))
    assert_within_ulps(y, base.double() + update, 8, scale=size + base.abs())
    assert_same_bits(y.read()[ids < 0], base[ids < 0])


@each(dtypes=FLOATS_UP_TO_32)
def test_rows_and_ranks(cpu, dtype):
    for m, rank in ((1, 16), (9, 1), (150, 13)):
        check(cpu, dtype, m, rank, has_scalings=m != 9, in_place=m == 150)


def test_any_strides(real_device):
    check(real_device, torch.bfloat16, 20, 8)
    check(real_device, torch.float16, 20, 8, place=backwards)


def test_ranks_that_differ(real_device):
    rows, a, b = (Buffer(torch.float32, shape) for shape in ((4, 32), (3, 8, 32), (3, 32, 4)))
    with fails("BAD_TENSOR_SHAPE", "lora_b is [3, 32, 4]"):
        real_device.create("MultiLora", rows, rows, rows, a, b, Buffer(torch.int32, (4,)), None)
