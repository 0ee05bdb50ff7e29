"""Sums, statistics, norms and distances."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from infiniop._arrays import A, Array
from infiniop._dtypes import (
    FLOATS,
    REALS,
    name_of,
    narrows,
    require_dtype,
    require_same_dtype,
    result_type,
    widened,
)
from infiniop._error import require, require_rank, require_shape
from infiniop._expressions import assign, common_shape, interim, norm, sum_rows
from infiniop._plan import Plan, planned
from infiniop._views import Shape, View, broadcast_shapes

Dim = int | Sequence[int] | None


def broadcast(plan: Plan, dtype: str, *views: View) -> list[View]:
    shape = common_shape(*views)
    return [plan.converted(view, dtype).expand(shape) for view in views]


def axes_of(x: View, dim: Dim) -> list[int]:
    axes = [x.axis(d) for d in (range(x.rank) if dim is None else dim if isinstance(dim, Sequence) else [dim])]
    require(len(set(axes)) == len(axes), f"dim is {dim}, which names a dimension twice")
    return sorted(axes) if x.rank else []


def reduced_shape(x: View, axes: Sequence[int], keepdim: bool) -> Shape:
    return tuple(1 if d in axes else extent for d, extent in enumerate(x.shape) if keepdim or d not in axes)


def with_kept_axes(result: View, axes: Sequence[int], keepdim: bool) -> View:
    """As Reduce takes it."""
    for axis in () if keepdim else axes:
        result = result.unsqueeze(axis)
    return result


def _reduce(plan: Plan, operator: str, outputs: Sequence[View], x: View, axes: Sequence[int], *flags: bool) -> None:
    """The last flag is keepdim."""
    plan.call(operator, *outputs, x, create=[axes, len(axes), *flags], run=[None, 0, *flags])


def total(plan: Plan, x: View) -> View:
    """The sum of all its floats, as a temporary."""
    _reduce(plan, "Sum", [y := plan.temporary((), x.dtype)], x, [*range(x.rank)], False)
    return y


def with_numpy_names(dim: Dim, keepdim: bool, axis: Dim = None, keepdims: bool = False) -> tuple[Dim, bool]:
    if dim is not None and axis is not None:
        raise TypeError("give either dim or axis")
    return axis if dim is None else dim, keepdim or keepdims


@planned()
def _sum(plan: Plan, input: View, dim: Dim, keepdim: bool, dtype: str | None) -> None:
    require_dtype(REALS, input, replace(input, name="dtype", dtype=dtype or input.dtype))
    axes = axes_of(input, None if dim == () else dim)  # Unlike in all(), an empty list stands for every axis.
    x = plan.converted(input, dtype or input.dtype)
    out = plan.output(reduced_shape(x, axes, keepdim), dtype or (x.dtype if x.dtype in FLOATS else "int64"))
    if x.dtype in FLOATS:
        _reduce(plan, "Sum", [out], x, axes, keepdim)
    else:
        sum_rows(plan, plan.rows(out, axes if keepdim else []), plan.rows(x, axes))


def sum(
    input: A,
    dim: Dim = None,
    keepdim: bool = False,
    *,
    dtype: Any = None,
    axis: Dim = None,
    keepdims: bool = False,
    out: A | None = None,
) -> A:
    """The sum over the given dimensions or over all, after any conversion to dtype. Integers give int64."""
    return _sum(out, input, *with_numpy_names(dim, keepdim, axis, keepdims), None if dtype is None else name_of(dtype))


@planned()
def _mean(plan: Plan, input: View, dim: Dim, keepdim: bool, dtype: str | None) -> None:
    require_dtype(FLOATS, replace(input, name="dtype", dtype=dtype) if dtype else input)
    axes = axes_of(input, None if dim == () else dim)
    x = plan.converted(input, dtype or input.dtype)
    out = plan.output(reduced_shape(x, axes, keepdim), x.dtype)
    plan.call("Reduce", with_kept_axes(out, axes, keepdim), None, x, create=["mean"])


def mean(
    input: A,
    dim: Dim = None,
    keepdim: bool = False,
    *,
    dtype: Any = None,
    axis: Dim = None,
    keepdims: bool = False,
    out: A | None = None,
) -> A:
    """The mean over the given dimensions or over all, after any conversion to dtype."""
    return _mean(out, input, *with_numpy_names(dim, keepdim, axis, keepdims), None if dtype is None else name_of(dtype))


@planned()
def _all(plan: Plan, input: View, dim: Dim, keepdim: bool) -> None:
    axes = axes_of(input, dim)
    x = input if input.dtype in ("bool", "uint8") else interim(plan, "x != 0", "bool", x=input)
    out = plan.output(reduced_shape(x, axes, keepdim), x.dtype)
    _reduce(plan, "All", [replace(out, dtype="bool")], x, axes, keepdim)


def all(
    input: A, dim: Dim = None, keepdim: bool = False, *, axis: Dim = None, keepdims: bool = False, out: A | None = None
) -> A:
    """Whether no element is 0, over the given dimensions or over all. The result is bool, or uint8 for uint8."""
    return _all(out, input, *with_numpy_names(dim, keepdim, axis, keepdims))


def _moments(
    outputs: int, plan: Plan, input: View, dim: bool | Dim, keepdim: bool, unbiased: bool, correction: float | None
) -> None:
    require_dtype(FLOATS, input)
    if isinstance(dim, bool):  # PyTorch also has var(input, unbiased).
        unbiased = dim
        dim = None
    correction = int(bool(unbiased)) if correction is None else correction
    operator, axes = "VarMean" if outputs == 2 else "Var", axes_of(input, None if dim == () else dim)
    results = [plan.output(reduced_shape(input, axes, keepdim), input.dtype, i) for i in range(outputs)]
    if correction in (0, 1):
        _reduce(plan, operator, results, input, axes, correction == 1, keepdim)
        return
    x = plan.converted(input, widened(input.dtype))
    biased, *means = (plan.temporary(result.shape, x.dtype) for result in results)
    _reduce(plan, operator, [biased, *means], x, axes, False, keepdim)
    count = math.prod(x.shape[d] for d in axes)
    assign(
        plan,
        results[0],
        "x * factor",
        x=biased,
        factor=count / (count - correction) if count > correction else math.inf,
    )
    if means:
        plan.copy(results[1], means[0])


_var, _var_mean = planned(1)(partial(_moments, 1)), planned(2)(partial(_moments, 2))


def var(
    input: A,
    dim: Dim = None,
    unbiased: bool = True,
    keepdim: bool = False,
    *,
    correction: float | None = None,
    axis: Dim = None,
    keepdims: bool = False,
    out: A | None = None,
) -> A:
    """The variance over the given dimensions or over all. A bool in place of dim is `unbiased`.

    The divisor is the number of elements less `correction`, which overrides `unbiased`.
    """
    return _var(out, input, *with_numpy_names(dim, keepdim, axis, keepdims), unbiased, correction)


def var_mean(
    input: A,
    dim: Dim = None,
    unbiased: bool = True,
    keepdim: bool = False,
    *,
    correction: float | None = None,
    axis: Dim = None,
    keepdims: bool = False,
    out: tuple[A | None, A | None] = (None, None),
) -> tuple[A, A]:
    """The variance as from var(), and the mean."""
    variance, mean = out
    return _var_mean(variance, mean, input, *with_numpy_names(dim, keepdim, axis, keepdims), unbiased, correction)


@planned()
def _dist(plan: Plan, input: View, other: View, p: float) -> None:
    require_dtype(REALS, input, other)
    dtype = result_type(input, other)
    require_dtype(FLOATS, replace(input, dtype=dtype))
    require(not math.isnan(p), "p is NaN")
    out = plan.output((), dtype)
    if p == 0:  # The operator does not count NaN.
        sum_rows(plan, out.unsqueeze(0), plan.merged(interim(plan, "a - b != 0", "bool", a=input, b=other), 0))
    else:
        plan.call("Dist", out, *broadcast(plan, dtype, input, other), create=[p])


def dist(input: A, other: Array, p: float = 2, *, out: A | None = None) -> A:
    """The p-norm of input - other, which broadcast."""
    return _dist(out, input, other, p)


def is_whole_power(p: float) -> bool:
    """Whether the operators that have an int for p take it."""
    return 1 <= p < 1 << 31 and p % 1 == 0


@planned()
def _normalize(plan: Plan, input: View, p: float, dim: Dim, eps: float) -> None:
    require_dtype(FLOATS, input)
    axes, out = axes_of(input, None if dim == () else dim), plan.like(input)
    if len(axes) == 1 and is_whole_power(p) and eps >= 0 and not narrows(input.dtype, eps):
        plan.call("LPNorm", out, input, create=[axes[0], int(p), eps])
    elif 0 not in input.shape:
        with plan.rows_output(out, axes) as y:
            assign(plan, y, f"x / maximum({norm('x', p)}, eps)", x=plan.rows(input, axes), p=float(p), eps=eps)


def normalize(input: A, p: float = 2, dim: Dim = 1, eps: float = 1e-12, out: A | None = None) -> A:
    """input / max(its p-norm along the given dimensions, eps)"""
    return _normalize(out, input, p, dim, eps)


@planned()
def _dot(plan: Plan, input: View, tensor: View) -> None:
    require_dtype(FLOATS, input)
    require_same_dtype(input, tensor)
    require_rank(1, input=input, tensor=tensor)
    require_shape(input.shape == tensor.shape, f"{input}, but {tensor}")
    forwards = (vector if vector.strides[0] > 0 else plan.dense_copy(vector) for vector in (input, tensor))
    plan.call("Dot", plan.output((), input.dtype), *forwards)


def dot(input: A, tensor: Array, *, out: A | None = None) -> A:
    """The inner product of two vectors."""
    return _dot(out, input, tensor)


@planned()
def _cdist(plan: Plan, x1: View, x2: View, p: float, compute_mode: str) -> None:
    modes = "use_mm_for_euclid_dist_if_necessary", "use_mm_for_euclid_dist", "donot_use_mm_for_euclid_dist"
    require(compute_mode in modes, f"compute_mode is {compute_mode!r}; need one of {', '.join(modes)}")
    require(p >= 0, f"p is {p}; need 0 or more")
    require_dtype(FLOATS, x1)
    require_same_dtype(x1, x2)
    fits = min(x1.rank, x2.rank) >= 2 and x1.shape[-1] == x2.shape[-1]
    require_shape(fits, f"{x1} and {x2}; need [..., P, M] and [..., R, M]")
    batch = broadcast_shapes(x1.shape[:-2], x2.shape[:-2])
    with plan.merged_output((*batch, x1.shape[-2], x2.shape[-2]), x1.dtype, 2) as y:
        plan.call("Cdist", y, *(plan.merged(x.expand(batch + x.shape[-2:]), 2) for x in (x1, x2)), create=[p])


def cdist(
    x1: A, x2: Array, p: float = 2, compute_mode: str = "use_mm_for_euclid_dist_if_necessary", *, out: A | None = None
) -> A:
    """The p-norm distance between each row of x1 and each of x2. No compute_mode uses a matrix product."""
    return _cdist(out, x1, x2, p, compute_mode)
