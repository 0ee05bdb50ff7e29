"""Seeded random ranks, strides, broadcasts and offsets, through each engine."""

import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from support import Buffer, assert_same_bits, assert_within_ulps, normal
from support.softmax import softmax_ulps

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=60)
shapes = st.lists(st.sampled_from([1, 2, 3, 8, 17, 40]), min_size=1, max_size=4).filter(
    lambda s: torch.Size(s).numel() < 50_000
)
dtypes = st.sampled_from([torch.bfloat16, torch.float32])


def draw_buffer(data, dtype, shape, is_input):
    strides, span = [0] * len(shape), 1
    for dim in data.draw(st.permutations(range(len(shape)))):
        step = data.draw(st.sampled_from([1, 1, 1, 1, 2, -1, 0 if is_input else 1]))
        strides[dim] = span * step
        span = span * shape[dim] * max(abs(step), 1) + data.draw(st.sampled_from([0, 0, 3]))
    return Buffer(dtype, shape, strides, data.draw(st.integers(0, 2)), normal() if is_input else None)


def draw_operands(data, inputs):
    shape, dtype = data.draw(shapes), data.draw(dtypes)
    return [draw_buffer(data, dtype, shape, i > 0) for i in range(1 + inputs)]


@seeded
@given(data=st.data())
def test_elementwise(real_device, data):
    c, a, b = draw_operands(data, 2)
    real_device.run("Sub", [c], [a, b])
    assert_same_bits(c, a.read() - b.read())


@seeded
@given(data=st.data())
def test_copy(real_device, data):
    dst, src = draw_operands(data, 1)
    real_device.run("Rearrange", [dst], [src])
    assert_same_bits(dst, src)


@seeded
@given(data=st.data())
def test_reduce(real_device, data):
    y, x = draw_operands(data, 1)
    axis = data.draw(st.integers(0, len(x.shape) - 1))
    real_device.run("Softmax", [y], [x], [axis])
    want = torch.softmax(x.double(), axis)
    assert_within_ulps(y, want, softmax_ulps(want), scale=0)


@seeded
@given(data=st.data())
def test_matmul(real_device, data):
    batch, m, k, n = (data.draw(st.sampled_from([1, 2, 5, 24])) for _ in range(4))
    dtype = data.draw(dtypes)
    a, b = draw_buffer(data, dtype, (batch, m, k), True), draw_buffer(data, dtype, (batch, k, n), True)
    c = Buffer(dtype, (batch, m, n), data.draw(st.sampled_from([None, (m * n, 1, m), (n, batch * n, 1)])))
    real_device.run("Gemm", [c], [a, b], run=[1, 0])
    assert_within_ulps(c, a.double() @ b.double(), 8, scale=a.double().abs() @ b.double().abs())
