"""Seeded random shapes, settings, strides, broadcasts and offsets, through the gather and convolution engines."""

from functools import partial

import pytest
import torch
import torch.nn.functional as F
from hypothesis import assume, given
from hypothesis import strategies as st

from framework.test_random_layouts import draw_buffer, dtypes, seeded
from scripts import capi
from support import assert_within_ulps, fails
from support.gather import check_blends, check_moves, ints, linear, longs, nearest, padded, pooled

leading, spatial = st.sampled_from([1, 2, 3, 9, 0]), st.sampled_from([1, 2, 3, 8, 17, 40])


def draw_images(data, axes):
    """x, and what makes a y."""
    shape = [data.draw(leading) for _ in range(2)] + [data.draw(spatial) for _ in range(axes)]
    assume(torch.Size(shape).numel() < 50_000)
    return draw_buffer(data, data.draw(dtypes), shape, True), partial(draw_buffer, data, is_input=False)


def draw_sizes(data, count, least, most):
    return [data.draw(st.integers(least, most)) for _ in range(count)]


def draw_windows(data, x):
    """Kernels, strides, paddings and dilations that fit."""
    settings = [draw_sizes(data, len(x.shape) - 2, *limits) for limits in ((1, 4), (1, 3), (0, 3), (1, 2))]
    assume(all(d * (k - 1) < n + 2 * p for n, k, _, p, d in zip(x.shape[2:], *settings, strict=True)))
    return settings


@seeded
@given(data=st.data())
def test_pad(real_device, data):
    x, make_y = draw_images(data, data.draw(st.integers(0, 3)))
    mode = data.draw(st.sampled_from(["constant"] if x.is_empty else ["reflect", "replicate", "circular", "constant"]))
    extents = x.shape[::-1][: data.draw(st.integers(1, len(x.shape)))]
    amounts = [a for n in extents for a in draw_sizes(data, 2, 0, min(3, n - 1) if mode == "reflect" else 3)]
    create = [ints(amounts), 4 * len(amounts), mode.encode(), 0]
    check_moves(real_device, "Pad", x, make_y, partial(padded, amounts=amounts, mode=mode), create)


@seeded
@given(data=st.data())
def test_unfold(real_device, data):
    x, make_y = draw_images(data, 2)
    assume(x.shape[1] > 0)  # PyTorch refuses that.
    kernel, strides, paddings, dilations = settings = draw_windows(data, x)
    unfold = partial(F.unfold, kernel_size=kernel, dilation=dilations, padding=paddings, stride=strides)
    check_moves(real_device, "Unfold", x, make_y, unfold, list(map(ints, settings)))


@seeded
@given(data=st.data())
def test_pool(real_device, data):
    x, make_y = draw_images(data, 3)
    assume(x.shape[1] > 0)
    kernel, stride, padding, _ = draw_windows(data, x)
    pool = partial(pooled, kernel=kernel, stride=stride, padding=padding)
    check_blends(real_device, "AvgPool3d", x, make_y, pool, [longs(kernel), longs(stride), longs(padding)])


@seeded
@given(data=st.data())
def test_resize(real_device, data):
    axes = data.draw(st.integers(1, 3))
    (x, make_y), size = draw_images(data, axes), draw_sizes(data, axes, 1, 20)
    assume(x.shape[1] > 0)
    corners, name = data.draw(st.booleans()), ["linear", "bilinear", "trilinear"][axes - 1]
    for mode, check, resize in (
        ("nearest", check_moves, nearest),
        ("area", check_blends, partial(F.interpolate, mode="area")),
        (name, check_blends, partial(linear, align_corners=corners)),
    ):
        check(
            real_device,
            "Interpolate",
            x,
            make_y,
            partial(resize, size=size),
            [mode.encode(), longs(size), None, corners],
        )


@seeded
@given(data=st.data())
def test_convolution(real_device, data):
    axes = data.draw(st.integers(1, 3))
    x, make_y = draw_images(data, axes)
    assume(x.shape[1] > 0)
    kernel, strides, pads, dilations = draw_windows(data, x)
    w = draw_buffer(data, x.dtype, (data.draw(st.sampled_from([8, 1, 5])), x.shape[1], *kernel), True)
    bias = draw_buffer(data, x.dtype, w.shape[:1], True)
    convolve = partial(getattr(F, f"conv{axes}d"), stride=strides, padding=pads, dilation=dilations)
    want = convolve(x.double(), w.double(), bias.double())
    y = make_y(x.dtype, want.shape)
    real_device.run("Conv", [y], [x, w, bias], [longs(pads), longs(strides), longs(dilations), axes])
    assert_within_ulps(y, want, 8, scale=convolve(*(t.double().abs() for t in (x, w, bias))))


def test_an_output_cannot_be_its_input(real_device):
    x = torch.zeros(1, 1, 8, device=real_device.torch)
    for name, create in (("Flipud", []), ("AvgPool1d", [3, 1, 1]), ("UpsampleNearest", [])):
        with fails("BAD_PARAM", "are the same buffer"):
            capi.TorchOperator(real_device.handle, name, [x, x], create)()


@pytest.mark.large
def test_offsets_beyond_32_bits(real_device):
    """On the CPU, only the pages that hold the few elements are touched."""
    x = torch.empty_strided((3, 2, 24), (2**30 + 8, 24, 1), dtype=torch.bfloat16, device=real_device.torch).normal_()
    for name, create, function in (
        ("Pad", [ints((1, 2)), 8, b"reflect", 0], lambda x: F.pad(x, (1, 2), "reflect")),
        ("AdaptiveMaxPool1d", [5], lambda x: F.adaptive_max_pool1d(x, 5)),
    ):
        want = function(x.contiguous())
        y = torch.empty_like(want)
        capi.TorchOperator(real_device.handle, name, [y, x], create)()
        assert torch.equal(y, want)
