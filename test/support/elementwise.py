"""The checks that every elementwise operator gets."""

import math

import torch

from support import HALVES, Buffer, Case, assert_same_bits, assert_within_ulps, normal

LAYOUTS = [
    Case("scalar", ()),
    Case("fewer than a vector", (3,)),
    Case("tail after the vectors", (4099,)),
    Case("enough for several threads", (300_007,)),
    Case("input off alignment", (5, 24), offset=1),
    Case("output off alignment", (1030,), out_offset=1),
    Case("odd row pitch", (5, 24), strides=(27, 1), out_strides=(29, 1)),
    Case("long padded rows", (7, 1001), strides=(1003, 1), out_strides=(1010, 1), offset=3),
    Case("rows of two", (301, 2), strides=(5, 1), out_strides=(3, 1)),
    Case("broadcast row", (9, 515), strides=(0, 1)),
    Case("broadcast column", (9, 515), strides=(1, 0)),
    Case("broadcast scalar", (4, 40), strides=(0, 0)),
    Case("column-major input", (33, 300), strides=(1, 33)),
    Case("stepped output", (2, 700), out_strides=(1500, 2)),
    Case("overlapping input", (6, 50), strides=(3, 1)),
    Case("negative strides", (6, 70), strides=(-80, -1), out_strides=(-70, 1)),
    Case("junk strides on extents of 1", (1, 40, 1), strides=(7, 1, -9), out_strides=(0, 1, 0)),
    Case("in place", (3, 1025), strides=(1030, 1), offset=1, in_place=True),
    Case("nothing to do", (0, 64)),
]
OUTPUT_LAYOUTS = [case for case in LAYOUTS if case.out_strides or not (case.strides or case.offset)]


def sigmoid(x):
    """torch.sigmoid gives 0 where e^-x overflows, although the result is still a subnormal number."""
    return torch.where(x < -700, x.exp(), x.sigmoid())


def weighted(weight, x):
    """weight * x, where a weight of 0 cancels an infinity. PyTorch gives NaN there, as for silu(-inf)."""
    return weight * torch.where((weight == 0) & x.isinf(), x.sign(), x)


def every_value(dtype):
    """Every 16-bit value; for wider types, the special ones and a sweep of all magnitudes."""
    if dtype in HALVES:
        return torch.arange(-(2**15), 2**15, dtype=torch.int32).to(torch.int16).view(dtype)
    info = torch.finfo(dtype)
    special = torch.tensor([0, math.inf, math.nan, info.max, info.tiny, info.tiny * info.eps], dtype=torch.float64)
    sweeps = torch.linspace(0, 30, 60_001), torch.linspace(30, 130, 2001), torch.logspace(-44, 38, 5001).double()
    positive = torch.cat([special, *sweeps])
    return torch.cat([positive, -positive]).to(dtype)


def check_layout(device, name, reference, case, dtype, ulps):
    """The case's layout is that of the last input; any others are dense."""
    last, output = case.input_and_output(dtype)
    inputs = [*(Buffer(dtype, case.shape, values=normal()) for _ in range(reference.__code__.co_argcount - 1)), last]
    check(device, name, reference, output, inputs, ulps)


def check_values(device, name, reference, values, ulps):
    check(device, name, reference, Buffer(values[0].dtype, values[0].shape), [Buffer.of(v) for v in values], ulps)


def check(device, name, reference, output, inputs, ulps):
    """`ulps` bounds F32 and F64, as a number or a function of the inputs. Halves are within 1, or exact for 0."""
    wide = [buffer.double() for buffer in inputs]
    device.run(name, [output], inputs)
    want = reference(*wide)
    if ulps == 0:
        assert_within_ulps(output, want, 0)
    elif output.dtype in HALVES:
        assert_within_ulps(output, want.to(output.dtype).double(), 1)
    else:
        assert_within_ulps(output, want, ulps(*wide) if callable(ulps) else ulps)


def assert_matches_pytorch_tightly(device, name, peer, *scalars):
    """The tightest tolerance that any caller uses: 1e-7 of PyTorch's own F32 result."""
    x, y = Buffer.of(torch.rand(500_000) * 2 - 1), Buffer(torch.float32, (500_000,))
    device.run(name, [y], [x], scalars)
    torch.testing.assert_close(
        y.read(), peer(x.read().to("cpu" if device.is_plugin else device.torch)).cpu(), atol=1e-7, rtol=1e-7
    )


def check_integers(device, name, reference, dtype):
    """Over the dtype's whole range, so that results wrap."""
    info = torch.iinfo(dtype)
    inputs = [Buffer.of(torch.randint(info.min, info.max, (5, 203), dtype=dtype), (210, 1)) for _ in range(2)]
    output = Buffer(dtype, (5, 203))
    device.run(name, [output], inputs)
    assert torch.equal(output.read(), reference(*(buffer.read() for buffer in inputs)))


def check_constant(device, name, value, case, dtype):
    """For the operators that ignore their input."""
    y = case.output(dtype)
    device.run(name, [y], [y])
    assert_same_bits(y, torch.full(case.shape, value).to(dtype))
