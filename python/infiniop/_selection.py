"""Scans, selections and scatters along a dimension."""

from dataclasses import replace
from typing import Literal

from infiniop import _core
from infiniop._arrays import A, Array
from infiniop._error import Error, require_shape
from infiniop._plan import Plan, like_input, planned
from infiniop._views import Shape, View
from infiniop._windows import batched

_logcumsumexp = like_input("LogCumSumExp")


def _axis(x: View, dim: int) -> int:
    rank = max(x.rank, 1)
    if not -rank <= dim < rank:
        raise Error(f"dim is {dim}, but input is {list(x.shape)}")
    return dim % rank


def _with_extents(x: View, axis: int, *extents: int) -> Shape:
    return (*x.shape[:axis], *extents, *x.shape[axis + 1 :]) if x.rank else ()


def logcumsumexp(input: A, dim: int, *, exclusive: bool = False, reverse: bool = False, out: A | None = None) -> A:
    """log(cumsum(exp(input))), without overflow. `exclusive` leaves out each element itself."""
    return _logcumsumexp(out, input, dim, exclusive, reverse)


@planned()
def _diff(plan: Plan, x: View, n: int, dim: int) -> None:
    require_shape(x.rank, "input is a scalar; need rank 1 or more")
    if n < 0:
        raise Error(f"n is {n}; need 0 or more")
    axis = _axis(x, dim)
    y = plan.output(_with_extents(x, axis, max(x.shape[axis] - n, 0)), x.dtype)
    if 0 < n < x.shape[axis]:
        plan.call("Diff", y, x, create=[axis, n])
    else:
        plan.call("Rearrange", y, x.narrow(axis, 0, y.shape[axis]))


def diff(input: A, n: int = 1, dim: int = -1, *, out: A | None = None) -> A:
    """input[i + 1] - input[i] along a dimension, taken n times."""
    return _diff(out, input, n, dim)


@planned(outputs=2)
def _topk(plan: Plan, x: View, k: int, dim: int, largest: bool) -> None:
    axis = _axis(x, dim)
    if not 0 <= k <= batched(x, 1).shape[axis]:
        raise Error(f"k is {k}, but input is {list(x.shape)} and dim is {dim}")
    shape, settings = _with_extents(x, axis, k), [k, axis, bool(largest), True]
    tensors = plan.output(shape, x.dtype), plan.output(shape, "int64", 1), x
    plan.call("TopK", *(batched(tensor, 1) for tensor in tensors), create=settings, run=settings)


def topk(
    input: A,
    k: int,
    dim: int = -1,
    largest: bool = True,
    sorted: bool = True,
    *,
    out: tuple[A | None, A | None] = (None, None),
) -> tuple[A, A]:
    """The k largest or smallest elements and their indices. They are always sorted, and ties by index."""
    values, indices = out
    return _topk(values, indices, input, k, dim, largest)


@planned(outputs=2)
def _kthvalue(plan: Plan, x: View, k: int, dim: int, keepdim: bool) -> None:
    shape = _with_extents(x, _axis(x, dim), *[1] * bool(keepdim))
    plan.call("Kthvalue", plan.output(shape, x.dtype), plan.output(shape, "int64", 1), x, create=[k, dim, keepdim])


def kthvalue(
    input: A, k: int, dim: int = -1, keepdim: bool = False, *, out: tuple[A | None, A | None] = (None, None)
) -> tuple[A, A]:
    """The k-th smallest element, counting from 1, and its index. Ties rank by index."""
    values, indices = out
    return _kthvalue(values, indices, input, k, dim, keepdim)


@planned()
def _histc(plan: Plan, x: View, bins: int, least: float, greatest: float) -> None:
    if bins < 1:
        raise Error(f"bins is {bins}; need 1 or more")
    plan.call("Histc", plan.output((bins,), "float32"), plan.merged(x, 0), create=[bins, least, greatest])


def histc(input: A, bins: int, min: float, max: float, *, out: A | None = None) -> A:
    """Counts in equal bins from min to max. Unlike PyTorch's, it needs min < max and always gives float32."""
    return _histc(out, input, bins, min, max)


def argwhere(input: A) -> A:
    """The coordinates of the non-zero elements, one row each. Waits for the device."""
    return _core.compact(input, None)


def masked_select(input: A, mask: Array) -> A:
    """The elements where `mask` is true, after the two are broadcast, as a vector. Waits for the device."""
    if mask is None:
        raise TypeError("mask must be an array with DLPack, not None")
    return _core.compact(input, mask)


@planned()
def _update_slices(plan: Plan, name: str, x: View, dim: int, index: View, source: View, *alpha: float) -> None:
    plan.call(name, plan.like(x), x, batched(index, 1), source, create=[dim, *alpha])


def index_add(input: A, dim: int, index: Array, source: Array, *, alpha: float = 1, out: A | None = None) -> A:
    """Adds alpha times slice i of `source` to slice index[i], in the order of i. Indices out of range are skipped."""
    return _update_slices(out, "IndexAdd", input, dim, index, source, alpha)


def index_copy(input: A, dim: int, index: Array, source: Array, *, out: A | None = None) -> A:
    """Puts slice i of `source` at index[i]. The last duplicate wins, and indices out of range are skipped."""
    return _update_slices(out, "IndexCopy", input, dim, index, source)


@planned()
def _scatter(plan: Plan, x: View, dim: int, index: View, src: View | float, reduce: str | None) -> None:
    reductions = [None, "add", "multiply"]
    if reduce not in reductions:
        raise Error(f"reduce is {reduce!r}; need one of {reductions}")
    updates = src if isinstance(src, View) else plan.constant(src, x.dtype).expand(index.shape)
    require_shape(
        updates.rank == index.rank and all(a <= b for a, b in zip(index.shape, updates.shape, strict=True)),
        f"index is {list(index.shape)}, which does not fit in src {list(updates.shape)}",
    )
    updates = replace(updates, shape=index.shape)
    plan.call("Scatter", plan.like(x), x, index, updates, create=[dim, reductions.index(reduce)])


def scatter(
    input: A,
    dim: int,
    index: Array,
    src: Array | float,
    *,
    reduce: Literal["add", "multiply"] | None = None,
    out: A | None = None,
) -> A:
    """Sends src[c] to c with its coordinate on `dim` replaced by index[c], in row-major order on every device."""
    return _scatter(out, input, dim, index, src, reduce)
