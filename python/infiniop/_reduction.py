"""Sums, statistics, norms and distances."""

from collections.abc import Sequence
from functools import partial

from infiniop._arrays import A, Array
from infiniop._error import Error, require_shape
from infiniop._plan import Plan, like_input, planned
from infiniop._views import View, broadcast_shapes

Dim = int | Sequence[int] | None


def broadcast(*views: View) -> list[View]:
    shape = broadcast_shapes(*(view.shape for view in views))
    return [view.expand(shape) for view in views]


def _reduce(operator: str, dtypes: Sequence[str], plan: Plan, x: View, dim: Dim, *flags: bool) -> None:
    """With an output for each of `dtypes`. The last flag is keepdim."""
    given = range(x.rank) if dim is None else dim if isinstance(dim, Sequence) else [dim]
    rank = max(x.rank, 1)
    if any(not -rank <= d < rank for d in given):
        raise Error(f"dim is {dim}, but input of shape {list(x.shape)} has the axes {-rank} to {rank - 1}")
    axes = [d % rank for d in given if x.rank]
    shape = tuple(1 if d in axes else extent for d, extent in enumerate(x.shape) if flags[-1] or d not in axes)
    outputs = [plan.output(shape, dtype, position) for position, dtype in enumerate(dtypes)]
    plan.call(operator, *outputs, x, create=[axes, len(axes), *flags], run=[None, 0, *flags])


def _reduce_floats(operator: str, outputs: int, plan: Plan, x: View, dim: Dim, *flags: bool) -> None:
    # Unlike all(), these take an empty list for every axis.
    _reduce(operator, [x.dtype] * outputs, plan, x, None if dim in ([], ()) else dim, *flags)


_sum, _var, _var_mean = (
    planned(outputs)(partial(_reduce_floats, operator, outputs))
    for operator, outputs in (("Sum", 1), ("Var", 1), ("VarMean", 2))
)


def sum(input: A, dim: Dim = None, keepdim: bool = False, *, out: A | None = None) -> A:
    """The sum of floating-point elements over the given dimensions, or over all."""
    return _sum(out, input, dim, keepdim)


@planned()
def _all(plan: Plan, x: View, dim: Dim, keepdim: bool) -> None:
    if x.dtype not in ("bool", "uint8"):
        plan.evaluate("y = x != 0", {"y": (truths := plan.temporary(x.shape, "bool"))}, {"x": x})
        x = truths
    _reduce("All", ["bool"], plan, x, dim, keepdim)


def all(input: A, dim: Dim = None, keepdim: bool = False, *, out: A | None = None) -> A:
    """Whether no element is 0, over the given dimensions or over all. The result is bool, even for uint8."""
    return _all(out, input, dim, keepdim)


def _is_unbiased(unbiased: bool, correction: int | None) -> bool:
    if correction not in (None, 0, 1):
        raise Error(f"correction is {correction}; need 0 or 1")
    return unbiased if correction is None else correction == 1


def var(
    input: A,
    dim: Dim = None,
    unbiased: bool = True,
    keepdim: bool = False,
    *,
    correction: int | None = None,
    out: A | None = None,
) -> A:
    """The variance over the given dimensions, or over all. A correction of 0 or 1 overrides `unbiased`."""
    return _var(out, input, dim, _is_unbiased(unbiased, correction), keepdim)


def var_mean(
    input: A,
    dim: Dim = None,
    unbiased: bool = True,
    keepdim: bool = False,
    *,
    correction: int | None = None,
    out: tuple[A | None, A | None] = (None, None),
) -> tuple[A, A]:
    """The variance as from var(), and the mean."""
    variance, mean = out
    return _var_mean(variance, mean, input, dim, _is_unbiased(unbiased, correction), keepdim)


@planned()
def _dist(plan: Plan, a: View, b: View, p: float) -> None:
    plan.call("Dist", plan.output((), a.dtype), *broadcast(a, b), create=[p])


def dist(input: A, other: Array, p: float = 2, *, out: A | None = None) -> A:
    """The p-norm of input - other, which broadcast. For p = 0, differences up to 1e-10 are not counted."""
    return _dist(out, input, other, p)


_normalize = like_input("LPNorm")


def normalize(input: A, p: float = 2, dim: int = 1, eps: float = 1e-12, *, out: A | None = None) -> A:
    """input / max(its p-norm along a dimension, eps), for a whole p of 1 or more."""
    return _normalize(out, input, dim, whole_power(p), eps)


def whole_power(p: float) -> int:
    if p % 1 != 0:
        raise Error(f"p is {p}; need a whole number")
    return int(p)


@planned()
def _dot(plan: Plan, a: View, b: View) -> None:
    def forwards(vector: View) -> View:
        if min(vector.strides, default=1) > 0:
            return vector
        plan.call("Rearrange", dense := plan.temporary(vector.shape, vector.dtype), vector)
        return dense

    plan.call("Dot", plan.output((), a.dtype), forwards(a), forwards(b))


def dot(input: A, tensor: Array, *, out: A | None = None) -> A:
    """The inner product of two vectors."""
    return _dot(out, input, tensor)


@planned()
def _cdist(plan: Plan, a: View, b: View, p: float) -> None:
    require_shape(min(a.rank, b.rank) >= 2, f"x1 is {list(a.shape)} and x2 is {list(b.shape)}; need rank 2 or more")
    batch = broadcast_shapes(a.shape[:-2], b.shape[:-2])
    with plan.merged_output((*batch, a.shape[-2], b.shape[-2]), a.dtype, 2) as y:
        plan.call("Cdist", y, *(plan.merged(x.expand(batch + x.shape[-2:]), 2) for x in (a, b)), create=[p])


def cdist(x1: A, x2: Array, p: float = 2, *, out: A | None = None) -> A:
    """The p-norm distance between each row of x1 and each of x2, never by way of a matrix product."""
    return _cdist(out, x1, x2, p)
