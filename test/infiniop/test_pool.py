import math
from dataclasses import astuple, dataclass

import pytest
import torch
import torch.nn.functional as F

from support import FLOATS, Buffer, assert_same_bits, fails
from support.gather import BACKWARDS, CHANNELS_LAST, RAGGED, Row, check_blends, f32, options_struct, table


@dataclass(frozen=True)
class Options:
    maximum: int = 0
    kernel: tuple = ()
    strides: tuple = ()
    dilations: tuple = ()
    pads: tuple = ()
    ceil_mode: int = 0
    exclude_pads: int = 0
    divisor: int = 0

    def struct(self):
        return options_struct(*astuple(self))

    def pool(self, x):
        window, ceil_mode = (self.kernel, self.strides or None, self.pads or 0), bool(self.ceil_mode)
        if self.maximum:
            return getattr(F, f"max_pool{x.dim() - 2}d")(x, *window, self.dilations or 1, ceil_mode)
        divisor = [self.divisor] if self.divisor else []
        return getattr(F, f"avg_pool{x.dim() - 2}d")(x, *window, ceil_mode, not self.exclude_pads, *divisor)


LAST = CHANNELS_LAST, CHANNELS_LAST
ROWS = [
    Row("a mean without its padding", (2, 3, 9, 40), Options(0, (3, 4), (2, 3), (), (1, 2), 1, 1)),
    Row("ceil_mode counts the padding, but no more", (2, 17, 6, 8), Options(0, (3, 3), (2, 2), (), (1, 1), 1), *LAST),
    Row("a divisor", (1, 2, 4, 5, 6), Options(0, (1, 1, 1), divisor=-3), RAGGED, RAGGED),
    Row("maxima, channels last", (2, 17, 12, 9), Options(1, (3, 3), (2, 2), (), (1, 1), 1), *LAST),
    Row("no window starts in the padding", (2, 3, 5), Options(1, (2,), (), (), (1,), 1), BACKWARDS),
    Row("dilated maxima", (2, 3, 9, 40), Options(1, (3, 2), (2, 1), (2, 3), (1, 1), 1), RAGGED, RAGGED),
    Row("a window in parts", (1, 2, 70, 71), Options(1, (66, 68), (3, 3), (), (1, 0), 1)),
    Row("no images", (0, 2, 4), Options(1, (2,))),
]


@table(ROWS, FLOATS)
def test_matches_pytorch(main_device, row, dtype):
    x, options = row.numbers(dtype), row.settings
    if not options.maximum:
        return check_blends(main_device, "Pool", x, row.y.buffer, options.pool, [options.struct()])
    want = options.pool(x.double()).to(dtype)
    y = row.y.buffer(dtype, want.shape)
    main_device.run("Pool", [y], [x], [options.struct()])
    assert_same_bits(y, want)


@pytest.mark.parametrize("dilation", [1, 2])
def test_nan_wins_and_the_padding_does_not(real_device, dilation):
    x, options = (
        torch.tensor([[[-math.inf, -math.inf, -2, -3, math.nan, -1, -5]]]),
        Options(1, (2,), (1,), (dilation,), (1,)),
    )
    y = Buffer(torch.float32, options.pool(x).shape)
    real_device.run("Pool", [y], [Buffer.of(x)], [options.struct()])
    torch.testing.assert_close(y.read(), options.pool(x), equal_nan=True)


@pytest.mark.parametrize(("maximum", "pool"), [(0, F.adaptive_avg_pool2d), (1, F.adaptive_max_pool2d)])
def test_without_a_kernel_it_is_adaptive(real_device, maximum, pool):
    x = CHANNELS_LAST.buffer(torch.float32, (2, 5, 9, 11), torch.randn(2, 5, 9, 11))
    check_blends(real_device, "Pool", x, RAGGED.buffer, lambda x: pool(x, (4, 13)), [Options(maximum).struct()])


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        (Options(pads=(1,)), "BAD_PARAM", "no kernel"),
        (Options(0, (2,), dilations=(2,)), "BAD_PARAM", "a mean takes none"),
        (Options(1, (2,), divisor=2), "BAD_PARAM", "a maximum takes neither"),
        (Options(0, (2,), pads=(2,)), "BAD_PARAM", "the padding is 2"),
        (Options(0, (2,), (-1,)), "BAD_PARAM", "the stride -1"),
        (Options(0, (2,), ceil_mode=2), "BAD_PARAM", "ceil_mode is 2"),
        (Options(0, (10,)), "BAD_TENSOR_SHAPE", "does not fit"),
        (Options(0, (2,), ceil_mode=1), "BAD_TENSOR_SHAPE", "needs [1, 2, 5]"),
    ],
)
def test_refusals(main_device, options, status, message):
    with fails(status, message):
        main_device.create("Pool", f32(1, 2, 4), f32(1, 2, 9), options.struct())
