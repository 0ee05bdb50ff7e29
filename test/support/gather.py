"""What the tests of padding, windows, pooling, resampling and convolution share."""

import ctypes
from dataclasses import dataclass
from functools import partial

import pytest
import torch
import torch.nn.functional as F

from scripts import capi
from support.buffers import Buffer, normal, random_bits, strides_in_order
from support.checks import assert_same_bits, assert_within_ulps

ints, longs = partial(capi.array, ctypes.c_int), partial(capi.array, ctypes.c_int64)
WORDS = {1: torch.int8, 2: torch.int16, 4: torch.int32, 8: torch.int64}
USUAL_TYPES = [torch.bfloat16, torch.float32]


def options_struct(*members):
    """A struct that has its size, and then 64-bit integers and, for tuples, arrays of three."""
    words = [word for member in members for word in ((*member, 0, 0, 0)[:3] if isinstance(member, tuple) else [member])]
    return longs([8 * (1 + len(words)), *words])


def f32(*shape):
    return capi.Layout(torch.float32, shape)


@dataclass(frozen=True)
class Placed:
    """A layout for any shape. `step` multiplies every stride."""

    channels_last: bool = False
    padding: int = 0
    offset: int = 0
    step: int = 1

    def buffer(self, dtype, shape, values=None):
        order = [0, *range(2, len(shape)), 1] if self.channels_last else None
        strides = [self.step * stride for stride in strides_in_order(shape, order, self.padding)]
        return Buffer(dtype, shape, strides, self.offset, values)


DENSE, RAGGED, STEPPED = Placed(), Placed(padding=3, offset=1), Placed(step=2)
BACKWARDS, CHANNELS_LAST = Placed(step=-1), Placed(channels_last=True)


@dataclass(frozen=True)
class Row:
    """A row of a test table: why it exists, the shape of x, the operator's settings, and the layouts."""

    why: str
    shape: tuple
    settings: object = None
    x: Placed = DENSE
    y: Placed = DENSE

    def __str__(self):
        return self.why

    def bits(self, dtype):
        return self.x.buffer(dtype, self.shape, random_bits(dtype, self.shape))

    def numbers(self, dtype):
        return self.x.buffer(dtype, self.shape, normal())


def table(rows, dtypes):
    """Every row in BF16 and F32, and the first in the other dtypes too."""
    pairs = [(row, dtype) for row in rows for dtype in (dtypes if row is rows[0] else USUAL_TYPES)]
    return pytest.mark.parametrize(("row", "dtype"), pairs, ids=[f"{r}-{capi.DTYPE_NAMES[d]}" for r, d in pairs])


def moved(x, move, constant=0):
    """Where `move` takes x's elements, bit for bit. It sees their numbers from 1 on, and gives 0 for the constant."""
    values = x.read()
    numbers = move(torch.arange(1.0, values.numel() + 1, dtype=torch.float64).view(values.shape)).long()
    words = [
        t.flatten().view(WORDS[x.dtype.itemsize])
        for t in (torch.tensor([constant], dtype=torch.float64).to(x.dtype), values)
    ]
    return torch.cat(words)[numbers].view(x.dtype)


def check_moves(device, name, x, make_y, move, create=(), constant=0):
    want = moved(x, move, constant)
    y = make_y(x.dtype, want.shape)
    device.run(name, [y], [x], create)
    assert_same_bits(y, want)


def check_blends(device, name, x, make_y, blend, create=()):
    want = blend(x.double())
    y = make_y(x.dtype, want.shape)
    device.run(name, [y], [x], create)
    assert_within_ulps(y, want, 8, scale=blend(x.double().abs()))


def nearest(x, size):
    """PyTorch finds the sources in F32 only for data of that type or narrower."""
    for dim, extent in enumerate(size, x.dim() - len(size)):
        x = x.index_select(dim, F.interpolate(torch.arange(1.0 * x.shape[dim])[None, None], extent).flatten().long())
    return x


def linear(x, size, align_corners):
    """With exact positions. PyTorch's are rounded, which costs an ulp for each element before them on the axis."""
    for dim, outputs in enumerate(size, x.dim() - len(size)):
        inputs, o = x.shape[dim], torch.arange(outputs)
        numerator = o * (inputs - 1) if align_corners else ((2 * o + 1) * inputs - outputs).clamp(min=0)
        denominator = max(outputs - 1, 1) if align_corners else 2 * outputs
        first, beyond = numerator // denominator, (numerator % denominator).double()
        x = x.movedim(dim, -1)
        x = x[..., first] * (denominator - beyond) + x[..., (first + 1).clamp(max=inputs - 1)] * beyond
        x = (x / denominator).movedim(-1, dim)
    return x


def padded(x, amounts, mode):
    """PyTorch's modes other than constant take only some ranks, and wrap around only once."""
    if mode not in ("reflect", "replicate", "circular"):
        return F.pad(x, amounts)
    for pair, (before, after) in enumerate(zip(amounts[::2], amounts[1::2], strict=True)):
        extent = x.shape[-1 - pair]
        if mode == "circular":
            sources = torch.arange(-before, extent + after) % extent
        else:
            sources = F.pad(torch.arange(1.0 * extent)[None], (before, after), mode)[0].long()
        x = x.index_select(-1 - pair, sources)
    return x


def pooled(x, kernel, stride, padding):
    """PyTorch limits the padding to half of the kernel."""
    x = F.pad(x, [amount for amount in reversed(padding) for _ in range(2)])
    return getattr(F, f"avg_pool{len(kernel)}d")(x, kernel, stride)


# For the adaptive pools of one axis. The setting is the number of outputs.
ADAPTIVE_ROWS = [
    Row("uneven windows", (3, 7, 100), 37),
    Row("even windows", (5, 96), 48),
    Row("more outputs than inputs", (2, 3, 9), 50),
    Row("windows that are gathered", (11, 1300), 190),
    Row("windows that lanes share", (3, 5, 200), 7, RAGGED, RAGGED),
    Row("windows of many packs", (37, 1001), 3, RAGGED),
    Row("one window a row", (4, 9, 49), 1),
    Row("windows in parts", (2, 20001), 3),
    Row("long stepped windows", (2, 9001), 2, STEPPED, STEPPED),
    Row("several tiles", (2, 3000), 1700),
    Row("channels last", (2, 20, 90), 4, CHANNELS_LAST, CHANNELS_LAST),
    Row("backwards", (3, 70), 20, BACKWARDS),
    Row("the same size", (3, 20), 20),
    Row("no rows", (0, 3, 8), 2),
]
