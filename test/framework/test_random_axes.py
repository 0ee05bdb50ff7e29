"""Seeded random ranks, strides, broadcasts, empty extents and aliasing, through the engines that follow an axis."""

import torch
from hypothesis import given
from hypothesis import strategies as st

from framework.test_random_layouts import draw_buffer, dtypes, seeded
from support import Buffer, assert_within_ulps
from support.scans import check_logcumsumexp
from support.scatter import assert_scattered
from support.selection import check_argwhere, check_kthvalue, check_masked_select, check_topk

extents = st.sampled_from([1, 2, 3, 8, 17, 40, 300, 0])
shapes = st.lists(extents, min_size=1, max_size=5).filter(lambda s: torch.Size(n or 1 for n in s).numel() < 30_000)


def draw_input(data):
    shape = data.draw(shapes)
    return draw_buffer(data, data.draw(dtypes), shape, True), data.draw(st.integers(0, len(shape) - 1))


def draw_output(data, x):
    """x itself at times, if it does not overlap itself."""
    in_place = 0 not in x.strides and data.draw(st.booleans())
    return x if in_place else draw_buffer(data, x.dtype, x.shape, False)


def draw_like(data, values):
    return Buffer.of(values, draw_buffer(data, torch.float32, values.shape, True).strides)


@seeded
@given(data=st.data(), exclusive=st.booleans(), reverse=st.booleans())
def test_scan(real_device, data, exclusive, reverse):
    x, axis = draw_input(data)
    check_logcumsumexp(real_device, draw_output(data, x), x, axis, exclusive, reverse)


@seeded
@given(data=st.data(), flag=st.booleans())
def test_select(real_device, data, flag):
    def output(dtype, shape):
        return draw_buffer(data, dtype, shape, False)

    x, axis = draw_input(data)
    k = data.draw(st.integers(0, x.shape[axis]))
    check_topk(real_device, x, k, axis, flag, output=output)
    if k > 0:
        check_kthvalue(real_device, x, k, axis, flag, output=output)


@seeded
@given(data=st.data())
def test_compact(real_device, data):
    x, _ = draw_input(data)
    mask = draw_like(data, torch.rand(x.shape) < 0.4)
    check_masked_select(real_device, x, mask)
    check_argwhere(real_device, mask)


@seeded
@given(data=st.data(), reduction=st.integers(0, 1))
def test_scatter(real_device, data, reduction):
    x, axis = draw_input(data)
    shape = [extent - data.draw(st.integers(0, min(extent, 1))) for extent in x.shape]
    targets = x.shape[axis]
    shape[axis] = data.draw(st.sampled_from([1, 5, 40] if targets < 40 else [1, 40, 300, 1100])) if targets else 0
    indices = draw_like(data, torch.randint(-targets, max(targets, 1), shape))
    updates, output, before = draw_buffer(data, x.dtype, shape, True), draw_output(data, x), x.read()
    real_device.run("Scatter", [output], [x, indices, updates], [axis, reduction])
    if not x.is_empty:
        assert_scattered(output, before, axis, indices.read(), updates.read(), reduction)


@seeded
@given(data=st.data(), dtype=st.sampled_from([torch.float32, torch.float64]))
def test_contraction(real_device, data, dtype):
    leading = st.lists(st.sampled_from([1, 2, 5, 13, 0]), max_size=2)
    left, right, depth = data.draw(leading), data.draw(leading), data.draw(extents)
    a, b = (draw_buffer(data, dtype, [*shape, depth], True) for shape in (left, right))
    out = draw_buffer(data, dtype, left + right, False)
    real_device.run("Inner", [out], [a, b])
    assert_within_ulps(out, torch.inner(a.double(), b.double()), 8, torch.inner(a.double().abs(), b.double().abs()))
