"""The reference for LogCumSumExp."""

import torch

from support.checks import assert_within_ulps


def check_logcumsumexp(device, y, x, axis, exclusive, reverse):
    lines = x.double().flip(axis) if reverse else x.double()
    want = torch.logcumsumexp(lines, axis)
    if exclusive and want.numel():
        want = torch.atleast_1d(want).roll(1, axis).index_fill(axis, torch.tensor(0), -torch.inf).view(x.shape)
    device.run("LogCumSumExp", [y], [x], [axis, exclusive, reverse])
    # An absolute error in the logarithm is a relative one in the sum. In F64, PyTorch's own errors add up too.
    ulps = 4 + (x.shape[axis] ** 0.5 / 2 if x.dtype == torch.float64 and x.shape else 0)
    assert_within_ulps(y, want.flip(axis) if reverse else want, ulps, scale=4)
