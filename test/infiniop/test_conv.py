import random

import pytest
import torch
import torch.nn.functional as F

from scripts import capi
from support import FLOATS_UP_TO_32, Buffer, assert_within_ulps, fails, normal, uniform
from support.gather import BACKWARDS, CHANNELS_LAST, DENSE, RAGGED, Placed, Row, f32, longs, table

# The settings are the filters, the kernel, the pads, the strides and the dilations. w has the layout of x.
ROWS = [
    Row("3 x 3", (3, 16, 12, 14), (24, (3, 3), (1, 1), None, None)),
    Row("one axis", (2, 5, 70), (16, (4,), (3,), (2,), (2,))),
    Row("three axes, all different", (2, 3, 7, 9, 11), (8, (2, 3, 4), (0, 2, 1), (1, 3, 2), (2, 1, 2))),
    Row("a few filters", (2, 3, 20, 20), (3, (5, 5), None, (4, 1), None)),
    Row("1 x 1 needs no im2col", (2, 24, 5, 8), (32, (1, 1), None, None, None)),
    Row("1 x 1 with a stride", (2, 24, 5, 8), (32, (1, 1), None, (2, 2), None)),
    Row("a kernel larger than the input", (1, 2, 2, 3), (8, (5, 5), (3, 1), None, None)),
    Row("off alignment", (2, 8, 6, 9), (8, (3, 3), (1, 1), None, None), Placed(offset=1), Placed(offset=1)),
    Row("strided", (2, 8, 6, 9), (8, (3, 2), (1, 0), None, None), BACKWARDS, RAGGED),
    Row("channels last", (2, 8, 6, 9), (16, (3, 3), (1, 1), None, None), CHANNELS_LAST, CHANNELS_LAST),
    Row("no channels", (2, 0, 5), (8, (3,), None, None, None)),
    Row("no images", (0, 2, 5), (8, (3,), None, None, None)),
]
# More than is taken at a time.
LARGE_ROWS = [
    Row("groups of images, and a remainder", (67, 4, 16, 32), (8, (8, 8), (4, 4), None, None)),
    Row("oneDNN's slabs overlap", (7, 1, 256, 256), (8, (1, 2), None, None, None)),
    Row("bands of an image", (2, 4, 191, 180), (8, (8, 8), (4, 4), None, None)),
]


@pytest.fixture(params=["vendor", "im2col"])
def _path(request, monkeypatch):
    monkeypatch.setenv("INFINI_VENDOR_CONVOLUTION", str(int(request.param == "vendor")))


pytestmark = pytest.mark.usefixtures("_path")


def convolved(x, w, bias, pads, strides, dilations):
    if x.shape[1] == 0:  # PyTorch gives no filters then.
        x, w = (t.new_zeros(t.shape[0], 1, *t.shape[2:]) for t in (x, w))
    return getattr(F, f"conv{x.dim() - 2}d")(x, w, bias, strides or 1, pads or 0, dilations or 1)


def check(device, x, w, bias, make_y, settings):
    operands = [t and t.double() for t in (x, w, bias)]
    want = convolved(*operands, *settings)
    y = make_y(x.dtype, want.shape)
    device.run("Conv", [y], [x, w, bias], [*(s and longs(s) for s in settings), len(x.shape) - 2])
    assert_within_ulps(y, want, 8, scale=convolved(*(t if t is None else t.abs() for t in operands), *settings))


def check_row(device, row, dtype, has_bias):
    filters, kernel, *settings = row.settings
    w = row.x.buffer(dtype, (filters, row.shape[1], *kernel), normal())
    bias = Buffer(dtype, (filters,), (row.x.step,), values=normal(0, 8)) if has_bias else None
    check(device, row.numbers(dtype), w, bias, row.y.buffer, settings)


@table(ROWS, FLOATS_UP_TO_32)
@pytest.mark.parametrize("has_bias", [True, False])
def test_matches_pytorch(main_device, row, dtype, has_bias):
    check_row(main_device, row, dtype, has_bias)


@pytest.mark.parametrize("row", LARGE_ROWS, ids=str)
def test_works_in_pieces(main_device, row):
    check_row(main_device, row, torch.float32, True)


@pytest.mark.parametrize("seed", range(24))
def test_channels_in_blocks_of_16(cpu, seed):
    choose, axes = random.Random(seed).choice, range(1 + seed % 3)
    kernel, pads, strides, dilations = ([choose(range(*ends)) for _ in axes] for ends in ((1, 6), (6,), (1, 4), (1, 4)))
    extents = [
        max((k - 1) * d + 1 - 2 * p, 1) + choose(range(40 // len(axes)))
        for k, p, d in zip(kernel, pads, dilations, strict=True)
    ]
    row = Row(
        "", (choose((1, 3)), choose((1, 3, 16, 48)), *extents), (choose((16, 80)), kernel, pads, strides, dilations)
    )
    check_row(cpu, row, torch.float32, seed % 2)


def test_products_that_underflow_f16_still_count(main_device):
    x, w = (Buffer(torch.float16, (8, 64, 5, 5), values=uniform(0, 2e-4)) for _ in range(2))
    check(main_device, x, w, None, DENSE.buffer, [None] * 3)


def test_images_and_filters_may_be_broadcast(main_device):
    x, w = Buffer.of(torch.randn(3, 2, 9), (0, 9, 1)), Buffer.of(torch.randn(8, 2, 3), (0, 3, 1))
    check(main_device, x, w, Buffer.of(torch.randn(8), (0,)), DENSE.buffer, [None] * 3)


def test_the_workspace_does_not_grow_with_the_batch(real_device, monkeypatch):
    if real_device.kind == capi.NVIDIA:  # cuDNN takes all images at once, and chooses its own workspace.
        monkeypatch.setenv("INFINI_VENDOR_CONVOLUTION", "0")

    def workspace(n):
        layouts = f32(n, 64, 54, 54), f32(n, 64, 56, 56), f32(64, 64, 3, 3), None
        return real_device.create("Conv", *layouts, None, None, None, 2).workspace_size

    assert workspace(512) <= 2 * workspace(32)


def test_refusals(main_device):
    def create(y=(1, 4, 6), w=(4, 2, 3), bias=None, strides=None, n=1):
        main_device.create("Conv", f32(*y), f32(1, 2, 8), f32(*w), bias, None, strides, None, n)

    with fails("BAD_TENSOR_SHAPE", "the stride 0"):
        create(strides=longs([0]))
    with fails("BAD_TENSOR_SHAPE", "has 2 channels"):
        create(w=(4, 1, 3))
    with fails("BAD_TENSOR_SHAPE", "size 9", "does not fit"):
        create(w=(4, 2, 9))
    with fails("BAD_TENSOR_SHAPE", "needs [1, 4, 6]"):
        create(y=(1, 4, 8))
    with fails("BAD_TENSOR_SHAPE", "bias is [2]"):
        create(bias=f32(2))
    with fails("BAD_TENSOR_DTYPE", "bias is F16"):
        create(bias=capi.Layout(torch.float16, (4,)))
    with fails("BAD_PARAM", "n is 4"):
        create(n=4)
