"""Python's functions beside PyTorch's of the same name."""

import torch
import torch.nn.functional as F

import infiniop


def _strided_like(tensor):
    return tensor.new_empty(*tensor.shape[::-1], 2)[..., 0].permute(tuple(reversed(range(tensor.dim()))))


def _padded_like(tensor):
    return tensor.new_empty([n + 1 for n in tensor.shape])[tuple(map(slice, tensor.shape))]


def same_call(name, *arguments, equal_nan=False, **options):
    """With a new result, and then with a dense, a strided and a padded `out`."""
    want = (getattr(F, name, None) or getattr(torch, name))(*arguments, **options)
    function, several = getattr(infiniop, name), isinstance(want, tuple)
    want = tuple(want) if several else want
    got = function(*arguments, **options)
    torch.testing.assert_close(got, want, equal_nan=equal_nan)
    assert all(result.is_contiguous() for result in (got if several else [got]))
    for like in (torch.empty_like, _strided_like, _padded_like):
        out = tuple(map(like, got)) if several else like(got)
        assert function(*arguments, **options, out=out) is out or several
        torch.testing.assert_close(out, want, equal_nan=equal_nan)
