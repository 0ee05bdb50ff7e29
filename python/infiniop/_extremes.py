"""Maxima and minima, and their positions. NaN wins, and of equal elements the first."""

from functools import partial
from typing import Any

from infiniop._arrays import A, Array
from infiniop._dtypes import NUMBERS, REALS, require_dtype, result_type
from infiniop._error import require_shape
from infiniop._expressions import cast, evaluate
from infiniop._plan import Plan, planned
from infiniop._reduction import Dim, axes_of, reduced_shape, with_kept_axes, with_numpy_names
from infiniop._selection import Selected
from infiniop._views import View


def _call(
    plan: Plan, operation: str, dtypes: tuple[str | None, str | None], input: View, dim: Dim, keepdim: bool
) -> None:
    """`dtypes` are those of the values and the indices, or None for a result that is not wanted."""
    require_dtype(REALS, input)
    require_shape(input.rank <= 64, f"{input}; need at most 64 dimensions")
    axes = axes_of(input, None if dim == () else dim)
    require_shape(all(input.shape[d] for d in axes), f"{input} and dim is {dim}; need an element to be the {operation}")
    shape, positions = reduced_shape(input, axes, keepdim), iter(range(2))
    results = (
        with_kept_axes(plan.output(shape, dtype, next(positions)), axes, keepdim) if dtype else None for dtype in dtypes
    )
    plan.call("Reduce", *results, input, create=[operation])


def _values(operation: str, plan: Plan, input: View, dim: Dim, keepdim: bool) -> None:
    _call(plan, operation, (input.dtype, None), input, dim, keepdim)


def _indices(operation: str, plan: Plan, input: View, dim: int | None, keepdim: bool) -> None:
    require_dtype(NUMBERS, input)
    _call(plan, operation, (None, "int64"), input, dim, keepdim)


def _both(operation: str, plan: Plan, input: View, dim: int, keepdim: bool) -> None:
    _call(plan, operation, (input.dtype, "int64"), input, dim, keepdim)


def _of_two(operation: str, plan: Plan, input: View, other: View) -> None:
    require_dtype(REALS, input, other)
    dtype = result_type(input, other)
    evaluate(plan, f"{operation}imum({cast('a', input, dtype)}, {cast('b', other, dtype)})", dtype, a=input, b=other)


class _Forms:
    """The planned functions of "max" or of "min"."""

    def __init__(self, operation: str) -> None:
        self.values, self.indices, self.of_two = (
            planned()(partial(form, operation)) for form in (_values, _indices, _of_two)
        )
        self.both = planned(2)(partial(_both, operation))

    def choose(self, input: Array, dim: Any, keepdim: bool, other: Array | None, out: Any) -> Any:
        if other is not None or hasattr(dim, "__dlpack__"):
            if keepdim or (other is not None and dim is not None):
                raise TypeError("give either other, or dim and keepdim")
            return self.of_two(out, input, dim if other is None else other)
        if dim is None:
            if keepdim:
                raise TypeError("keepdim needs dim")
            return self.values(out, input, None, keepdim)
        if out is not None and not isinstance(out, tuple):
            raise TypeError("with dim, out must be a tuple of the values and the indices")
        values, indices = out or (None, None)
        return tuple.__new__(Selected, self.both(values, indices, input, dim, keepdim))


_max, _min = _Forms("max"), _Forms("min")


def max(input: Array, dim: Any = None, keepdim: bool = False, *, other: Array | None = None, out: Any = None) -> Any:
    """The maximum of all; or along a dimension, with its indices; or, for an array in place of dim, of each pair."""
    return _max.choose(input, dim, keepdim, other, out)


def amax(
    input: A, dim: Dim = None, keepdim: bool = False, *, axis: Dim = None, keepdims: bool = False, out: A | None = None
) -> A:
    """The maximum over the given dimensions or over all."""
    return _max.values(out, input, *with_numpy_names(dim, keepdim, axis, keepdims))


def argmax(input: A, dim: int | None = None, keepdim: bool = False, *, out: A | None = None) -> A:
    """The index of the first largest element along a dimension, or in the flattened input."""
    return _max.indices(out, input, dim, keepdim)


def min(input: Array, dim: Any = None, keepdim: bool = False, *, other: Array | None = None, out: Any = None) -> Any:
    """The minimum of all; or along a dimension, with its indices; or, for an array in place of dim, of each pair."""
    return _min.choose(input, dim, keepdim, other, out)


def amin(
    input: A, dim: Dim = None, keepdim: bool = False, *, axis: Dim = None, keepdims: bool = False, out: A | None = None
) -> A:
    """The minimum over the given dimensions or over all."""
    return _min.values(out, input, *with_numpy_names(dim, keepdim, axis, keepdims))


def argmin(input: A, dim: int | None = None, keepdim: bool = False, *, out: A | None = None) -> A:
    """The index of the first smallest element along a dimension, or in the flattened input."""
    return _min.indices(out, input, dim, keepdim)
