"""Scans, selections and scatters along a dimension."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, Literal, NamedTuple

from infiniop import _core
from infiniop._arrays import A, Array
from infiniop._dtypes import (
    FLOATS,
    INDICES,
    NUMBERS,
    REALS,
    element,
    name_of,
    narrows,
    promoted,
    require_dtype,
    require_same_dtype,
    widened,
)
from infiniop._error import refuse, require, require_shape
from infiniop._expressions import assign, interim
from infiniop._plan import Plan, planned
from infiniop._rearranging import as_floats, moved_as_floats
from infiniop._views import Shape, View
from infiniop._windows import batched

EXACT_COUNTS = 1 << 24  # In the F32 of Histc
MOST_PARTS = 30  # Of one native call


class Selected(NamedTuple):
    """Elements, and their positions along the dimension that they were selected from."""

    values: Any
    indices: Any


def _with_extents(x: View, axis: int, *extents: int) -> Shape:
    return (*x.shape[:axis], *extents, *x.shape[axis + 1 :]) if x.rank else ()


def _working_dtype(x: View) -> str:
    """The operators lack the narrow integers."""
    return x.dtype if x.dtype in FLOATS + INDICES else "int64" if x.dtype == "uint32" else "int32"


@planned()
def _logcumsumexp(plan: Plan, input: View, dim: int, exclusive: bool, reverse: bool) -> None:
    require_dtype(FLOATS, input)
    settings = input.axis(dim), exclusive, reverse
    plan.call("LogCumSumExp", batched(plan.like(input), 1), batched(input, 1), create=settings)


def logcumsumexp(input: A, dim: int, *, exclusive: bool = False, reverse: bool = False, out: A | None = None) -> A:
    """log(cumsum(exp(input))), without overflow. `exclusive` leaves out each element itself."""
    return _logcumsumexp(out, input, dim, exclusive, reverse)


@planned()
def _cumsum(plan: Plan, input: View, dim: int, dtype: str | None) -> None:
    require_dtype(REALS, input, replace(input, name="dtype", dtype=dtype or input.dtype))
    refuse(dtype == "bool", "a dtype of bool")
    x = plan.converted(input, dtype or input.dtype)
    out = plan.output(x.shape, dtype or (x.dtype if x.dtype in FLOATS else "int64"))
    plan.call("CumSum", batched(out, 1), batched(x, 1), create=[x.axis(dim)])


def cumsum(input: A, dim: int, *, dtype: Any = None, out: A | None = None) -> A:
    """The running sums along a dimension, after any conversion to dtype. Integers give int64."""
    return _cumsum(out, input, dim, None if dtype is None else name_of(dtype))


def _join(plan: Plan, joined: View, axis: int, parts: Sequence[View]) -> View:
    start = 0
    for part in parts:
        plan.copy(joined.narrow(axis, start, part.shape[axis]), part)
        start += part.shape[axis]
    return joined


def _joined_shape(axis: int, parts: Sequence[View]) -> Shape:
    return _with_extents(parts[0], axis, sum(part.shape[axis] for part in parts))


def _cat(plan: Plan, dim: int, *tensors: View) -> None:
    if not all(isinstance(t, View) for t in tensors):
        raise TypeError("tensors must be a list of arrays with DLPack")
    named = [replace(t, name="one of the tensors") for t in tensors]
    if len({t.dtype for t in named}) > 1:
        require_dtype(REALS, *named)
    # As in PyTorch, an empty vector joins anything.
    parts = [t for t in named if t.shape != (0,)]
    if not parts:
        plan.output((0,), promoted(*named))
        return
    require_shape(parts[0].rank, f"{parts[0]}; need rank 1 or more")
    axis = parts[0].axis(dim)
    for part in parts:
        fits = part.rank == parts[0].rank and _with_extents(part, axis) == _with_extents(parts[0], axis)
        require_shape(fits, f"{part}, unlike {list(parts[0].shape)} where dim is {dim}")
    _join(plan, plan.output(_joined_shape(axis, parts), promoted(*named)), axis, parts)
    if plan.arguments[0] and len(parts) == 1 and 0 not in parts[0].shape:
        # A copy onto itself is allowed, but PyTorch refuses this one. A later read makes it an overlap.
        plan.dense_copy(replace(parts[0], shape=(), strides=()))


_cat_parts: Callable[..., Any] = planned()(_cat)


def cat(tensors: Sequence[A], dim: int = 0, *, out: A | None = None) -> A:
    """Joins arrays along a dimension, in the dtype that holds them all."""
    if not isinstance(tensors, list | tuple) or not tensors:
        raise TypeError("tensors must be a list of one or more arrays")
    while len(tensors) > MOST_PARTS:
        # A group's own promotion could then round what the result holds.
        refuse(len({getattr(t, "dtype", None) for t in tensors}) > 2, f"over {MOST_PARTS} tensors in over two dtypes")
        tensors = [cat(tensors[i : i + MOST_PARTS], dim) for i in range(0, len(tensors), MOST_PARTS)]
    result: A = _cat_parts(out, dim, *tensors)
    return result


@planned()
def _diff(plan: Plan, input: View, n: int, dim: int, prepend: View | None, append: View | None) -> None:
    require_dtype(REALS, input, prepend, append)
    require_shape(input.rank, f"{input}; need rank 1 or more")
    require(n >= 0, f"n is {n}; need 0 or more")
    axis = input.axis(dim)
    parts = [part for part in (prepend, input, append) if part]
    for part in parts:
        fits = part.rank == input.rank and _with_extents(part, axis) == _with_extents(input, axis)
        require_shape(fits, f"{part}, but {input} and dim is {dim}")
    x = input
    if n and len(parts) > 1:
        x = _join(plan, plan.temporary(_joined_shape(axis, parts), promoted(*parts)), axis, parts)
    y = plan.output(_with_extents(x, axis, max(x.shape[axis] - n, 0)), x.dtype)
    if not 0 < n < x.shape[axis]:
        plan.copy(y, x.narrow(axis, 0, y.shape[axis]))
    elif x.dtype in FLOATS:
        plan.call("Diff", y, x, create=[axis, n])
    else:
        for remaining in reversed(range(n)):
            before, after = (x.narrow(axis, start, x.shape[axis] - 1) for start in (0, 1))
            x = assign(plan, plan.temporary(after.shape, x.dtype) if remaining else y, "a - b", a=after, b=before)


def diff(
    input: A,
    n: int = 1,
    dim: int = -1,
    prepend: Array | None = None,
    append: Array | None = None,
    *,
    out: A | None = None,
) -> A:
    """input[i + 1] - input[i] along a dimension, taken n times, after joining prepend and append to its ends."""
    return _diff(out, input, n, dim, prepend, append)


def _select(plan: Plan, operator: str, input: View, shape: Shape, **scalars: Any) -> None:
    unsigned = "uint32", "uint64"
    require_dtype((*REALS, "uint64"), input)
    x = plan.converted(input, input.dtype if input.dtype in unsigned else _working_dtype(input))
    with plan.converted_output(plan.output(shape, input.dtype), x.dtype) as values:
        plan.call(operator, *(batched(t, 1) for t in (values, plan.output(shape, "int64", 1), x)), **scalars)


def _require_k(k: int, least: int, input: View, dim: int) -> None:
    require_dtype((*NUMBERS, "uint64"), input)
    most = batched(input, 1).shape[input.axis(dim)]
    require(least <= k <= most, f"k is {k}, but {input} and dim is {dim}; need {least} to {most}")


@planned(outputs=2)
def _topk(plan: Plan, input: View, k: int, dim: int, largest: bool) -> None:
    _require_k(k, 0 if input.rank else 1, input, dim)
    settings = [k, input.axis(dim), bool(largest), True]
    _select(plan, "TopK", input, _with_extents(input, input.axis(dim), k), create=settings, run=settings)


def topk(
    input: A,
    k: int,
    dim: int = -1,
    largest: bool = True,
    sorted: bool = True,
    *,
    out: tuple[A | None, A | None] = (None, None),
) -> Selected:
    """The k largest or smallest elements and their indices. They are always sorted, and ties by index."""
    values, indices = out
    return tuple.__new__(Selected, _topk(values, indices, input, k, dim, largest))


@planned(outputs=2)
def _sort(plan: Plan, input: View, dim: int, descending: bool) -> None:
    settings = [batched(input, 1).shape[input.axis(dim)], input.axis(dim), bool(descending), True]
    _select(plan, "TopK", input, input.shape, create=settings, run=settings)


def sort(
    input: A,
    dim: int = -1,
    descending: bool = False,
    *,
    stable: bool | None = False,
    out: tuple[A | None, A | None] = (None, None),
) -> Selected:
    """The elements in order along a dimension, and their indices. It is always stable, and NaN is the largest."""
    values, indices = out
    return tuple.__new__(Selected, _sort(values, indices, input, dim, descending))


@planned(outputs=2)
def _kthvalue(plan: Plan, input: View, k: int, dim: int, keepdim: bool) -> None:
    _require_k(k, 1, input, dim)
    axis = input.axis(dim)
    _select(plan, "Kthvalue", input, _with_extents(input, axis, *[1] * bool(keepdim)), create=[k, axis, keepdim])


def kthvalue(
    input: A, k: int, dim: int = -1, keepdim: bool = False, *, out: tuple[A | None, A | None] = (None, None)
) -> Selected:
    """The k-th smallest element, counting from 1, and its index. Ties rank by index."""
    values, indices = out
    return tuple.__new__(Selected, _kthvalue(values, indices, input, k, dim, keepdim))


def _count(plan: Plan, out: View, x: View, least: float, greatest: float) -> None:
    """An F64 histogram is added up from parts whose counts are exact."""
    settings = out.shape[0], least, greatest
    if out.dtype != "float64" or x.shape[0] <= EXACT_COUNTS:
        with plan.converted_output(out, "float32") as y:
            plan.call("Histc", y, x, create=settings)
        return
    plan.call("Fill", out, run=[0])
    part = plan.temporary(out.shape, "float32")
    for start in range(0, x.shape[0], EXACT_COUNTS):
        plan.call("Histc", part, x.narrow(0, start, min(EXACT_COUNTS, x.shape[0] - start)), create=settings)
        assign(plan, out, "a + b", a=out, b=part)


def _extreme(plan: Plan, x: View, largest: bool) -> View:
    settings = [1, 0, largest, True]
    value, index = plan.temporary((1,), x.dtype), plan.temporary((1,), "int64")
    plan.call("TopK", value, index, x, create=settings, run=settings)
    return value


@planned()
def _histc(plan: Plan, input: View, bins: int, min: float, max: float) -> None:
    require_dtype(FLOATS, input)
    require(1 <= bins <= 1 << 30, f"bins is {bins}; need 1 to 2^30")
    wide = widened(input.dtype)
    spans = min <= max and max - min < (math.inf if wide == "float64" else 2.0**127)
    require(spans, f"min is {min} and max is {max}; need a finite range")
    x, out = plan.merged(input, 0), plan.output((bins,), input.dtype)
    if min < max or not x.shape[0]:
        _count(plan, out, x, *((min, max) if min < max else (0, 1)))
        return
    # The range stays on the device, so each element becomes its place among the bins.
    ends = {"least": _extreme(plan, x, False), "greatest": _extreme(plan, x, True)}
    widen = "spare = least == greatest; low = least - spare; width = greatest + spare - low"
    place = interim(
        plan, f"{widen}; minimum(floor((x - low) * bins / width), bins - 1) + 0.5", wide, x=x, bins=bins, **ends
    )
    _count(plan, counts := plan.temporary(out.shape, wide), place, 0, bins)
    assign(plan, out, "counts + 0 * (greatest - least)", counts=counts, **ends)


def histc(input: A, bins: int = 100, min: float = 0, max: float = 0, *, out: A | None = None) -> A:
    """Counts in equal bins from min to max. Equal bounds mean the data's range, and give NaN unless it is finite."""
    return _histc(out, input, bins, min, max)


def argwhere(input: A) -> A:
    """The coordinates of the non-zero elements, one row each. Waits for the device."""
    return _core.compact(input, None)


def masked_select(input: A, mask: Array) -> A:
    """The elements where `mask` is true, after the two are broadcast, as a vector. Waits for the device."""
    if mask is None:
        raise TypeError("mask must be an array with DLPack, not None")
    return _core.compact(input, mask)


def _call_gather(plan: Plan, y: View, input: View, index: View, axis: int) -> None:
    refuse(input.dtype == "complex128", "an input of complex128")
    require_shape(0 in y.shape or 0 not in input.shape, f"{input}, which leaves index nothing to name")
    plan.call("Gather", batched(y, 1), batched(input, 1), index, create=[axis])


@planned()
def _gather(plan: Plan, input: View, dim: int, index: View) -> None:
    axis, out = input.axis(dim), plan.output(index.shape, input.dtype)
    if 0 in index.shape:
        return
    require_dtype(INDICES, index)
    x, where = batched(input, 1), batched(index, 1)
    fits = where.rank == x.rank and all(d == axis or where.shape[d] <= x.shape[d] for d in range(x.rank))
    require_shape(fits, f"{index}, which does not fit in input {list(input.shape)} where dim is {dim}")
    _call_gather(plan, out, input, index, axis)


def gather(input: A, dim: int, index: Array, *, sparse_grad: bool = False, out: A | None = None) -> A:
    """Element c is that of input at c, with its coordinate on `dim` replaced by index[c]."""
    return _gather(out, input, dim, index)


@planned()
def _index_select(plan: Plan, input: View, dim: int, index: View) -> None:
    require_dtype(INDICES, index)
    require_shape(index.rank <= 1, f"{index}; need rank 0 or 1")
    axis, where = input.axis(dim), batched(index, 1)
    require_shape(input.rank or where.shape == (1,), f"{index}, but {input}; need one element")
    out = plan.output(_with_extents(input, axis, *where.shape), input.dtype)
    for _ in range(input.rank - 1 - axis):
        where = where.unsqueeze(1)
    _call_gather(plan, out, input, where, axis)


def index_select(input: A, dim: int, index: Array, *, out: A | None = None) -> A:
    """The slices along a dimension that a vector of indices names."""
    return _index_select(out, input, dim, index)


@planned()
def _update_slices(plan: Plan, input: View, dim: int, index: View, source: View, alpha: float | None) -> None:
    """Adds them, or with no alpha copies them."""
    require_dtype(REALS, input)
    require_same_dtype(input, source)
    require_dtype(INDICES, index)
    require_shape(index.rank <= 1, f"{index}; need rank 0 or 1")
    axis, index, working = input.axis(dim), batched(index, 1), _working_dtype(input)
    x, updates = (batched(plan.converted(t, working), 1) for t in (input, source))
    fits = updates.shape == _with_extents(x, axis, *index.shape)
    require_shape(fits, f"{source}, but {input}, {index} and dim is {dim}")
    settings: list[float] = [axis] if alpha is None else [axis, element("alpha", alpha, input.dtype)]
    if narrows(working, *settings[1:]):
        updates, settings = interim(plan, "x * alpha", working, x=updates, alpha=settings[1]), [axis, 1]
    with plan.converted_output(batched(plan.like(input), 1), working) as y:
        plan.call("IndexCopy" if alpha is None else "IndexAdd", y, x, index, updates, create=settings)


def index_add(input: A, dim: int, index: Array, source: Array, *, alpha: float = 1, out: A | None = None) -> A:
    """Adds alpha times slice i of `source` to slice index[i], in the order of i."""
    if alpha is None:
        raise TypeError("alpha must be a number, not None")
    return _update_slices(out, input, dim, index, source, alpha)


def index_copy(input: A, dim: int, index: Array, source: Array, *, out: A | None = None) -> A:
    """Puts slice i of `source` at index[i]. The last duplicate wins."""
    return _update_slices(out, input, dim, index, source, None)


@planned()
def _scatter(plan: Plan, input: View, dim: int, index: View, src: View | float, reduce: str | None) -> None:
    reductions = [None, "add", "multiply"]
    require(reduce in reductions, f"reduce is {reduce!r}; need one of {reductions}")
    require_dtype(REALS, input)
    refuse(reduce and input.dtype not in FLOATS, f"reduce with an input of {input.dtype}")
    axis, out = input.axis(dim), batched(plan.like(input), 1)
    if isinstance(src, View):
        require_same_dtype(input, src)
    if 0 in index.shape:
        plan.copy(out, input)
        return
    require_dtype(INDICES, index)
    x, where = batched(input, 1), batched(index, 1)
    if isinstance(src, View):
        updates = batched(src, 1)
        fits = updates.rank == where.rank and all(a <= b for a, b in zip(where.shape, updates.shape, strict=True))
        require_shape(fits, f"{index}, which does not fit in src {list(src.shape)}")
        updates = as_floats(plan, replace(updates, shape=where.shape))
    else:
        updates = as_floats(plan, plan.constant(element("value", src, x.dtype), x.dtype)).expand(where.shape)
    fits = where.rank == x.rank and all(d == axis or where.shape[d] <= x.shape[d] for d in range(x.rank))
    require_shape(fits, f"{index}, which does not fit in input {list(input.shape)} where dim is {dim}")
    with moved_as_floats(plan, out) as y:
        plan.call("Scatter", y, as_floats(plan, x), where, updates, create=[axis, reductions.index(reduce)])


def scatter(
    input: A,
    dim: int,
    index: Array,
    src: Array | float | None = None,
    *,
    value: float | None = None,
    reduce: Literal["add", "multiply"] | None = None,
    out: A | None = None,
) -> A:
    """Sends src[c] or a value to c with its coordinate on `dim` replaced by index[c], in row-major order."""
    if (src is None) == (value is None):
        raise TypeError("need exactly one of src and value")
    return _scatter(out, input, dim, index, value if src is None else src, reduce)
