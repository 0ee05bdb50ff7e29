import pytest
import torch

from scripts.capi import Layout
from support import HALVES, Buffer, assert_same_bits, each, fails

# M, K, N, whether the weights are column-major, and an offset
SHAPES = [
    (1, 1024, 72, True, 0),
    (20, 528, 40, True, 0),
    (260, 1168, 520, True, 0),
    (7, 67, 33, False, 1),
    (131, 75, 37, True, 1),
    (3, 16384, 131, True, 0),
]


@each(SHAPES, HALVES)
def test_is_exact_also_where_it_overflows(device, case, dtype):
    m, k, n, by_columns, offset = case
    x, weights = (torch.randint(-128, 128, shape, dtype=torch.int8) for shape in ((m, k), (k, n)))
    x_scale, weights_scale, bias = torch.rand(m), torch.randn(n, 1), Buffer.of(torch.randn(n).to(dtype) * 100)
    out = Buffer(dtype, (m, n), offset=offset)
    inputs = [
        Buffer.of(x, offset=offset),
        Buffer.of(x_scale),
        Buffer.in_order(weights, (1, 0) if by_columns else None),
        Buffer.of(weights_scale),
    ]
    operator = device.create("I8Gemm", out, Layout(dtype, (m, n), (0, 1)) if m % 2 else None, *inputs)
    product = (x.double() @ weights.double()).float() * x_scale[:, None] * weights_scale.T
    for given in (bias, None):
        device.execute(operator, [out], [given, *inputs], [])
        assert_same_bits(out, (product + (bias.read().float() if given else 0)).to(dtype))


def test_the_largest_sums(cpu):
    """With VNNI the weights are offset by 128, and their sums wrap on the way."""
    k, ones = (1 << 17) - 1, Buffer.of(torch.ones(4))
    codes = torch.tensor([-128, 127, 1, 0], dtype=torch.int8)[:, None].repeat(1, k)
    out = Buffer(torch.bfloat16, (4, 4))
    cpu.run("I8Gemm", [out], [None, Buffer.of(codes), ones, Buffer.in_order(codes.T, (1, 0)), ones])
    assert_same_bits(out, (codes.double() @ codes.double().T).float().bfloat16())


@pytest.mark.parametrize(("k", "message"), [(1 << 17, "could overflow I32"), (8, "weights_scale is [3]")])
def test_says_what_is_wrong(main_device, k, message):
    scale = Layout(torch.float32, (3,))
    with fails("BAD_TENSOR_SHAPE", message):
        main_device.create(
            "I8Gemm",
            Layout(torch.float16, (3, 4)),
            None,
            Layout(torch.int8, (3, k)),
            scale,
            Layout(torch.int8, (k, 4)),
            scale,
        )
