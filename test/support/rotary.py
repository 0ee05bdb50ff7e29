import torch

from support.checks import assert_within_ulps


def assert_rotated(got, x, sin, cos, adjacent=False):
    """`sin` and `cos` have an entry for each pair of x."""
    split = (lambda t: (t[..., 0::2], t[..., 1::2])) if adjacent else (lambda t: t.chunk(2, -1))
    (u, v), sin, cos = split(x.double()), sin.double(), cos.double()
    for part, terms in zip(split(got), [(u * cos, -v * sin), (u * sin, v * cos)], strict=True):
        assert_within_ulps(part, sum(terms), 2, scale=torch.maximum(*map(torch.abs, terms)))
