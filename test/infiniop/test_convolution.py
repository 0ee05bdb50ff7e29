import random
from dataclasses import astuple, dataclass

import pytest
import torch
import torch.nn.functional as F

from support import FLOATS_UP_TO_32, Buffer, assert_within_ulps, fails, normal
from support.gather import BACKWARDS, CHANNELS_LAST, DENSE, RAGGED, USUAL_TYPES, Row, f32, longs, options_struct, table


@dataclass(frozen=True)
class Options:
    groups: int = 0
    transposed: int = 0
    strides: tuple = ()
    dilations: tuple = ()
    pads: tuple = ()
    output_pads: tuple = ()

    def struct(self):
        return options_struct(*astuple(self))

    def convolve(self, x, w, bias):
        common = {"stride": self.strides or 1, "padding": self.pads or 0, "dilation": self.dilations or 1}
        common |= {"groups": self.groups or 1} | ({"output_padding": self.output_pads or 0} if self.transposed else {})
        return getattr(F, f"conv{'_transpose' * self.transposed}{x.dim() - 2}d")(x, w, bias, **common)


LAST = CHANNELS_LAST, CHANNELS_LAST
# The settings are the shape of w, which has the layout of x, and the options.
ROWS = [
    Row("depthwise", (2, 32, 9, 20), ((32, 1, 3, 3), Options(32, pads=(1, 1)))),
    Row("depthwise, channels last", (2, 20, 9, 8), ((20, 1, 3, 3), Options(20, 0, (2, 2), (), (1, 1))), *LAST),
    Row(
        "depthwise, in slices of packs",
        (2, 136, 9, 7),
        ((136, 1, 5, 3), Options(136, 0, (2, 1), (1, 2), (3, 1))),
        *LAST,
    ),
    Row("depthwise, in packs along one axis", (3, 24, 70), ((24, 1, 4), Options(24, pads=(3,))), *LAST),
    Row("two filters a channel", (2, 9, 30), ((18, 1, 4), Options(9, 0, (3,), (2,), (5,))), BACKWARDS, RAGGED),
    Row("a few groups", (3, 32, 6, 7), ((64, 16, 3, 2), Options(2, pads=(1, 0)))),
    Row("many groups, channels last", (3, 40, 6, 7), ((30, 4, 3, 3), Options(10, pads=(1, 1))), *LAST),
    Row("many groups of 4", (2, 64, 9, 7), ((64, 4, 3, 3), Options(16, 0, (2, 2), (), (1, 1)))),
    Row("many groups of 24", (2, 288, 6, 7), ((288, 24, 3, 3), Options(12, pads=(1, 1)))),
    Row("1 x 1 groups", (3, 12, 5, 8), ((8, 3, 1, 1), Options(4))),
    Row("1 x 1, channels last", (1, 16, 8, 7), ((32, 16, 1, 1), Options()), CHANNELS_LAST),
    Row("transposed", (2, 16, 5, 7), ((16, 32, 4, 3), Options(0, 1, (2, 2), (), (1, 1), (0, 1)))),
    Row("transposed groups, channels last", (2, 8, 5, 7), ((8, 3, 2, 2), Options(2, 1, (2, 2))), *LAST),
    Row("outputs that no tap reaches", (2, 3, 9), ((3, 4, 2), Options(0, 1, (6,), (4,), (), (5,))), RAGGED, RAGGED),
]


@pytest.fixture(params=["vendor", "decomposed"])
def _path(request, monkeypatch):
    monkeypatch.setenv("INFINI_VENDOR_CONVOLUTION", str(int(request.param == "vendor")))


def check(device, row, dtype, has_bias=True, weights=None):
    shape, options = row.settings
    x, w = row.numbers(dtype), (weights or row.x).buffer(dtype, shape, normal())
    filters = shape[1] * (options.groups or 1) if options.transposed else shape[0]
    bias = Buffer(dtype, (filters,), (row.x.step,), values=normal(0, 8)) if has_bias else None
    want = options.convolve(*(t and t.double() for t in (x, w, bias)))
    y = row.y.buffer(dtype, want.shape)
    device.run("Convolution", [y], [x, w, bias], [options.struct()])
    assert_within_ulps(y, want, 8, scale=options.convolve(*(t and t.double().abs() for t in (x, w, bias))))


@pytest.mark.usefixtures("_path")
@table(ROWS, FLOATS_UP_TO_32)
def test_matches_pytorch(main_device, row, dtype):
    if main_device.offline and dtype is torch.float32 and row is not ROWS[0]:
        pytest.skip("one dtype is enough to show that it compiles")
    check(main_device, row, dtype)


@pytest.mark.usefixtures("_path")
@pytest.mark.parametrize("seed", range(36))
def test_random_settings(real_device, seed):
    choose, axes, transposed = random.Random(seed).choice, range(1 + seed % 3), seed % 2
    kernel, strides, dilations, pads = (tuple(choose(range(*r)) for _ in axes) for r in ((1, 5), (1, 4), (1, 3), (4,)))
    added = tuple(choose(range(max(pair))) * transposed for pair in zip(strides, dilations, strict=True))
    groups, inputs, outputs = choose(
        [(1, 5, 3), (1, 16, 32), (2, 16, 16), (3, 2, 5), (16, 1, 1), (11, 1, 2), (10, 8, 8)]
    )
    extents = [7 + choose(range(12 // len(axes))) for _ in axes]
    shape = (groups * inputs, outputs) if transposed else (groups * outputs, inputs)
    settings = (*shape, *kernel), Options(groups, transposed, strides, dilations, pads, added)
    layouts = (choose([DENSE, CHANNELS_LAST]) for _ in "xy")
    row = Row("", (choose((1, 2)), groups * inputs, *extents), settings, *layouts)
    check(real_device, row, choose([torch.float32, torch.bfloat16]), choose([True, False]))


IMPLICIT_GEMMS = [
    Row("x is read in place", (2, 64, 5, 9), ((150, 64, 1, 1), Options()), *LAST),
    Row("an odd K", (1, 7, 6, 5), ((40, 7, 1, 1), Options()), *LAST),
    Row("1 x 1 with a stride", (1, 32, 8, 8), ((17, 32, 1, 1), Options(strides=(2, 2))), *LAST),
    Row("1 x 1 with padding", (1, 32, 3, 3), ((16, 32, 1, 1), Options(0, 0, (2, 2), (), (1, 1))), *LAST),
    Row("several chunks of K and blocks of filters", (1, 250, 4, 5), ((130, 250, 3, 3), Options(pads=(1, 1))), *LAST),
    Row("a stem", (2, 3, 20, 23), ((64, 3, 7, 7), Options(0, 0, (2, 2), (), (3, 3))), DENSE, CHANNELS_LAST),
    Row("three axes", (2, 9, 4, 5, 6), ((3, 9, 2, 3, 2), Options(0, 0, (1, 2, 1), (2, 1, 3), (1, 0, 2))), *LAST),
    Row("one axis, into a ragged y", (3, 10, 50), ((24, 10, 9), Options(pads=(10,))), CHANNELS_LAST, RAGGED),
]


@table(IMPLICIT_GEMMS, USUAL_TYPES)
def test_one_group_with_the_channels_last(cpu, row, dtype, monkeypatch):
    monkeypatch.setenv("INFINI_VENDOR_CONVOLUTION", "0")
    for weights, has_bias in ((DENSE, True), (CHANNELS_LAST, False), (RAGGED, True)):
        check(cpu, row, dtype, has_bias, weights)


@pytest.mark.usefixtures("_path")
def test_more_images_with_the_channels_last_than_are_taken_at_a_time(real_device):
    check(real_device, Row("", (7, 4, 256, 256), ((4, 2, 1, 2), Options(2)), *LAST), torch.float32)


@pytest.mark.parametrize("dtype", FLOATS_UP_TO_32)
def test_depthwise_3_x_3_with_dense_filters(gpu, dtype):
    for channels, options in ((72, Options(72, pads=(1, 1))), (8, Options(8, 0, (2, 1), (2, 3), (0, 2)))):
        x, w = (
            CHANNELS_LAST.buffer(dtype, (3, channels, 13, 9), normal()),
            DENSE.buffer(dtype, (channels, 1, 3, 3), normal()),
        )
        bias = Buffer(dtype, (channels,), values=normal()) if channels == 8 else None
        want = options.convolve(*(t and t.double() for t in (x, w, bias)))
        gpu.run("Convolution", [y := CHANNELS_LAST.buffer(dtype, want.shape)], [x, w, bias], [options.struct()])
        assert_within_ulps(y, want, 8, scale=options.convolve(*(t and t.double().abs() for t in (x, w, bias))))


def test_a_transposed_convolution_of_no_channels_gives_the_bias(real_device):
    y, bias = Buffer(torch.float32, (1, 2, 4)), Buffer.of(torch.tensor([3.0, 5]))
    x, w = Buffer(torch.float32, (1, 0, 2)), Buffer(torch.float32, (0, 2, 2))
    real_device.run("Convolution", [y], [x, w, bias], [Options(0, 1, (2,)).struct()])
    assert y.read().tolist() == [[[3] * 4, [5] * 4]]


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        (Options(3), "BAD_TENSOR_SHAPE", "no multiple of 3 groups"),
        (Options(1), "BAD_TENSOR_SHAPE", "groups is 1, but x of shape [1, 4, 8] has 4 channels"),
        (Options(-2), "BAD_PARAM", "groups is -2"),
        (Options(2, 2), "BAD_PARAM", "transposed is 2"),
        (Options(2, output_pads=(1,)), "BAD_PARAM", "not transposed"),
        (Options(2, 1), "BAD_TENSOR_SHAPE", "needs [1, 4, 10]"),
        (Options(2, 1, (2,), output_pads=(2,)), "BAD_PARAM", "the output padding is 2"),
        (Options(2, 1, pads=(5,)), "BAD_TENSOR_SHAPE", "gives no output"),
        (Options(2, 1, (2**62,)), "BAD_TENSOR_SHAPE", f"the stride {2**62}"),
        (Options(2, 0, (-1,)), "BAD_TENSOR_SHAPE", "the stride -1"),
    ],
)
def test_refusals(main_device, options, status, message):
    with fails(status, message):
        main_device.create("Convolution", f32(1, 4, 6), f32(1, 4, 8), f32(4, 2, 3), None, options.struct())


def test_options_may_grow(main_device):
    def create(words):
        main_device.create("Convolution", f32(1, 4, 6), f32(1, 4, 8), f32(4, 4, 3), None, longs(words))

    create([128] + [0] * 15)
    with fails("BAD_PARAM", "beyond the 120 bytes"):
        create([128] + [0] * 14 + [1])
    with fails("BAD_PARAM", "options->size is 8"):
        create([8] + [0] * 15)
