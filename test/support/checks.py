import math
from contextlib import contextmanager

import pytest
import torch

from scripts import capi
from support.buffers import Buffer

HALVES = [torch.float16, torch.bfloat16]
FLOATS_UP_TO_32 = [*HALVES, torch.float32]
FLOATS = [*FLOATS_UP_TO_32, torch.float64]
REAL_TYPES = [dtype for dtype in capi.DTYPE_NAMES if not dtype.is_complex]


def each(cases=None, dtypes=None):
    """Parametrises a test over `case` and `dtype`."""

    def decorate(test):
        if dtypes is not None:
            test = pytest.mark.parametrize("dtype", dtypes, ids=capi.DTYPE_NAMES.get)(test)
        return test if cases is None else pytest.mark.parametrize("case", cases, ids=str)(test)

    return decorate


@contextmanager
def fails(status, *fragments):
    with pytest.raises(capi.InfiniError) as caught:
        yield
    assert caught.value.status == status, caught.value
    for fragment in fragments:
        assert fragment in caught.value.message


def _tensor(value):
    return value.read() if isinstance(value, Buffer) else value


def assert_same_bits(got, want):
    got, want = _tensor(got), _tensor(want)
    assert (got.dtype, got.shape) == (want.dtype, want.shape)
    as_bytes = [torch.empty(t.numel(), dtype=t.dtype).copy_(t.flatten()).view(torch.uint8) for t in (got, want)]
    assert torch.equal(*as_bytes)


def ulp(magnitude, dtype):
    info = torch.finfo(dtype)
    exponent = torch.frexp(magnitude.clamp(info.tiny, info.max))[1]
    return torch.ldexp(torch.full_like(magnitude, info.eps), exponent - 1)


def assert_within_ulps(got, want, ulps, scale=None):
    """Checks every element against a float64 result, allowing `ulps` units in the last place of its dtype.

    Where a result is a difference of larger terms, `scale` is their size. The error then allowed is that of the
    arithmetic at that size, which is F32 for 16-bit types; they get one unit of their own on top, for the rounding.
    """
    got = _tensor(got)
    assert got.shape == want.shape
    if scale is None:
        allowed = ulps * ulp(want.abs(), got.dtype)
    else:
        arithmetic = torch.float32 if got.dtype in HALVES else got.dtype
        allowed = ulps * ulp(torch.maximum(want.abs(), torch.as_tensor(scale, dtype=torch.float64)), arithmetic)
        if got.dtype in HALVES:
            allowed += ulp(want.abs(), got.dtype)
    error = (got.double() - want).abs()
    right = (got == want.to(got.dtype)) | (got.isnan() & want.isnan()) | (want.isfinite() & (error <= allowed))
    if not right.all():
        excess = torch.where(right, 0, (error / allowed).nan_to_num(math.inf, math.inf))
        at = tuple(i.item() for i in torch.unravel_index(excess.argmax(), excess.shape)) if excess.dim() else ()
        raise AssertionError(
            f"{(~right).sum()} of {right.numel()} elements are wrong; the worst, at {at}, is {got[at].item()!r} "
            f"instead of {want[at].item()!r}: {excess[at]:.3g} times the allowed error"
        )
