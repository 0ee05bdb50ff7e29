"""Views of one tensor, restated for another that has the same elements in another layout."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

import sympy

from infiniop import _core
from infiniop._compile.ir import Value
from infiniop._compile.sizes import Size, is_symbolic, simplified

Sizes = tuple[Size, ...]


def _magnitude(size: Size) -> int:
    """Orders the strides of a tensor, whatever its sizes are."""
    return int(size.xreplace(dict.fromkeys(size.free_symbols, sympy.Integer(1009)))) if is_symbolic(size) else int(size)


def _quotient(a: Size, b: Size) -> Size | None:
    """If it is whole, and not negative, for all sizes."""
    if not (is_symbolic(a) or is_symbolic(b)):
        return a // b if a % b == 0 and a >= 0 else None
    quotient = sympy.sympify(a) / b
    return simplified(quotient) if quotient.is_integer and quotient.is_nonnegative else None


def order_of(x: Value) -> list[int]:
    """Its dimensions that have an extent, from the outermost in memory."""
    return sorted((d for d in range(x.rank) if x.shape[d] != 1), key=lambda d: -_magnitude(x.strides[d]))


def laid_out(x: Value, order: Sequence[int]) -> Value:
    """With no gaps, and with those dimensions in that order."""
    strides, stride = list(x.strides), 1
    for d in reversed(order):
        strides[d], stride = stride, stride * x.shape[d]
    return replace(x, strides=tuple(strides))


def has_same_strides(x: Value, y: Value) -> bool:
    return all(extent == 1 or a == b for extent, a, b in zip(x.shape, x.strides, y.strides, strict=True))


def is_dense(x: Value) -> bool:
    return has_same_strides(x, laid_out(x, range(x.rank)))


def is_compact(x: Value) -> bool:
    """Dense in some order of its dimensions."""
    return has_same_strides(x, laid_out(x, order_of(x)))


def keeps_rows(x: Value, moved: Value) -> bool:
    """Whether neighbours in memory are still that."""
    return all(extent == 1 or a != 1 or b == 1 for extent, a, b in zip(x.shape, x.strides, moved.strides, strict=True))


@lru_cache(maxsize=4096)
def _restated(
    shape: Sizes, strides: Sizes, offset: Size, extents: Sizes, old: Sizes, new: Sizes
) -> tuple[Sizes, Size] | None:
    dims: list[list[Size]] = []  # Outermost first, and merged where both layouts allow it.
    for extent, a, b in sorted(
        (d for d in zip(extents, old, new, strict=True) if d[0] != 1), key=lambda d: -_magnitude(d[1])
    ):
        if _magnitude(a) <= 0:
            return None
        outer = dims.pop()[0] if dims and dims[-1][1:] == [a * extent, b * extent] else 1
        dims.append([outer * extent, a, b])
    spare, new_offset = [extent - 1 for extent, _, _ in dims], 0
    for d, (_, a, b) in enumerate(dims):
        steps = _quotient(offset, a) if is_symbolic(offset) or is_symbolic(a) else max(offset // a, 0)
        if steps:
            spare[d], offset, new_offset = spare[d] - steps, simplified(offset - steps * a), new_offset + steps * b
    new_strides = []
    for extent, stride in zip(shape, strides, strict=True):
        if extent == 1 or stride == 0:
            new_strides.append(stride)
            continue
        found = ((d, steps) for d, (_, a, _) in enumerate(dims) if (steps := _quotient(stride, a)))
        d, steps = next(found, (-1, None))
        if steps is None:
            return None
        spare[d] -= steps * (extent - 1)
        new_strides.append(simplified(steps * dims[d][2]))
    is_inside = all(sympy.expand(n).is_nonnegative if is_symbolic(n) else n >= 0 for n in spare)
    return (tuple(new_strides), new_offset) if offset == 0 and is_inside else None


def relocated(view: Value, old: Value, new: Value) -> Value | None:
    """What `view` takes of `old`, but from `new`, which broadcasts to that. None unless strides can say it."""
    offset = _quotient(simplified(view.offset - old.offset), _core.DTYPE_SIZES[old.dtype])
    if offset is None or view.dtype != old.dtype or 0 in old.shape or 0 in view.shape:
        return None
    found = _restated(view.shape, view.strides, offset, old.shape, old.strides, new.expand(old.shape).strides)
    if found is None:
        return None
    new_offset = simplified(new.offset + found[1] * _core.DTYPE_SIZES[new.dtype])
    return replace(new, shape=view.shape, strides=found[0], offset=new_offset)
