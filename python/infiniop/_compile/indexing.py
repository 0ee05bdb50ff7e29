"""Operators that only move elements."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import infiniop
from infiniop._compile.ir import Value
from infiniop._compile.kinds import function_of
from infiniop._compile.lowering import Builder, aten, calls, lowers, prims
from infiniop._compile.pointwise import convert, fill
from infiniop._compile.sizes import is_symbolic
from infiniop._dtypes import INDICES, require_dtype
from infiniop._error import refuse
from infiniop._expressions import interim
from infiniop._plan import Plan
from infiniop._views import View


@lowers(aten.cat.default)
def _cat(builder: Builder, out: Value, pieces: Sequence[Value], dim: int) -> None:
    dim, start = dim % out.rank, 0
    for piece in pieces:
        if 0 not in piece.shape:
            convert(builder, out.narrow(dim, start, piece.shape[dim]), piece)
            start += piece.shape[dim]


@lowers(aten.constant_pad_nd.default)
def _pad(builder: Builder, out: Value, x: Value, amounts: Sequence[Any], number: Any) -> None:
    refuse(any(map(is_symbolic, amounts)), "padding whose sign may change")
    for dim, before, after in zip(range(out.rank - 1, -1, -1), amounts[::2], amounts[1::2], strict=False):
        kept = x.shape[dim] + min(before, 0) + min(after, 0)
        refuse(builder.hint(kept) < 0, "cropping more than there is")
        for start, length in ((0, before), (max(before, 0) + kept, after)):
            if length > 0:
                fill(builder, out.narrow(dim, start, length), number)
        out, x = out.narrow(dim, max(before, 0), kept), x.narrow(dim, max(-before, 0), kept)
    builder.copy(out, x)


@lowers(aten.flip.default, prims.rev.default)
def _flip(builder: Builder, out: Value, x: Value, dims: Sequence[int]) -> None:
    for dim in dims if x.rank else ():
        x = x.narrow(dim, x.shape[dim] - 1, x.shape[dim], -1)
    builder.copy(out, x)


@function_of
def _repeat(plan: Plan, x: View) -> None:
    out = plan.arguments[0]
    x = x.expand((1,) * (out.rank - x.rank) + x.shape)
    if 0 not in out.shape:
        for dim in reversed(range(out.rank)):
            out, x = out.split(dim, x.shape[dim]), x.unsqueeze(dim)
        plan.copy(out, x)


lowers(aten.repeat.default)(lambda builder, out, x, _counts: builder.call(_repeat, out, x))


@function_of
def _replace_slice(plan: Plan, x: View, source: View, dim: int, start: int | None, _end: int | None, step: int) -> None:
    out, axis = plan.arguments[0], x.axis(dim)
    part = out.narrow(axis, slice(start, None).indices(x.shape[axis])[0], source.shape[axis])
    plan.copy(out, x)  # Nothing, if they are one.
    plan.copy(replace(part, strides=tuple(s * step if d == axis else s for d, s in enumerate(part.strides))), source)


calls(_replace_slice, aten.slice_scatter.default)


@lowers(aten.select_scatter.default)
def _select_scatter(builder: Builder, out: Value, x: Value, source: Value, dim: int, index: Any) -> None:
    builder.call(_replace_slice, out, x, source.unsqueeze(dim % x.rank), dim, index, None, 1)


def _flat_index(plan: Plan, x: View, dims: Sequence[int], indices: Sequence[View]) -> View:
    """The position in those dimensions as one. It is out of range if any index is, and so is reported."""
    require_dtype(INDICES, *indices)
    operands: dict[str, Any] = {"total": math.prod(x.shape[dim] for dim in dims)}
    steps, flat = "", "0"
    for k, (dim, index) in enumerate(zip(dims, indices, strict=True)):
        operands |= {f"i{k}_": index, f"n{k}": x.shape[dim]}
        steps += f"j{k} = where(i{k}_ < 0 && i{k}_ >= -n{k}, i{k}_ + n{k}, i{k}_); "
        flat = f"({flat}) * n{k} + j{k}"
    is_valid = " && ".join(f"j{k} >= 0 && j{k} < n{k}" for k in range(len(dims)))
    return interim(plan, steps + (f"where({is_valid}, {flat}, total)" if dims[1:] else "j0"), "int64", **operands)


def _with_first(x: View, dims: Sequence[int]) -> View:
    return x.permuted([*dims, *(d for d in range(x.rank) if d not in dims)])


def _place_of_indices(dims: Sequence[int]) -> int:
    """NumPy's rule: the indices' dimensions replace adjacent ones where those are, and otherwise come first."""
    return dims[0] if dims[-1] - dims[0] < len(dims) else 0


def _picked_first(picked: View, dims: Sequence[int], index: View) -> View:
    first = _place_of_indices(dims)
    return _with_first(picked, range(first, first + index.rank))


@function_of
def _pick(plan: Plan, x: View, dims: Sequence[int], *indices: View) -> None:
    index, rest = _flat_index(plan, x, dims, indices), x.rank - len(dims)
    table = plan.reshaped(plan.merged(_with_first(x, dims), rest), lambda view: view.as_rows(rest))
    with plan.reshaped_output(_picked_first(plan.arguments[0], dims, index), lambda view: view.as_rows(rest)) as rows:
        plan.call("Embedding", rows, index, table)


@function_of
def _put(plan: Plan, x: View, values: View, accumulate: bool, dims: Sequence[int], *indices: View) -> None:
    index, rest = _flat_index(plan, x, dims, indices), x.rank - len(dims)
    others = _with_first(x, dims).shape[len(dims) :]
    first = _place_of_indices(dims)
    shape = (*others[:first], *index.shape, *others[first:])
    values = values.permuted(range(max(values.rank - len(shape), 0), values.rank))  # PyTorch allows leading ones.
    updates = plan.merged(_picked_first(values.expand(shape), dims, index), rest)
    operands = plan.merged(_with_first(x, dims), rest), plan.merged(index, 0), updates
    with plan.reshaped_output(_with_first(plan.arguments[0], dims), lambda view: view.merged(rest)) as y:
        plan.call("IndexAdd" if accumulate else "IndexCopy", y, *operands, create=[0, 1] if accumulate else [0])


def _listed(indices: Sequence[Value | None]) -> tuple[Any, ...]:
    return tuple(d for d, index in enumerate(indices) if index), *filter(None, indices)


@lowers(aten.index.Tensor, aten._unsafe_index.Tensor)
def _index(builder: Builder, out: Value, x: Value, indices: Sequence[Value | None]) -> None:
    builder.call(_pick, out, x, *_listed(indices))


@lowers(aten.index_put.default, aten._unsafe_index_put.default)
def _index_put(
    builder: Builder, out: Value, x: Value, indices: Sequence[Value | None], values: Value, accumulate: bool
) -> None:
    mask = indices[0]
    if len(indices) == 1 and mask and mask.dtype == "bool" and values.rank == 0 and not accumulate:
        while mask.rank < x.rank:
            mask = mask.unsqueeze(mask.rank)
        builder.formula(out, "where({0}, {1}, {2})", mask, values, x)
    else:
        builder.call(_put, out, x, values, accumulate, *_listed(indices))


def _index_add(x: Any, dim: int, index: Any, source: Any, alpha: float, *, out: Any) -> Any:
    return infiniop.index_add(x, dim, index, source, alpha=alpha, out=out)


lowers(aten.embedding.default)(lambda builder, out, weight, x, *_: builder.call(infiniop.embedding, out, x, weight))
lowers(aten.gather.default)(lambda builder, out, x, dim, index, _: builder.call(infiniop.gather, out, x, dim, index))
calls(infiniop.index_select, aten.index_select.default)
calls(infiniop.index_copy, aten.index_copy.default)
calls(_index_add, aten.index_add.default)
calls(infiniop.scatter, aten.scatter.src, aten.scatter.value)
calls(partial(infiniop.scatter, reduce="add"), aten.scatter_add.default)
calls(infiniop.take, aten.take.default)

# Given an input as their result, these write only what changes.
IN_PLACE = {aten.index_copy.default, aten.index_put.default, aten.slice_scatter.default, aten.select_scatter.default}
