import itertools

import pytest
import torch
import torch.nn.functional as F

from scripts.capi import Layout
from support import FLOATS, Buffer, Case, assert_same_bits, assert_within_ulps, constant, each, fails, normal
from support.rows import ROWS, WIDTHS, check_batch_invariance

EPS = torch.tensor(1e-5).item()
CHANNELS_LAST = (24 * 7 * 19, 1, 19 * 24, 24)


def with_outlier(shape):
    values = normal()(shape)
    values[..., 0] = 3e4
    return values


def with_drift(shape):
    return normal()(shape) + torch.linspace(-300, 300, shape[-1])


CASES = [
    *ROWS,
    Case("variance cancels in one pass", (3,), values=constant([10000, 10001, 10002])),
    Case("one huge activation", (3, 4099), values=with_outlier),
    Case("segments with different means", (2, 700_001), values=with_drift),
]

FROM_AXIS = [
    Case("per sample", (3, 24, 7, 19), axis=1),
    Case("per channel", (3, 24, 7, 19), axis=-2),
    Case("everything", (3, 24, 7, 19), axis=0),
    Case("channels-last input", (3, 24, 7, 19), strides=CHANNELS_LAST, axis=1),
    Case("channels-last in place", (3, 24, 7, 19), strides=CHANNELS_LAST, axis=1, in_place=True),
    Case("cropped image", (3, 24, 7, 19), strides=(5000, 200, 25, 1), out_strides=CHANNELS_LAST, axis=1),
    Case("batch innermost", (40, 5, 6), strides=(1, 240, 40), out_strides=(1, 240, 40), axis=1),
    Case("large images", (2, 3, 500, 500), axis=1),
]


def check(device, case, dtype, present="sdwb", form="", weight_stride=1):
    """`present` names the optional tensors: standardization, deviation, weight and bias."""
    x, y = case.input_and_output(dtype)
    outer, row = case.shape[: case.axis], case.shape[case.axis :]
    standardized = Buffer(dtype, case.shape) if "s" in present else None
    deviation = Buffer(dtype, outer) if "d" in present else None
    strides = None if weight_stride == 1 else (weight_stride,)
    weight, bias = (Buffer(dtype, row, strides, values=normal()) if key in present else None for key in "wb")

    dims = tuple(range(len(outer), len(case.shape)))
    centred = x.double() - x.double().mean(dims, keepdim=True)
    centred -= centred.mean(dims, keepdim=True)  # What rounding the mean left, which matters against F64.
    spread = (centred.square().mean(dims, keepdim=True) + EPS).sqrt()
    scale, shift = weight.double() if weight else torch.ones(row), bias.double() if bias else torch.zeros(row)

    create = [case.axis, EPS] if form else [EPS]
    device.run("LayerNorm", [y, standardized, deviation], [x, weight, bias], create, form=form)
    want = centred / spread
    assert_within_ulps(y, want * scale + shift, 12, scale=(want.abs() + 1) * scale.abs() + shift.abs())
    if standardized:
        assert_within_ulps(standardized, want, 12, scale=1)
    if deviation:
        assert_within_ulps(deviation, spread.reshape(outer), 12, scale=0)


@each(CASES, FLOATS)
def test_matches_pytorch(device, case, dtype):
    check(device, case, dtype)


@each(FROM_AXIS, [torch.bfloat16, torch.float32])
@pytest.mark.parametrize("present", ["", "dwb"])
def test_from_an_axis(device, case, dtype, present):
    check(device, case, dtype, present, form="FromAxis")


@pytest.mark.parametrize("present", ["".join(keys) for n in range(4) for keys in itertools.combinations("sdwb", n)])
def test_optional_tensors(device, present):
    check(device, Case("", (9, 771)), torch.float16, present)


def test_stepped_weights(device):
    check(device, Case("", (9, 771)), torch.float32, weight_stride=2)


@pytest.mark.parametrize("width", [768, *WIDTHS])
def test_large_mean_is_at_least_as_accurate_as_pytorch(device, width):
    x, y = Case("", (4, width), values=normal(1e4, 1)).input_and_output(torch.float32)
    device.run("LayerNorm", [y, None, None], [x, None, None], [EPS])
    want = F.layer_norm(x.double(), (width,), eps=EPS)
    assert (y.double() - want).abs().max() <= (F.layer_norm(x.read(), (width,), eps=EPS) - want).abs().max()
    assert_within_ulps(y, want, 12, scale=1)


@each(dtypes=FLOATS)
@pytest.mark.parametrize("width", [203, 4099])
def test_constant_rows_give_the_bias(device, dtype, width):
    x, y = Case("", (3, width), values=constant(0.7)).input_and_output(dtype)
    weight, bias = (Buffer(dtype, (width,), values=normal()) for _ in range(2))
    device.run("LayerNorm", [y, None, None], [x, weight, bias], [EPS])
    assert_same_bits(y, bias.read().expand(3, width))


@each(dtypes=[torch.bfloat16, torch.float32])
@pytest.mark.parametrize("width", WIDTHS)
def test_a_row_does_not_depend_on_its_batch(device, dtype, width):
    w = Buffer(dtype, (width,), values=normal())
    check_batch_invariance(lambda y, x: device.run("LayerNorm", [y, None, None], [x, w, w], [EPS]), dtype, width)


def test_says_which_argument_is_wrong(main_device):
    x = Layout(torch.float32, (2, 3, 4))
    with fails("BAD_TENSOR_SHAPE", "input_std_deviation is [2, 3, 1], but input of shape [2, 3, 4] needs [2, 3]"):
        main_device.create("LayerNorm", x, None, Layout(torch.float32, (2, 3, 1)), x, None, None, EPS)
    with fails("BAD_TENSOR_SHAPE", "bias is [4]", "needs [3, 4]"):
        main_device.create("LayerNorm", x, None, None, x, None, Layout(torch.float32, (4,)), 1, EPS, form="FromAxis")
    with fails("BAD_PARAM", "axis is 3", "the axes -3 to 2"):
        main_device.create("LayerNorm", x, None, None, x, None, None, 3, EPS, form="FromAxis")
